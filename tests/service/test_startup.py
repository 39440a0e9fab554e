import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import trustme
from click.testing import CliRunner

from kosyak_client import AsyncClient, BadToken, Client, Seat, TryAgain
from kosyak_service.commands import serve
from kosyak_service.testing import running_server
from tests.harness.api import refused
from tests.harness.probes import log_entries
from tests.harness.servers import refusal_to_start, server_in_this_process

KEY = "Zk9+b_K/s3cret.a2V5cw"


def one_line_of_failure(folder, *flags, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "kosyak_cli", "serve", "--listen", "127.0.0.1:0", *flags],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode != 0 and not done.stdout
    [line] = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("flag", ["--listen", "--metrics"])
def test_a_taken_port(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = one_line_of_failure(tmp_path, flag, address)
    assert f"cannot listen on {address} ({flag}): Address already in use" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_the_images_wildcard_is_ipv4_and_ipv6_on_every_port():
    flags = "--listen", "[::]:0", "--http", "[::]:0", "--metrics", "[::]:0", "--api-key", KEY
    with running_server(*flags) as server:
        for address in (server.address, server.http_address, server.metrics_address):
            for host in ("127.0.0.1", "::1"):
                socket.create_connection((host, address.rpartition(":")[2])).close()


def test_a_second_server_on_one_file_by_any_name(tmp_path):
    (tmp_path / "alias.db").symlink_to("games.db")
    with running_server("--store", str(tmp_path / "games.db")):
        assert "another server" in one_line_of_failure(tmp_path, KOSYAK_STORE="alias.db")


def test_stores_that_cannot_be_opened(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, but somebody's notes\n" * 9)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = {name: (tmp_path / name).read_bytes() for name in ("notes.txt", "other.db")}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        for store, saying in [
            ("notes.txt", "not a database"),
            ("other.db", "another program's database"),
            ("no/such/folder.db", "No such file"),
            ("~nobody-at-all/games.db", "No such file"),
            ("mysql://user:hunter2@127.0.0.1/db", "--store must be"),
            ("postgresql://user:hunter2@127.0.0.1:port/db", "not a valid"),
            (f"postgresql://user:hunter2@127.0.0.1:{port + 65536}/db", "invalid port"),
            (f"postgresql://user:hunter2@127.0.0.1:{port}/db", "cannot open"),
        ]:
            line = one_line_of_failure(tmp_path, "--store", store)
            assert saying in line and "hunter2" not in line
    assert before == {name: (tmp_path / name).read_bytes() for name in before}


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ("--listen 50051", "HOST:PORT"),
        ("--listen 127.0.0.1:70000", "HOST:PORT"),
        ("--idle-timeout 7", "such as 30s"),
        ("--retention 0s", "--retention"),
        ("--max-streams 0", "--max-streams"),
        ("--max-streams 9999999999", "--max-streams"),
        ("--api-key-file missing.txt", "missing.txt"),
        ("--no-such-flag", "--no-such-flag"),
    ],
)
def test_a_flag_that_cannot_be_read(flags, saying):
    result = CliRunner().invoke(serve, flags.split())
    [line] = result.output.splitlines()
    assert result.exit_code != 0 and saying in line


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        (["--listen", "0.0.0.0:50051"], "--allow-anonymous"),
        (["--listen", "[::]:50051"], "--allow-anonymous"),
        (["--http", "0.0.0.0:8080"], "--http 0.0.0.0:8080 is open"),
        (["--api-key", ""], "is not an API key"),
        (["--api-key", __file__], "use --api-key-file"),
        (["--api-key", "/usr/secrets/that-is-missing"], "use --api-key-file"),
        (["--api-key", "k" * 5000, "--heartbeat", "11s"], "10s or less"),
        (["--store", " "], "--store is blank"),
        (["--heartbeat", "11s"], "10s or less"),
        (["--tls-cert", __file__], "--tls-key"),
    ],
)
async def test_settings_that_do_not_go_together(flags, saying):
    assert saying in await refusal_to_start(*flags)


def test_help_sets_the_limits_apart():
    everyday, limits = CliRunner().invoke(serve, ["--help"]).output.split("Limits, seldom needed:")
    assert "--store" in everyday and "--idle-timeout" in everyday and "--max-" not in everyday
    assert "--max-streams" in limits and "--request-timeout" in limits


def test_in_a_terminal_it_tells_of_the_browser_table_and_ends_with_the_terminal():
    ours, its = os.openpty()
    flags = "--listen", "127.0.0.1:0", "--store", "memory"
    with subprocess.Popen([sys.executable, "-m", "kosyak_cli", "serve", *flags], stderr=its) as run:
        try:
            os.close(its)
            with os.fdopen(ours, encoding="utf-8") as terminal:
                assert any("--http 127.0.0.1:8080 --open" in line for line in terminal)
            run.send_signal(signal.SIGHUP)
            assert run.wait(60) == 0
        finally:
            run.kill()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
async def test_a_key_file_as_editors_save_it(tmp_path, encoding):
    file = tmp_path / "keys"
    file.write_bytes(f"{KEY} \r\n\r\n# с мая\r\n{KEY}==".encode(encoding))
    flags = "--api-key-file", str(file)
    async with server_in_this_process("memory", "grpc", None, *flags, key=None) as api:
        for key in (KEY, f"{KEY}=="):
            await api.create(key=key)
        with refused("BAD_TOKEN"):
            await api.create(key=f"{KEY}=")
    file.write_bytes("\r\n".encode(encoding))
    assert "holds no key" in await refusal_to_start(*flags)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1251"])
