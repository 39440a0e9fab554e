"""PostgreSQL, shared by any number of replicas."""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import asyncpg

from kosyak_service._logs import logger
from kosyak_service._store import schema
from kosyak_service._store.database import ForEach, Hear, Row, Script, Statement, Unavailable
from kosyak_service._store.postgres_url import target_of

T = TypeVar("T")
Connection: TypeAlias = "asyncpg.Connection[Any]"

_CHANNEL = "kosyak"
_STARTUP_LOCK = int.from_bytes(b"kosyak/s")
_PRESENCE_LOCK = int.from_bytes(b"kosyak/p")
_TIMEOUT = 5.0
# A notification holds 8,000 bytes.
_TOPICS_A_NOTIFICATION = 150
_MOST_TOPICS_WAITING = 100_000
# Set once connected, since poolers refuse them at start-up. A statement gives up before we do, or
# it would go on waiting for its lock, with a connection, after we had left.
_SESSION_SETTINGS = """
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '4s'; SET idle_in_transaction_session_timeout = '5s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3
"""
# No timeout of PostgreSQL's ends a client that freezes in mid-statement, with its locks held.
_EVICT_FROZEN_REPLICAS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
        AND application_name IN ('kosyak', 'kosyak-listener') AND wait_event_type = 'Client'
        AND xact_start IS NOT NULL AND state_change < now() - interval '5 seconds'
