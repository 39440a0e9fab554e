"""SQLite. Each connection has a thread, so that a slow disk never stops the event loop."""

import asyncio
import os
import re
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from kosyak_service._base.settings import StartupError
from kosyak_service._queues.batcher import resolve
from kosyak_service._store.database import (
    ForEach,
    Hear,
    Row,
    Script,
    Statement,
    Together,
    Unavailable,
)
from kosyak_service._store.migrations import schema
from kosyak_service._store.migrations.progress import Progress
from kosyak_service._store.sqlite import files
from kosyak_service._store.sqlite.files import APPLICATION_ID

T = TypeVar("T")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

_SECONDS_ASIDE = 0.001
_LOG_BYTES_KEPT = 2**24


class Sqlite:
    shared = False
    hears_the_others = True
    hex_of_events = "group_concat(hex(events), '')"
    lock_checks: Sequence[Statement] = ()

    def __init__(self, path: str | None) -> None:
        """No path: in memory."""
        files.refuse_an_old_sqlite()
        self._path = files.path_of(path) if path else None
        self._writer = _Connection()
        # A database in memory belongs to one connection.
        self._readers = {
            urgent: _Connection() if path else self._writer for urgent in (True, False)
        }
        self._files = ExitStack()

    async def open(self, hear: Hear) -> None:
        try:
            with Progress() as progress:
                await self._writer.do(self._open, progress)
            for reader in self._readers.values() if self._path else ():
                await reader.do(reader.connect, self._path)
                # Opens its files now, while there are descriptors to spare.
                await reader.do(reader.execute, ("SELECT 1 FROM kosyak_service", ()))
        except (Unavailable, sqlite3.Error, OSError) as error:
            raise StartupError(f"cannot open the store {self._path}: {error}") from None

    async def recover(self) -> None:
        """The lock file keeps every other server away."""

    async def close(self) -> None:
        for connection in dict.fromkeys([*self._readers.values(), self._writer]):
            await connection.close()
        self._files.close()

    async def read(self, statement: Statement, *, urgent: bool) -> Sequence[Row]:
        reader = self._readers[urgent]
        rows: Sequence[Row] = await reader.do(reader.execute, statement)
        return rows

    async def commit(self, script: Script[T]) -> T:
        writing = threading.Lock()
        writing.acquire()
        committed: Awaitable[T] = self._writer.do(self._writer.transact, script, writing.release)
        # Each statement gives up the GIL several times, and would wait for a busy event loop to
        # hand it back. So the loop blocks, for a moment at most, until only the sync is left.
        writing.acquire(timeout=_SECONDS_ASIDE)
        return await committed

    def announce(self, topics: Sequence[str]) -> None:
        """There is nobody to tell."""

    def _open(self, progress: Progress) -> None:
        if self._path:
            files.refuse_if_mounted_alone(self._path)
            files.refuse_a_foreign_log(self._path)
            os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
            self._files.enter_context(closing(files.lock(self._path)))
        connection = self._writer.connect(self._path)
        [(application, version, objects)] = connection.execute(
            """SELECT *, (SELECT count(*) FROM sqlite_master)
               FROM pragma_application_id, pragma_user_version"""
        )
        if objects and application != APPLICATION_ID:
            raise StartupError(f"{self._path} is another program's database, not a Kosyak store")
        schema.refuse_if_newer(version)
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"
        )
        if self._path:
            files.keep_private(self._path)
            connection.execute("PRAGMA journal_mode = WAL")
            # The log grows while a backup reads, and would otherwise stay that large.
            connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES_KEPT}")

        def migrate() -> Script[None]:
            yield from schema.migration_from(version)
            yield f"PRAGMA application_id = {APPLICATION_ID}", ()
            yield f"PRAGMA user_version = {len(schema.MIGRATIONS)}", ()

        if version < len(schema.MIGRATIONS):
            self._writer.transact(progress.counting(migrate()))


class _Connection:
    """A connection and its thread. Only `do` and `close` may be called from the event loop."""

    def __init__(self) -> None:
        # An executor's own futures and locks would add 5% to the cost of a move.
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._resources = ExitStack()
        threading.Thread(target=self._work, name="sqlite", daemon=True).start()

    def do(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((partial(work, *arguments), done))
        return done

    async def close(self) -> None:
        await self.do(self._resources.close)
        self._jobs.put(None)

    def _work(self) -> None:
        for work, done in iter(self._jobs.get, None):
            try:
                outcome = None if done.cancelled() else work()
            except Exception as error:
                is_down = isinstance(error, sqlite3.OperationalError)
                outcome = Unavailable(error) if is_down else error
            with suppress(RuntimeError):  # the loop has been closed
                done.get_loop().call_soon_threadsafe(resolve, done, outcome)

    def connect(self, path: Path | None) -> sqlite3.Connection:
        self.sqlite = sqlite3.connect(
            path or ":memory:", timeout=2, isolation_level=None, cached_statements=1024
        )
        self._resources.callback(self.sqlite.close)
        # A temporary file takes a descriptor, and there may be none left.
        self.sqlite.execute("PRAGMA temp_store = MEMORY")
        return self.sqlite

    def transact(self, script: Script[T], before_sync: Callable[[], object] = object) -> T:
        with self.sqlite:
            self.sqlite.execute("BEGIN IMMEDIATE")
            outcome = None
            try:
                while True:
                    outcome = self.execute(script.send(outcome))
            except StopIteration as end:
                before_sync()
                result: T = end.value
                return result

    def execute(self, statement: Statement | ForEach | Together) -> Any:
        if isinstance(statement, Together):
            return [self.execute(each) for each in statement.statements]
        run = self.sqlite.executemany if type(statement) is ForEach else self.sqlite.execute
        cursor = run(_in_sqlite_style(statement[0]), statement[1])
        return cursor.fetchall() if cursor.description else cursor.rowcount


@lru_cache(maxsize=1024)
def _in_sqlite_style(sql: str) -> str:
    sql = re.sub(r"::\w+| FOR UPDATE", "", sql)
    numbers = [int(number) for number in re.findall(r"\$(\d+)", sql)]
    # SQLite finds a numbered parameter by a linear search, and a bare one by counting.
    in_order = numbers == list(range(1, len(numbers) + 1))
    return re.sub(r"\$\d+", "?", sql) if in_order else sql.replace("$", "?")
