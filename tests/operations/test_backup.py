import errno
import os
import resource
import shutil
import signal
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from kosyak.bots import greedy
from kosyak.records import Record
from kosyak_client import Bot, Client
from kosyak_service.testing import running_server
from tests.cli.running import error_of, kosyak, kosyak_process


@pytest.fixture(scope="module")
def stopped_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("stopped") / "games.db"
    with running_server("--store", str(path)) as server, Client(server.address) as client:
        client.create_game(["Anya", "Boris"])
    return path


@pytest.fixture
def store(stopped_store, tmp_path):
    return shutil.copy(stopped_store, tmp_path / "games.db")


@pytest.fixture
def backups(tmp_path):
    (folder := tmp_path / "backups").mkdir()
    return folder


def games_in(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return database.execute("SELECT count(*) FROM kosyak_games").fetchone()[0]


def make_moves(table, count):
    for _ in range(count):
        seat = table.seat(table.view().seat_to_move)
        view = seat.view()
        seat.play(greedy(view), turn=view.turn)


def test_games_go_on_from_a_backup_taken_during_play(tmp_path):
    store, copy = tmp_path / "games.db", tmp_path / "copy.db"
    enough, busy_tables = threading.Event(), []

    def keep_playing(client):
        while not enough.is_set():
            busy_tables.append(table := client.create_game(["Vera", Bot("random")]))
            table.seat(0).run(greedy)

    with (
        running_server("--store", str(store), "--api-key", "key") as server,
        Client(server.address, api_key="key") as client,
        ThreadPoolExecutor(3) as pool,
    ):
        load = [pool.submit(keep_playing, client) for _ in range(3)]
        try:
            table = client.create_game(["Anya", "Boris"], seed="backup")
            make_moves(table, 10)
            before, told_before = table.seat(0).view(), {t.game_id for t in busy_tables}
            run = kosyak_process("backup", copy, env={"KOSYAK_STORE": str(store)})
            make_moves(table, 4)
        finally:
            enough.set()
        for player in load:
            player.result()
        assert run.returncode == 0, run.stderr
        assert "store failed" not in server.log

    assert kosyak("restore", copy, "--store", store).exit_code == 0

    with (
        running_server("--store", str(store), "--api-key", "key") as server,
        Client(server.address, api_key="key") as client,
        ThreadPoolExecutor(2) as pool,
    ):
        seats = [client.seat(table.game_id, table.seat(number).token) for number in (0, 1)]
        assert replace(seats[0].view(), connected=before.connected) == before
        first, second = pool.map(lambda seat: seat.run(greedy), seats)
        assert first == second == Record.from_json(seats[0].export()).verify().result

        restored = {game.game_id for game in client.list_games()} - {table.game_id}
        assert told_before <= restored
        assert restored
        tokens = {busy.game_id: busy.seat(0).token for busy in busy_tables}
        for game_id in restored:
            seat = client.seat(game_id, tokens[game_id])
            assert seat.run(greedy) == Record.from_json(seat.export()).verify().result


def test_a_crashed_servers_last_moves_are_copied(tmp_path, backups):
    store = tmp_path / "games.db"
    with running_server("--store", str(store)) as server, Client(server.address) as client:
        client.create_game(["Anya", "Boris"])
        server.kill()
    assert (tmp_path / "games.db-wal").stat().st_size
    assert kosyak("backup", backups / "copy.db", "--store", store).exit_code == 0
    assert games_in(backups / "copy.db") == 1


@pytest.mark.parametrize("name", ["copy.db", "file:копия #1?.db", "not-utf-8-\udcff"])
def test_the_copy_is_one_file_for_its_owner_alone(store, backups, name):
    original = store.read_bytes()
    run = kosyak_process("backup", name, "--store", store, cwd=backups, umask=0)
    assert run.returncode == 0, run.stderr
    assert list(backups.iterdir()) == [backups / name]
    assert stat.S_IMODE((backups / name).stat().st_mode) == 0o600
    assert games_in(backups / name) == 1
    assert store.read_bytes() == original


def test_nothing_is_overwritten(store, backups):
    (file := backups / "file").write_text("precious")
    (link := backups / "link").symlink_to(backups / "nowhere")
    for taken in (file, link, backups, store):
        assert "never overwrites" in error_of(kosyak("backup", taken, "--store", store))
    assert sorted(backups.iterdir()) == [file, link]
    assert file.read_text() == "precious"
    assert games_in(store) == 1


def test_a_file_that_appears_meanwhile_is_not_overwritten(store, backups, monkeypatch):
    copy = backups / "copy.db"
    monkeypatch.setattr(os, "fsync", lambda _: copy.write_text("precious"))
    assert "never overwrites" in error_of(kosyak("backup", copy, "--store", store))
    assert list(backups.iterdir()) == [copy]
    assert copy.read_text() == "precious"


def test_a_file_system_without_hard_links_will_do(store, backups, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    assert kosyak("backup", backups / "copy.db", "--store", store).exit_code == 0
    assert games_in(backups / "copy.db") == 1


def test_a_write_that_fails_halfway_leaves_nothing(store, backups):
    half = store.stat().st_size // 2
    run = kosyak_process(
        *("backup", backups / "copy.db", "--store", store),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (half, half)),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        text=True,
    )
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert "cannot copy" in line
    assert not list(backups.iterdir())


def test_a_terminated_backup_leaves_nothing(store, backups, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert kosyak("backup", backups / "copy.db", "--store", store).exit_code == 1
    assert not list(backups.iterdir())


def test_a_damaged_store_gives_no_backup(store, backups):
    whole = store.read_bytes()
    store.write_bytes(whole[:8192].ljust(len(whole), b"\xff"))
    assert "malformed" in error_of(kosyak("backup", backups / "copy.db", "--store", store))
    assert not list(backups.iterdir())


@pytest.mark.parametrize(
    ("source", "saying"),
    [
        ("missing.db", "cannot read the store missing.db: No such file"),
        ("backups", "Is a directory"),
        ("notes.txt", "not a database"),
        ("other.db", "not a Kosyak store"),
        ("memory", "nothing to copy"),
        ("postgresql://anya:secret@127.0.0.1/games", "pg_dump"),
    ],
)
def test_what_is_no_sqlite_store_is_refused(tmp_path, backups, monkeypatch, source, saying):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Anya owes Boris a game.\n" * 10)
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = set(tmp_path.rglob("*"))
    line = error_of(kosyak("backup", "backups/copy.db", "--store", source))
    assert saying in line
    assert "secret" not in line
    assert set(tmp_path.rglob("*")) == before


def test_a_missing_folder_is_named(store, backups):
    copy = backups / "missing" / "copy.db"
    assert f"cannot write {copy}: No such" in error_of(kosyak("backup", copy, "--store", store))
