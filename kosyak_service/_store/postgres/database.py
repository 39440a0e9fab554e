"""PostgreSQL, shared by any number of replicas.

Only the listener keeps anything in its session, so all else can go through a pooler.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import psycopg

from kosyak_service._base.settings import StartupError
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
from kosyak_service._store.postgres.connection import (
    FAILURES,
    TIMEOUT,
    Connection,
    describe,
    options_in,
)
from kosyak_service._store.postgres.listener import HearsNothing, Listener

T = TypeVar("T")
_Step = Statement | ForEach | Together

_STARTUP_LOCK = int.from_bytes(b"kosyak/s")
_BEGIN, _COMMIT = ("BEGIN ISOLATION LEVEL READ COMMITTED", ()), ("COMMIT", ())
# A plan is kept for long. One that scans a table while it is small would go on doing so while a
# backup makes it grow. Forbidding that raises the estimated costs, which would set off the JIT.
_CONFIGURE = """SELECT set_config('statement_timeout', $1, true),
    set_config('lock_timeout', $2, true),
    set_config('idle_in_transaction_session_timeout', '5s', true),
    set_config('enable_seqscan', $3, true), set_config('jit', 'off', true)"""
# A statement gives up before we do, or it would go on waiting for its lock after we had left.
_USUAL_SETTINGS = _CONFIGURE, ("4s", "0", "off")
_MIGRATION_SETTINGS = _CONFIGURE, ("0", "15s", "on")
# Its error stops the statements that were sent along with it. A migration locks kosyak_schema
# first, so it comes wholly before a transaction or wholly after it.
_FENCE = """DO $$ BEGIN IF (SELECT version FROM kosyak_schema) IS DISTINCT FROM {} THEN
    RAISE assert_failure USING MESSAGE = 'the store has another format'; END IF; END $$"""
_FENCED = "the store's format has changed: if a newer Kosyak migrated it, stop this replica"
_FORMAT = "SELECT version FROM kosyak_schema", ()
_IDENTIFY = """SELECT hashtext(coalesce(current_schema(), '')),
        bool_or(schemaname = 'public') AND NOT bool_or(schemaname = current_schema())
    FROM pg_tables WHERE tablename = 'kosyak_schema'"""
# The tables that every format has, in the order in which most statements lock them.
_LOCK_TABLES = """LOCK TABLE kosyak_schema, kosyak_tables, kosyak_tags, kosyak_results,
    kosyak_games, kosyak_events, kosyak_service"""
_LATER_TABLES = "kosyak_access, kosyak_writers, kosyak_epochs, kosyak_uptime, kosyak_revocations"
# ANALYZE copies samples of a column to pg_statistic, where they would outlive an erasure.
_ERASABLE_COLUMNS = [
    ("kosyak_games", "setup"),
    ("kosyak_games", "facts"),
    ("kosyak_events", "events"),
    ("kosyak_tags", "tag"),
    ("kosyak_tables", "waiting_for"),
    ("kosyak_tables", "tail"),
]
# These errors are caused by what we wrote, so trying again cannot help.
_OUR_FAULTS = (psycopg.DataError, psycopg.IntegrityError)


class Postgres:
    shared = True
    hex_of_events = "string_agg(encode(events, 'hex'), '')"
    lock_checks: Sequence[Statement] = [
        (f"{_LOCK_TABLES}, {_LATER_TABLES} IN ROW EXCLUSIVE MODE", ())
    ]

    def __init__(self, url: str, direct_url: str | None = None) -> None:
        self._options, self._is_pooled = options_in(url, "--store"), bool(direct_url)
        direct = options_in(direct_url, "--store-direct") if direct_url else self._options
        self._listener = Listener(direct, partial(self._ask, urgent=False))
        self._slots: list[_Slot] = []
        # With the listener's, these are a replica's six connections.
        self._writer, self._readers = self._pool(1), {True: self._pool(1), False: self._pool(3)}
        self._is_fenced = self._has_own_sessions = False

    @property
    def hears_the_others(self) -> bool:
        return self._listener.is_connected

    async def open(self, hear: Hear) -> None:
        flag = "--store"
        try:
            store = await self._use(self._readers[False], self._identify, None)
            flag = "--store-direct" if self._is_pooled else flag
            await self._listener.open(hear, store)
            flag, self._has_own_sessions = "--store", not self._is_pooled
            self._close_idle()
            await self._use(self._writer, _migrate, None)
            # Connecting can take longer than a read may wait, as past a silent first host.
            await self._use(self._readers[True], self._identify, None)
        except HearsNothing:
            raise StartupError(
                "--store-direct gets no notifications from --store: "
                "it must lead to the same database, and not through a pooler in transaction mode"
                if self._is_pooled
                else "--store gets no notifications, so it leads through a pooler in transaction "
                "mode, such as PgBouncer: also give --store-direct, the database's own URL"
            ) from None
        except (*FAILURES, Unavailable) as error:
            cause = describe(error)
            raise StartupError(f"cannot open the PostgreSQL store ({flag}): {cause}") from None

    async def recover(self) -> None:
        *_, [(version,)] = await self._use(self._writer, lambda c: c.run(_USUAL_SETTINGS, _FORMAT))
        self._is_fenced = version > len(schema.MIGRATIONS)
        if version < len(schema.MIGRATIONS):
            # A failover went back to before the migration.
            await self._use(self._writer, _migrate, None)

    async def close(self) -> None:
        await self._listener.close()
        for slot in self._slots:
            slot.empty()

    async def read(self, statement: Statement, *, urgent: bool) -> Sequence[Row]:
        if self._is_fenced:
            raise Unavailable(_FENCED)
        return await self._ask(statement, urgent=urgent)

    async def commit(self, script: Script[T]) -> T:
        async def transaction(connection: Connection) -> T:
            fence = _FENCE.format(len(schema.MIGRATIONS)), ()
            try:
                return await _finish(connection, script, first=[_BEGIN, _USUAL_SETTINGS, fence])
            except psycopg.errors.AssertFailure:
                self._is_fenced = True
                raise Unavailable(_FENCED) from None

        return await self._use(self._writer, transaction)

    def announce(self, topics: Sequence[str]) -> None:
        self._listener.announce(topics)

    async def _identify(self, connection: Connection) -> int:
        """Gives a number that tells the store from those in the database's other schemas."""
        async with asyncio.timeout(TIMEOUT):
            [[(store, is_beside_another)]] = await connection.run((_IDENTIFY, ()))
        if is_beside_another and "PGOPTIONS" in os.environ and "options" not in self._options:
            # Earlier releases ignored that variable, and their games must not seem to be gone.
            raise StartupError(
                "PGOPTIONS would begin an empty store beside the one in the schema public: "
                "unset it, or if you mean that, give its value as ?options= in --store"
            )
        return int(store)

    async def _ask(self, statement: Statement, *, urgent: bool) -> Sequence[Row]:
        outcomes = await self._use(
            self._readers[urgent], lambda c: c.run(_USUAL_SETTINGS, statement)
        )
        rows: Sequence[Row] = outcomes[1]
        return rows

    def _pool(self, size: int) -> "asyncio.Queue[_Slot]":
        # Not psycopg's pool: that waits for a dead database when it takes a connection back.
        pool = asyncio.LifoQueue[_Slot]()
        for _ in range(size):
            self._slots.append(slot := _Slot(self._connect))
            pool.put_nowait(slot)
        return pool

    async def _connect(self) -> Connection:
        connection = await Connection.open(self._options, "kosyak")
        try:
            if self._has_own_sessions:
                async with asyncio.timeout(TIMEOUT):
                    await connection.keep_session()
        except BaseException:
            connection.close()
            raise
        return connection

    def _close_idle(self) -> None:
        for slot in self._slots:
            slot.close_if_idle()

    async def _use(
        self,
        pool: "asyncio.Queue[_Slot]",
        work: Callable[[Connection], Awaitable[T]],
        seconds: float | None = TIMEOUT,
    ) -> T:
        try:
            async with asyncio.timeout(TIMEOUT):
                slot = await pool.get()
        except TimeoutError as error:
            raise Unavailable(describe(error)) from None

        def release(task: asyncio.Task[T]) -> None:
            pool.put_nowait(slot)
            if not task.cancelled():
                task.exception()

        # A caller who leaves does not free the connection: the database is still at its work.
        task = asyncio.create_task(self._work_in(slot, work, seconds))
        task.add_done_callback(release)
        return await asyncio.shield(task)

    async def _work_in(
        self, slot: "_Slot", work: Callable[[Connection], Awaitable[T]], seconds: float | None
    ) -> T:
        connection = None
        try:
            async with asyncio.timeout(seconds):
                connection = await slot.take()
                result = await work(connection)
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, _OUR_FAULTS) or not isinstance(error, FAILURES):
                raise
            # The idle connections may lead to a database server that is no longer the primary.
            self._close_idle()
            raise Unavailable(describe(error)) from None
        slot.idle = connection
        return result