async def test_a_key_file_that_is_not_utf_8_is_named(tmp_path, encoding):
    (file := tmp_path / "keys").write_text(f"# с мая\n{KEY}\n", encoding)
    assert "keys is not UTF-8 text" in await refusal_to_start("--api-key-file", file)


@pytest.mark.parametrize(
    "text",
    [
        *("my long s3cret pass phrase", "x", KEY[:15], "Our keys", "ключ" * 5, "${KOSYAK_API_KEY}"),
        *(f"{KEY} # prod key", f"Bearer {KEY}", f'"{KEY}"', f"KEY={KEY}", f"{KEY},{KEY}"),
    ],
)
async def test_what_is_not_a_key_stops_the_start_and_is_not_shown(text, tmp_path, monkeypatch):
    (file := tmp_path / "keys").write_text(f"# ours\n{KEY}\n{text}\n", "utf-8")
    in_file = await refusal_to_start("--api-key-file", file)
    assert re.search(r"line 3 of .*keys is not an API key", in_file)
    monkeypatch.setenv("KOSYAK_API_KEY", text)
    in_variable = await refusal_to_start()
    assert re.search(r"entry [12] of KOSYAK_API_KEY.*openssl", in_variable)
    assert "s3cret" not in in_file + in_variable


def test_the_command_refuses_the_short_key_that_a_tests_server_takes(tmp_path):
    assert "is not an API key" in one_line_of_failure(tmp_path, KOSYAK_API_KEY="KEY")


@pytest.mark.parametrize("blank", ["", " "])
@pytest.mark.parametrize("name", ["API_KEY", "API_KEY_FILE", "TLS_CERT", "STORE", "RETENTION"])
def test_a_blank_variable_does_not_mean_the_default(name, blank):
    result = CliRunner().invoke(serve, ["--heartbeat", "11s"], env={f"KOSYAK_{name}": blank})
    assert result.exit_code == 1 and f"KOSYAK_{name}" in result.output


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("KOSYAK_APIKEY", "API_KEY"),
        ("KOSYAK_RETENSION", "RETENTION"),
        ("kosyak_store", "STORE"),
        ("KOSYAK_STORE_URL", "STORE"),
        ("KOSYAK_TLS_CERT_FILE", "TLS_CERT"),
    ],
)
def test_a_misspelt_variable_stops_the_start(typed, meant):
    result = CliRunner().invoke(serve, ["--heartbeat", "11s"], env={typed: "x"})
    assert result.exit_code == 1 and f"not a setting: write KOSYAK_{meant}," in result.output


def test_the_variables_of_clients_and_of_kubernetes_do_not(tmp_path):
    clients = "SERVER", "TOKEN", "SEAT", "LINK", "TLS", "TLS_CA", "BOT_TOKEN", "PUBLIC_PORT"
    services = "PORT", "SERVICE_HOST", "HTTP_PORT", "METRICS_PORT", "STORE_PORT"
    others = {f"KOSYAK_{name}": "x" for name in clients + services}
    assert "--heartbeat" in one_line_of_failure(tmp_path, "--heartbeat", "11s", **others)


def test_the_first_line_says_which_store_and_whether_there_is_a_key(server, postgres):
    url = postgres.new_database().replace("@", ":hunter2@")
    with running_server("--store", url, "--api-key", KEY) as keyed:
        lines = [
            next(entry for entry in log_entries(each) if entry["event"] == "listening")
            for each in (server, keyed)
        ]
    said = [(line["store"], line["has_api_key"]) for line in lines]
    assert said == [("memory", False), ("postgresql", True)] and "hunter2" not in keyed.log


def test_a_blank_variable_may_turn_something_off(tmp_path):
    blank = dict.fromkeys(["KOSYAK_HTTP", "KOSYAK_TRUSTED_PROXY", "KOSYAK_STORE"], "")
    flags = "--store", "memory", "--heartbeat", "11s"
    assert "--heartbeat" in one_line_of_failure(tmp_path, *flags, **blank)


def test_two_keys_work_at_once(tmp_path):
    (tmp_path / "key").write_text("new\n")
    with running_server("--api-key", "old", "--api-key-file", str(tmp_path / "key")) as server:
        for count, key in enumerate(["old", "new"], 1):
            with Client(server.address, api_key=key) as client:
                client.create_game(["a", "b"])
                assert len(list(client.list_games())) == count
        with Client(server.address, api_key="older") as client, pytest.raises(BadToken):
            client.create_game(["a", "b"])


def test_anonymous_callers_create_but_do_not_list():
    with running_server("--allow-anonymous") as server, Client(server.address) as client:
        table = client.create_game(["a", "b"])
        for attempt in (client.list_games(), client.results()):
            with pytest.raises(BadToken, match="has none"):
                next(attempt)
        with pytest.raises(BadToken):
            client.host(table.game_id).abort()


async def test_tls(tmp_path):
    authority, (ca, cert, key) = trustme.CA(), (tmp_path / n for n in ("ca", "cert", "key"))
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(ca)
    issued.cert_chain_pems[0].write_to_path(cert)
    issued.private_key_pem.write_to_path(key)
    assert "PEM" in one_line_of_failure(tmp_path, "--tls-cert", str(ca), "--tls-key", str(key))
    with running_server("--tls-cert", str(cert), "--tls-key", str(key)) as server:
        async with AsyncClient(server.address, tls=ca) as client:
            link = (await client.create_game(["a", "b"])).seat(1).link
        assert link.startswith("kosyak+tls://")
        with Seat.connect(link, tls=ca) as seat:
            assert seat.view().seat == 1
        for tls in (False, True):
            with Client(server.address, tls=tls, retry_for=0) as client, pytest.raises(TryAgain):
                client.create_game(["a", "b"])
