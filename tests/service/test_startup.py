import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import trustme
from click.testing import CliRunner

from kosyak_client import AsyncClient, BadToken, Client, Seat, TryAgain
from kosyak_service._settings import Settings, StartupError
from kosyak_service.commands import serve
from kosyak_service.testing import running_server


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


def settings(*flags):
    return Settings(**serve.make_context("serve", list(flags)).params)


@pytest.mark.parametrize("flag", ["--listen", "--metrics"])
def test_a_taken_port(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = one_line_of_failure(tmp_path, flag, address)
    assert f"cannot listen on {address} ({flag}): Address already in use" in line
    assert not list(tmp_path.iterdir())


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
            (f"postgresql://user:hunter2@127.0.0.1:{port + 65536}/db", "not a valid"),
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
        (["--api-key", ""], "API key must be"),
        (["--api-key", "ключ"], "API key must be"),
        (["--heartbeat", "11s"], "10s or less"),
        (["--tls-cert", __file__], "--tls-key"),
    ],
)
def test_settings_that_do_not_go_together(flags, saying):
    with pytest.raises(StartupError, match=saying):
        settings(*flags).check()


def test_the_flags_defaults_are_the_fields_defaults():
    assert settings() == Settings()
    assert (str(Settings().listen), Settings().store) == ("127.0.0.1:50051", "kosyak.db")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_as_editors_save_it(tmp_path, encoding):
    file = tmp_path / "keys"
    file.write_bytes("old \r\n\r\n# since May\r\nnew".encode(encoding))
    assert settings("--api-key-file", str(file)).read_api_keys() == ["old", "new"]
    file.write_bytes("\r\n".encode(encoding))
    with pytest.raises(StartupError, match="holds no key"):
        settings("--api-key-file", str(file)).check()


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
            with pytest.raises(BadToken, match="--allow-anonymous"):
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