class _Slot:
    """Room for one connection."""

    def __init__(self, connect: Callable[[], Coroutine[Any, Any, Connection]]) -> None:
        self.idle: Connection | None = None
        self._connect = connect
        self._connecting: asyncio.Task[None] | None = None

    async def take(self) -> Connection:
        while not self.idle or self.idle.lost:
            if not self._connecting or self._connecting.done():
                self._connecting = asyncio.create_task(self._fill())
                self._connecting.add_done_callback(lambda t: t.cancelled() or t.exception())
            # It goes on when the caller gives up, so that it can get past a silent first host.
            await asyncio.shield(self._connecting)
        connection, self.idle = self.idle, None
        return connection

    def close_if_idle(self) -> None:
        if self.idle:
            self.idle.close()

    def empty(self) -> None:
        self.close_if_idle()
        if self._connecting:
            self._connecting.cancel()

    async def _fill(self) -> None:
        self.idle = await self._connect()


async def _migrate(connection: Connection) -> None:
    def script() -> Script[None]:
        yield "SELECT pg_advisory_xact_lock($1)", (_STARTUP_LOCK,)
        yield "CREATE TABLE IF NOT EXISTS kosyak_schema AS SELECT 0 AS version", ()
        [(version,)] = yield _FORMAT
        schema.refuse_if_newer(version)
        if version < len(schema.MIGRATIONS):
            if version:
                yield _LOCK_TABLES, ()
            if version < 2:
                # Logical replication refuses to update a table that has none.
                yield "ALTER TABLE kosyak_schema DROP CONSTRAINT IF EXISTS kosyak_schema_pkey", ()
                yield "ALTER TABLE kosyak_schema ADD PRIMARY KEY (version)", ()
            yield from schema.migration_from(version)
            for table, column in _ERASABLE_COLUMNS:
                # Giving a column its own type again drops the samples that were taken so far.
                alter = f"ALTER TABLE {table} ALTER {column}"
                yield f"{alter} TYPE BYTEA", ()
                yield f"{alter} SET STATISTICS 0", ()
            yield "UPDATE kosyak_schema SET version = $1", (len(schema.MIGRATIONS),)

    with Progress() as progress:
        while True:
            try:
                first = [_BEGIN, _MIGRATION_SETTINGS]
                return await _finish(connection, progress.counting(script()), first)
            except psycopg.errors.DeadlockDetected:
                # A listing on a replica that is still running can deadlock with the migration.
                await connection.run(("ROLLBACK", ()))


async def _finish(connection: Connection, script: Script[T], first: Sequence[Statement]) -> T:
    """Runs the script and commits. `first` goes along with its first step."""
    outcome, is_committed = None, False
    while True:
        try:
            step = script.send(outcome)
        except StopIteration as end:
            if not is_committed:
                await connection.run(*first, _COMMIT)
            result: T = end.value
            return result
        assert not is_committed
        is_committed = isinstance(step, Together) and step.is_last
        outcomes = await connection.run(*first, *_statements_of(step), *[_COMMIT] * is_committed)
        outcome, first = _outcome_of(step, iter(outcomes[len(first) :])), ()


def _statements_of(step: _Step) -> list[Statement]:
    if isinstance(step, Together):
        return [statement for each in step.statements for statement in _statements_of(each)]
    return [(step.sql, row) for row in step.rows] if isinstance(step, ForEach) else [step]


def _outcome_of(step: _Step, outcomes: Iterator[Any]) -> Any:
    if isinstance(step, Together):
        return [_outcome_of(each, outcomes) for each in step.statements]
    return sum(islice(outcomes, len(step.rows))) if isinstance(step, ForEach) else next(outcomes)
