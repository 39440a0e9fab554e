import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click import ClickException

from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

FORMAT_2 = Path(__file__).parents[1] / "data/store-2.sqlite3"


def opened(store):
    return server_in_this_process(str(store), "grpc", ManualClock())


async def test_the_log_is_reused_and_shrinks_after_a_long_backup(tmp_path):
    async def write_megabytes(count):
        labels = {f"{number}": "ж" * 256 for number in range(16)}
        for _ in range(count * 10):
            await api.create(host_data={"labels": labels})

    log = tmp_path / "games.db-wal"
    async with opened(tmp_path / "games.db") as api:
        with closing(sqlite3.connect(tmp_path / "games.db", isolation_level=None)) as backup:
            backup.executescript("BEGIN; SELECT * FROM sqlite_master")
            while log.stat().st_size < 20 * 2**20:
                await write_megabytes(1)
        await write_megabytes(25)
        assert log.stat().st_size <= 16 * 2**20


async def test_the_store_and_its_side_files_become_the_owners_alone(tmp_path):
    store = shutil.copyfile(FORMAT_2, tmp_path / "games.db")
    with closing(sqlite3.connect(store)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; SELECT * FROM kosyak_games")
        for file in tmp_path.iterdir():
            file.chmod(0o644)
        async with opened(store):
            assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 4


async def test_an_old_sqlite_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    for store in ("games.db", "memory"):
        with pytest.raises(ClickException, match=r"SQLite 3\.31\.1.* 3\.35"):
            async with opened(store):
                pass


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
    with pytest.raises(ClickException, match="postgresql://") as caught:
        async with opened(store):
            pass
    assert "made-up" not in caught.value.message and not list(tmp_path.iterdir())
    for meant in (f"./{store}", store, "мои игры-2.db"):
        async with opened(meant):
            assert Path(meant).exists()
