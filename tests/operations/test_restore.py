import gzip
import os
import shutil
import stat
import subprocess
from contextlib import contextmanager

import pytest

from kosyak_client import Client
from kosyak_service.testing import running_server
from tests.cli.running import KOSYAK, error_of, kosyak
from tests.operations.test_backup import games_in


@contextmanager
def crashing_server(store):
    with running_server("--store", str(store)) as server, Client(server.address) as client:
        yield lambda: client.create_game(["Anya", "Boris"])
        server.kill()


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A killed server's store with three games, and a backup of it with two."""
    folder = tmp_path_factory.mktemp("crashed")
    store = folder / "games.db"
    with running_server("--store", str(store)) as server, Client(server.address) as client:
        client.create_game(["Anya", "Boris"])
    with crashing_server(store) as create_game:
        create_game()
        assert kosyak("backup", folder / "monday.db", "--store", store).exit_code == 0
        create_game()
    return folder


@pytest.fixture(autouse=True)
def folder(crashed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(crashed, tmp_path / "data"))
    monkeypatch.setenv("KOSYAK_STORE", "games.db")
    return tmp_path / "data"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if "-lock" not in file.name}


def test_each_restore_keeps_the_store_that_it_replaces(folder):
    backup = (folder / "monday.db").read_bytes()
    run = kosyak("restore", "monday.db")
    [first] = folder.glob("replaced-*")
    assert run.exit_code == 0 and str(first) in run.stdout and "live again" in run.stdout
    assert stat.S_IMODE((folder / "games.db").stat().st_mode) == 0o600
    with crashing_server("games.db") as create_game:
        create_game(), create_game()

    assert kosyak("restore", "monday.db").exit_code == 0
    [second] = set(folder.glob("replaced-*")) - {first}
    assert games_in("games.db") == 2
    assert (folder / "monday.db").read_bytes() == backup
    # A kept store has its last moves, which were in its log.
    for kept, games in ((first, 3), (second, 4)):
        assert kosyak("restore", kept / "games.db").exit_code == 0
        assert games_in("games.db") == games


@pytest.mark.parametrize("copy", ["monday.db", None])
def test_a_log_is_never_applied_to_a_backup_or_to_nothing(folder, copy):
    os.unlink("games.db") if copy is None else shutil.copy(copy, "games.db")  # noqa: PTH108
    before = contents(folder)
    with (
        pytest.raises(RuntimeError, match=r"games\.db-wal is left from"),
        crashing_server("games.db"),
    ):
        pass
    assert kosyak("backup", "tuesday.db").exit_code == 1
    assert contents(folder) == before
    assert kosyak("restore", "monday.db").exit_code == 0
    assert games_in("games.db") == 2


def test_a_store_that_was_moved_with_its_log_opens_whole(folder):
    with crashing_server("games.db"):
        before = set(folder.iterdir())
        assert "another server is using" in error_of(kosyak("restore", "monday.db"))
        assert set(folder.iterdir()) == before
    assert games_in("games.db") == 3


@pytest.mark.parametrize(
    ("spoil", "saying"),
    [
        (lambda whole: b"", "not a Kosyak store"),
        (gzip.compress, "not a database"),
        (lambda whole: whole[: len(whole) // 2], "malformed"),
        (lambda whole: whole[:-4096] + bytes(4096), "damaged|malformed"),
        (lambda whole: whole[:63] + b"\x63" + whole[64:], "from a newer Kosyak"),
    ],
)
def test_a_bad_backup_changes_nothing(folder, spoil, saying):
    (folder / "bad.db").write_bytes(spoil((folder / "monday.db").read_bytes()))
    before = contents(folder)
    line = error_of(kosyak("restore", "bad.db"))
    assert any(words in line for words in saying.split("|"))
    assert contents(folder) == before


def test_a_folder_is_not_set_aside(folder):
    assert "is a folder" in error_of(kosyak("restore", "monday.db", "--store", folder))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_restores_for_the_servers_user(folder):
    os.chown("games.db", 10001, 10001)
    assert kosyak("restore", "monday.db").exit_code == 0
    assert {(folder / name).stat().st_uid for name in ("games.db", "games.db-lock")} == {10001}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount a file")
def test_a_file_that_is_mounted_without_its_folder_is_refused(folder):
    (folder / "my games.db").touch()
    script = 'mount --bind monday.db "my games.db" && exec "$@"'
    serve = [*KOSYAK, "serve", "--listen", "127.0.0.1:0", "--store", "my games.db"]
    run = subprocess.run(["unshare", "-m", "sh", "-c", script, "-", *serve], capture_output=True)
    assert run.returncode == 1 and b"mount its folder instead" in run.stderr
