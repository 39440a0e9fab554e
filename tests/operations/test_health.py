import pytest
import trustme

from kosyak_client import Client, TryAgain
from kosyak_service.testing import running_server
from tests.cli.running import error_of, kosyak, kosyak_process
from tests.harness.postgres import Postgres, search_path
from tests.harness.tools import require


def certificate_files(folder, certificate):
    """As an operator has them: the chain and the key, and nothing of the root authority."""
    chain, key = folder / "chain.pem", folder / "key.pem"
    chain.write_bytes(b"".join(pem.bytes() for pem in certificate.cert_chain_pems))
    certificate.private_key_pem.write_to_path(key)
    return str(chain), str(key)


def test_a_running_server_is_healthy(server):
    run = kosyak("health", "--listen", server.address)
    assert (run.exit_code, run.output) == (0, f"{server.address} is serving\n")


@pytest.mark.parametrize("wildcard", ["0.0.0.0", "[::]"])
def test_a_server_on_every_address_is_asked_on_loopback(server, wildcard):
    run = kosyak("health", env={"KOSYAK_LISTEN": server.address.replace("127.0.0.1", wildcard)})
    assert (run.exit_code, run.output) == (0, f"{server.address} is serving\n")


def test_a_stopped_server_is_one_line_and_exit_1():
    with running_server() as server:
        server.stop()
        run = kosyak_process("health", "--listen", server.address, text=True)
    (line,) = (run.stdout + run.stderr).splitlines()
    assert run.returncode == 1
    assert f"no answer from {server.address}" in line


def test_a_server_without_its_database_is_unhealthy():
    require("initdb", search_path())
    with (
        Postgres() as database,
        running_server("--store", database.new_database()) as server,
        Client(server.address, retry_for=0) as client,
    ):
        assert kosyak("health", "--listen", server.address).exit_code == 0
        database.stop()
        with pytest.raises(TryAgain):
            client.create_game(["Anya", "Boris"])
        assert "its store is down" in error_of(kosyak("health", "--listen", server.address))


@pytest.mark.parametrize(
    ("name", "intermediate"),
    [("games.test", False), ("*.games.test", True), ("127.0.0.7", False), ("::1", False)],
)
def test_tls_needs_only_the_servers_own_settings(tmp_path, name, intermediate):
    authority = trustme.CA().create_child_ca() if intermediate else trustme.CA()
    chain, key = certificate_files(tmp_path, authority.issue_cert(name))
    with running_server("--tls-cert", chain, "--tls-key", key) as server:
        settings = {"KOSYAK_LISTEN": server.address, "KOSYAK_TLS_CERT": chain}
        run = kosyak_process("health", env=settings, text=True)
    assert (run.returncode, run.stdout + run.stderr) == (0, f"{server.address} is serving\n")
    # A check runs every few seconds, so it must leave no trace in the log.
    assert all(line.startswith("{") for line in server.log.splitlines())


def test_tls_settings_that_are_not_the_servers_fail(tmp_path, server):
    chain, key = certificate_files(tmp_path, trustme.CA().issue_cert("games.test"))
    other = tmp_path / "other.pem"
    trustme.CA().issue_cert("games.test").cert_chain_pems[0].write_to_path(other)

    def failure(address, *flags):
        return error_of(kosyak("health", "--listen", address, *flags))

    with running_server("--tls-cert", chain, "--tls-key", key) as secure:
        assert "no answer from" in failure(secure.address, "--tls-cert", other)
        assert "no answer from" in failure(secure.address)
    assert "no answer from" in failure(server.address, "--tls-cert", chain)
    for unusable in (key, tmp_path / "missing.pem", tmp_path):
        assert "cannot read a PEM certificate" in failure(server.address, "--tls-cert", unusable)


def test_it_asks_the_server_that_clients_use_unless_it_runs_beside_one(tmp_path, server):
    authority, root = trustme.CA(), tmp_path / "root.pem"
    authority.cert_pem.write_to_path(root)
    chain, key = certificate_files(tmp_path, authority.issue_cert("127.0.0.1"))
    with running_server("--tls-cert", chain, "--tls-key", key) as secure:
        client = {"KOSYAK_SERVER": secure.address, "KOSYAK_TLS_CA": str(root)}
        both = client | {"KOSYAK_LISTEN": server.address}
        assert kosyak("health", env=client).output == f"{secure.address} is serving\n"
        assert kosyak("health", env=both).output == f"{server.address} is serving\n"
        assert secure.address in kosyak("health", "--server", secure.address, env=both).stdout
        assert "give its file" in error_of(kosyak("health", "--server", secure.address, "--tls"))
    assert "a host and a port" in error_of(kosyak("health", env={"KOSYAK_SERVER": "50051"}))


def test_a_bad_address_is_named():
    run = kosyak("health", env={"KOSYAK_LISTEN": "50051"})
    assert run.exit_code == 2
    assert "'50051' is not HOST:PORT" in run.stderr
