import asyncio
import random
import re
import shutil
import sqlite3
import subprocess
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.settings import StartupError
from kosyak_service._store.database import ForEach
from kosyak_service._store.sqlite.database import Sqlite
from tests.harness.api import API_KEY
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process
from tests.operations.test_backup import games_in

FORMAT_2 = Path(__file__).parents[1] / "data/store-2.sqlite3"


@asynccontextmanager
async def opened(store):
    database = Sqlite(str(store))
    try:
        await database.open(print)
        yield database
    finally:
        await database.close()


def names_in(folder):
    # By another process, since closing a file would drop the locks of a server in this one.
    whole = subprocess.check_output(["cat", *folder.iterdir()])
    return {int(number) for number in re.findall(rb"name-(\d+)\.", whole)}


@pytest.mark.slow
async def test_no_erased_name_stays_where_its_row_used_to_be(tmp_path):
    async def erase(number):
        if number % 4:
            await api.call(pb.ForgetPlayerRequest(player_id=f"name-{number}."), API_KEY)
        else:
            await games[number].ask("DeleteGame", games[number].host)

    async with server_in_this_process(str(tmp_path / "games.db"), "grpc", ManualClock()) as api:
        names = [f"name-{number}." for number in range(600)]
        games = [
            await api.create(players=[{"name": name}, {}], host_data={"player_ids": [name, ""]})
            for name in names
        ]
        for game in random.Random(1).sample(games, 600):
            await game.ask("Resign", 1)
        for first in range(0, 300, 15):
            await asyncio.gather(*(erase(2 * number) for number in range(first, first + 15)))
        assert names_in(tmp_path) == set(range(1, 600, 2))
    assert games_in(tmp_path / "games.db") == 450


def running(sql, *rows):
    yield ForEach(sql, rows or [()])


def moving_and_erasing():
    """Rows that grow in random order, and are then overwritten in place."""
    yield (
        "INSERT INTO kosyak_service (probe) VALUES (?)",
        [(f"name-{number}." * 20,) for number in range(3000)],
    )
    growth = [(row % 99, row) for row in random.Random(1).sample(range(1, 3001), 3000)]
    yield "UPDATE kosyak_service SET probe = probe || zeroblob(?) WHERE rowid = ?", growth
    yield "UPDATE kosyak_service SET probe = zeroblob(length(CAST(probe AS BLOB)))", [()]


async def test_rows_that_have_moved_leave_no_copy(tmp_path):
    async with opened(tmp_path / "games.db") as database:
        for sql, rows in moving_and_erasing():
            await database.commit(running(sql, *rows))
        assert await database.scrub() and not names_in(tmp_path)


async def test_what_an_earlier_release_left_behind_is_cleared(tmp_path):
    store = shutil.copyfile(FORMAT_2, tmp_path / "games.db")
    with closing(sqlite3.connect(store)) as old, old:
        old.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")
        for sql, rows in moving_and_erasing():
            old.executemany(sql, rows)
    assert names_in(tmp_path)
    async with opened(store):
        assert not names_in(tmp_path)
    assert games_in(store)


async def test_a_backup_that_is_reading_delays_the_clearing_and_no_commit(tmp_path):
    async with opened(tmp_path / "games.db") as database:
        await database.commit(running("UPDATE kosyak_service SET probe = 'name-1.'"))
        with closing(sqlite3.connect(tmp_path / "games.db", isolation_level=None)) as reader:
            reader.executescript("BEGIN; SELECT * FROM kosyak_service")
            await database.commit(running("UPDATE kosyak_service SET probe = NULL"))
            assert not await database.scrub()
            assert reader.execute("SELECT probe FROM kosyak_service").fetchall() == [("name-1.",)]
        assert await database.scrub() and not names_in(tmp_path)


async def test_the_store_and_its_side_files_become_the_owners_alone(tmp_path):
    store = shutil.copyfile(FORMAT_2, tmp_path / "games.db")
    with closing(sqlite3.connect(store)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; SELECT * FROM kosyak_games")
        for file in tmp_path.iterdir():
            file.chmod(0o644)
        async with opened(store):
            assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 4


def test_an_old_sqlite_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    for store in ("games.db", None):
        with pytest.raises(StartupError, match=r"SQLite 3\.31\.1.* 3\.35"):
            Sqlite(store)


@pytest.mark.parametrize(
    "store",
    [
        "host=db dbname=cards password=made-up",
        "Server=db;Database=cards;Password=made-up",
        "root:made-up@db:5432",
        "sqlite:games.db",
        "file:games.db?mode=rwc",
        "postgres:cards",
        "db:5432",
        '"games.db"',
        "${DATABASE_URL}",
        "%DATABASE_URL%",
    ],
)
async def test_a_mistyped_address_never_becomes_a_file(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StartupError, match="postgresql://") as caught:
        async with opened(store):
            pass
    assert "made-up" not in caught.value.message and not list(tmp_path.iterdir())
    for meant in (f"./{store}", store, "мои игры-2.db"):
        async with opened(meant):
            assert Path(meant).exists()