"""
# Those of the first format, in the order in which most statements take them.
_LOCK_TABLES = """LOCK TABLE kosyak_schema, kosyak_tables, kosyak_tags, kosyak_results,
    kosyak_games, kosyak_events, kosyak_service"""
_FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
# These come of what was written, so trying again cannot help.
_OUR_FAULTS = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError)
_FENCED = "the store's format has changed: if a newer Kosyak migrated it, stop this replica"


class Postgres:
    shared = True
    hex_of_events = "string_agg(encode(events, 'hex'), '')"
    lock_checks: Sequence[Statement] = [(f"{_LOCK_TABLES} IN ROW EXCLUSIVE MODE", ())]

    def __init__(self, url: str) -> None:
        self._target = target_of(url)
        self._replica = secrets.token_hex(4)
        self._idle: list[Connection] = []
        # With the listener's, these are a replica's six connections.
        self._writer = asyncio.Semaphore(1)
        self._readers = {True: asyncio.Semaphore(1), False: asyncio.Semaphore(3)}
        self._listener: asyncio.Task[None] | None = None
        self._topics: deque[str] = deque()
        self._has_topics = asyncio.Event()
        self._is_fenced = False

    async def open(self, hear: Hear) -> bool:
        try:
            connection, is_alone = await self._join(hear)
            self._listener = asyncio.create_task(self._listen(connection, hear))
            await self._use(self._writer, self._migrate, seconds=None)
        except (*_FAILURES, Unavailable, ValueError) as error:
            raise self._target.explain(error, _describe(error)) from None
        return is_alone

    async def recover(self) -> None:
        version = await self._use(self._writer, _format_of)
        self._is_fenced = version > len(schema.MIGRATIONS)
        if version < len(schema.MIGRATIONS):
            # A failover went back to before the migration.
            await self._use(self._writer, self._migrate, seconds=None)

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        if self._topics:
            with suppress(Unavailable):
                await self._use(self._writer, self._notify)
        self._drop_idle()

    async def read(self, statement: Statement, *, urgent: bool) -> Sequence[Row]:
        if self._is_fenced:
            raise Unavailable(_FENCED)
        sql, values = statement
        return await self._use(self._readers[urgent], lambda c: c.fetch(sql, *values))

    async def commit(self, script: Script[T]) -> T:
        async def transaction(connection: Connection) -> T:
            # A migration locks this table first, so it comes wholly before or after us.
            fence = f"SELECT FROM kosyak_schema WHERE version = {len(schema.MIGRATIONS)}"
            if await connection.execute(f"BEGIN; {fence}") != "SELECT 1":
                self._is_fenced = True
                raise Unavailable(_FENCED)
            result = await _run(connection, script)
            await connection.execute("COMMIT")
            return result

        return await self._use(self._writer, transaction)

    def announce(self, topics: Sequence[str]) -> None:
        # Not in the transaction: commits that notify take one lock for the whole database server.
        if len(self._topics) < _MOST_TOPICS_WAITING:
            self._topics += topics
        self._has_topics.set()

    async def scrub(self) -> bool:
        """Left to autovacuum."""
        return True

    async def _use(
        self,
        permits: asyncio.Semaphore,
        work: Callable[[Connection], Awaitable[T]],
        seconds: float | None = _TIMEOUT,
    ) -> T:
        try:
            async with asyncio.timeout(_TIMEOUT):
                await permits.acquire()
        except TimeoutError as error:
            raise Unavailable(_describe(error)) from None

        def release(task: asyncio.Task[T]) -> None:
            permits.release()
            if not task.cancelled():
                task.exception()

        # A caller who leaves does not free the connection: the database is still at its work.
        task = asyncio.create_task(self._on_a_connection(work, seconds))
        task.add_done_callback(release)
        return await asyncio.shield(task)

    async def _on_a_connection(
        self, work: Callable[[Connection], Awaitable[T]], seconds: float | None
    ) -> T:
        # Not asyncpg's pool: that waits for a dead database when it takes a connection back.
        connection = None
        try:
            async with asyncio.timeout(seconds):
                while self._idle and self._idle[-1].is_closed():
                    self._idle.pop()
                connection = self._idle.pop() if self._idle else await self._connect("kosyak")
                result = await work(connection)
                self._idle.append(connection)
                return result
        except BaseException as error:
            if connection:
                await _abandon(connection)
            if isinstance(error, _OUR_FAULTS) or not isinstance(error, _FAILURES):
                raise
            self._drop_idle()
            raise Unavailable(_describe(error)) from None

    def _drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().terminate()

    async def _connect(self, name: str) -> Connection:
        connection: Connection = await asyncpg.connect(
            self._target.url,
            timeout=self._target.connect_timeout or _TIMEOUT,
            statement_cache_size=1024,
            server_settings={"application_name": name},
        )
        try:
            await connection.execute(_SESSION_SETTINGS, timeout=_TIMEOUT)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _migrate(self, connection: Connection) -> None:
        while True:
            try:
                return await self._try_to_migrate(connection)
            except asyncpg.DeadlockDetectedError:
                # With a listing on a replica that is still running.
                await connection.execute("ROLLBACK")

    async def _try_to_migrate(self, connection: Connection) -> None:
        await connection.execute("BEGIN; SET LOCAL statement_timeout = 0")
        await connection.execute(
            f"""SELECT pg_advisory_xact_lock({_STARTUP_LOCK}); SET LOCAL lock_timeout = '15s';
                CREATE TABLE IF NOT EXISTS kosyak_schema AS SELECT 0 AS version"""
        )
        schema.refuse_if_newer(version := await _format_of(connection))
        if version < len(schema.MIGRATIONS):
            if version:
                await connection.execute(_LOCK_TABLES)
            if version < 2:
                # Logical replication refuses to update a table that has none.
                await connection.execute(
                    """ALTER TABLE kosyak_schema DROP CONSTRAINT IF EXISTS kosyak_schema_pkey,
                       ADD PRIMARY KEY (version)"""
                )
            await _run(connection, schema.migration_from(version))
            await connection.execute(f"UPDATE kosyak_schema SET version = {len(schema.MIGRATIONS)}")
        await connection.execute("COMMIT")

    async def _join(self, hear: Hear) -> tuple[Connection, bool]:
        """Gives the listener's connection, and tells whether no other server has one."""

        def notified(_connection: object, _pid: int, _channel: str, payload: object) -> None:
            sender, *topics = str(payload).split(" ")
            if sender != self._replica:
                hear(topics)

        connection = await self._connect("kosyak-listener")
        try:
            async with asyncio.timeout(_TIMEOUT):
                # Every running server shares this lock, so whoever can have it alone is the first.
                sql = f"SELECT pg_try_advisory_xact_lock({_PRESENCE_LOCK})"
                is_alone = await connection.fetchval(sql)
                await connection.execute(f"SELECT pg_advisory_lock_shared({_PRESENCE_LOCK})")
                await connection.add_listener(_CHANNEL, notified)
        except BaseException:
            connection.terminate()
            raise
        return connection, is_alone

    async def _listen(self, connection: Connection, hear: Hear) -> None:
        try:
            while True:
                with suppress(*_FAILURES):
                    if connection.is_closed():
                        connection, _ = await self._join(hear)
                        logger.info("listening to the database again")
                        hear(None)
                    await self._keep_watch(connection)
                connection.terminate()
                await asyncio.sleep(0.5)
        finally:
            connection.terminate()

    async def _keep_watch(self, connection: Connection) -> None:
        loop = asyncio.get_running_loop()
        while True:
            if await connection.fetch(_EVICT_FROZEN_REPLICAS, timeout=_TIMEOUT):
                logger.warning("cut off a replica that froze in a transaction")
            next_look = loop.time() + 1
            while loop.time() < next_look:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(next_look):
                        await self._has_topics.wait()
                await self._notify(connection)

    async def _notify(self, connection: Connection) -> None:
        self._has_topics.clear()
        while self._topics:
            count = min(len(self._topics), _TOPICS_A_NOTIFICATION)
            # Topics are letters, digits and colons, so they are safe in a literal.
            payload = " ".join([self._replica, *(self._topics.popleft() for _ in range(count))])
            try:
                await connection.execute(f"NOTIFY {_CHANNEL}, '{payload}'", timeout=_TIMEOUT)
            except BaseException:
                # The rest would vouch for tables whose notice is lost.
                self._topics.clear()
                raise


async def _format_of(connection: Connection) -> int:
    return int(await connection.fetchval("SELECT version FROM kosyak_schema"))


async def _run(connection: Connection, script: Script[T]) -> T:
    outcome: object = None
    while True:
        try:
            sql, values = statement = script.send(outcome)
        except StopIteration as end:
            result: T = end.value
            return result
        if type(statement) is ForEach:
            await connection.executemany(sql, values)
        elif sql.lstrip().startswith("SELECT"):
            outcome = await connection.fetch(sql, *values)
        else:
            count = (await connection.execute(sql, *values)).rpartition(" ")[2]
            outcome = int(count) if count.isdigit() else 0


async def _abandon(connection: Connection) -> None:
    """Gives the database a moment to cancel the statement, so that its process ends with it."""
    try:
        with suppress(*_FAILURES):
            await asyncio.wait_for(connection.close(), 0.5)
    finally:
        connection.terminate()


def _describe(error: BaseException) -> str:
    return str(error).partition("\n")[0] or f"no answer within {_TIMEOUT:g} s"
