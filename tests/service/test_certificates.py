"""Certificates of every kind, and new ones on SIGHUP."""

import os
import signal
import ssl
import subprocess
from urllib.request import urlopen

import pytest
import trustme

from kosyak_client import AsyncClient, BadToken
from kosyak_service.testing import running_server
from tests.harness.api import eventually
from tests.harness.probes import log_entries
from tests.harness.servers import refusal_to_start
from tests.harness.tools import require


def self_signed(folder, kind):
    chain, key = folder / "chain.pem", folder / "key.pem"
    request = f"req -x509 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -newkey {kind}"
    command = [require("openssl"), *request.split(), "-out", chain, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return chain, key


async def both_transports_work(server, authority, key=None):
    trust = ssl.create_default_context(cafile=authority)
    with urlopen(f"https://{server.http_address}/healthz", context=trust) as health:
        assert health.status == 200
    async with AsyncClient(server.address, api_key=key, tls=authority, retry_for=0) as client:
        await client.create_game(["Аня", "Борис"])


def serving(chain, key, *flags):
    tls = "--tls-cert", str(chain), "--tls-key", str(key)
    return running_server("--http", "127.0.0.1:0", *tls, *flags)


@pytest.mark.parametrize(
    ("kind", "saying"),
    [
        ("ed25519", "of the kind Ed25519, "),
        ("ed448", "of the kind Ed448, "),
        ("ec -pkeyopt ec_paramgen_curve:P-521", "of the kind P-521, "),
        ("ec -pkeyopt ec_paramgen_curve:secp256k1", "of the kind secp256k1, "),
        ("rsa-pss", "of the kind RSA-PSS, "),
        (
            "ec -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:explicit",
            "explicit parameters",
        ),
    ],
)
async def test_a_key_that_grpc_cannot_use_is_refused_by_name(tmp_path, kind, saying):
    chain, key = self_signed(tmp_path, kind)
    assert saying in await refusal_to_start("--tls-cert", chain, "--tls-key", key)


@pytest.mark.parametrize("kind", ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384"])
async def test_the_other_keys_work_also_as_notepad_saves_them(tmp_path, kind):
    chain, key = self_signed(tmp_path, kind)
    (authority := tmp_path / "ca.pem").write_bytes(chain.read_bytes())
    chain.write_text(f"# до мая\n{chain.read_text()}", "utf-8-sig", newline="\r\n")
    key.write_text(key.read_text().strip(), "utf-8-sig", newline="\r\n")
    with serving(chain, key) as server:
        await both_transports_work(server, authority)


async def test_sighup_reads_keys_and_certificate_again_and_keeps_the_old_if_they_are_bad(tmp_path):
    pem, keys = tmp_path / "server.pem", tmp_path / "keys"

    def renew(name):
        authority = trustme.CA()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        authority.cert_pem.write_to_path(tmp_path / name)
        keys.write_text(name)
        return tmp_path / name, name

    async def reloading(event):
        async def logged():
            return sum(entry["event"].startswith(event) for entry in log_entries(server)) == 2

        os.kill(server.pid, signal.SIGHUP)
        await eventually(logged)

    old = renew("old")
    with serving(pem, pem, "--api-key-file", str(keys)) as server:
        await both_transports_work(server, *old)
        pem.write_text("half writ")
        keys.unlink()
        await reloading("not reloaded")
        await both_transports_work(server, *old)
        new = renew("new")
        await reloading("reloaded")
        await both_transports_work(server, *new)
        with pytest.raises(BadToken):
            await both_transports_work(server, new[0], "old")
