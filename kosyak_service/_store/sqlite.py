"""SQLite, on one thread of its own so that the event loop never waits for the disk."""

import asyncio
import os
import re
import sqlite3
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from kosyak_service._settings import StartupError
from kosyak_service._store import schema
from kosyak_service._store.database import CLAIM, Row, Statement, Unavailable, Write, with_rows

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"KSYK")


class Sqlite:
    shared = False
    hex_of_events = "group_concat(hex(events), '')"

    def __init__(self, path: str | None) -> None:
        """No path: in memory."""
        # Path's own methods raise RuntimeError for an unknown ~user or a loop of links.
        self._path = Path(os.path.realpath(os.path.expanduser(path))) if path else None  # noqa: PTH111
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._resources = ExitStack()

    async def open(self, now: int, hear: Callable[[Sequence[str] | None], None]) -> None:
        try:
            await self._on_thread(self._open, now)
        except (Unavailable, sqlite3.Error, OSError) as error:
            raise StartupError(f"cannot open the store {self._path}: {error}") from None

    async def close(self) -> None:
        await self._on_thread(self._resources.close)
        self._thread.shutdown()

    async def run(self, statement: Statement) -> Sequence[Row]:
        return await self._on_thread(lambda: self._execute(statement).fetchall())

    async def commit(self, heads: Sequence[Row], write: Write, ends_games: bool) -> Collection[str]:
        return await self._on_thread(self._commit, heads, write)

    async def scrub(self) -> None:
        # The write-ahead log still holds older copies of the pages.
        await self._on_thread(self._connection.executescript, _SCRUB)

    async def _on_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except sqlite3.OperationalError as error:
            raise Unavailable(error) from None

    def _open(self, now: int) -> None:
        if self._path:
            # It holds live seeds, so it is the owner's alone.
            os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
            self._lock_out_other_servers()
        connection = self._connection = sqlite3.connect(
            self._path or ":memory:", timeout=2, isolation_level=None, cached_statements=1024
        )
        self._resources.callback(connection.close)
        [(application, version, objects)] = connection.execute(
            """SELECT *, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        )
        if objects and application != APPLICATION_ID:
            raise StartupError(f"{self._path} is another program's database, not a Kosyak store")
        migrations = schema.pending_migrations(version)
        connection.executescript(
            f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;
            PRAGMA secure_delete = ON;
            BEGIN IMMEDIATE;
            {migrations}
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {len(schema.MIGRATIONS)};
            UPDATE kosyak_service SET up_since = {now};
            COMMIT;
            """
        )

    def _lock_out_other_servers(self) -> None:
        # A second database as the lock: portable, gone with the process, and no bar to backups.
        lock = sqlite3.connect(f"{self._path}-lock", timeout=0, isolation_level=None)
        self._resources.enter_context(closing(lock))
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StartupError(
                f"another server is using {self._path}: stop it, or choose another --store"
            ) from None

    def _commit(self, heads: Sequence[Row], write: Write) -> Collection[str]:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            if self._execute(with_rows(CLAIM, heads)).rowcount == len(heads):
                winners = {head[0] for head in heads}
            else:
                # Rare with one server, so finding out who lost may be slow.
                connection.rollback()
                connection.execute("BEGIN IMMEDIATE")
                winners = {h[0] for h in heads if self._execute(with_rows(CLAIM, [h])).rowcount}
            for statement in write(winners):
                self._execute(statement)
        return winners

    def _execute(self, statement: Statement) -> sqlite3.Cursor:
        sql, values = statement
        return self._connection.execute(_in_sqlite_style(sql), values)


# It gives way at once to a backup that is reading, which would otherwise hold up every game.
_SCRUB = "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 2000"


@lru_cache(maxsize=1024)
def _in_sqlite_style(sql: str) -> str:
    numbers = [int(number) for number in re.findall(r"\$(\d+)", sql)]
    # SQLite finds a numbered parameter by a linear search, and a bare one by counting.
    in_order = numbers == list(range(1, len(numbers) + 1))
    return re.sub(r"\$\d+", "?", sql) if in_order else sql.replace("$", "?")
