"""PostgreSQL, shared by any number of replicas."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import asyncpg

from kosyak_service._logs import logger
from kosyak_service._settings import StartupError
from kosyak_service._store import schema
from kosyak_service._store.database import (
    CLAIM,
    RESULTS_TOPIC,
    Row,
    Statement,
    Unavailable,
    Write,
    with_rows,
)

T = TypeVar("T")

_CHANNEL = "kosyak"
_STARTUP_LOCK = int.from_bytes(b"kosyak/s")
_PRESENCE_LOCK = int.from_bytes(b"kosyak/p")
_READERS = 4
_TIMEOUT = 5.0
# Set once connected, since poolers refuse them at start-up. The timeouts free the locks of a
# replica that freezes or is cut off.
_SESSION_SETTINGS = """
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '5s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3
"""
_FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
# These come of what was written, so trying again cannot help.
_OUR_FAULTS = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError)


class Postgres:
    shared = True
    hex_of_events = "string_agg(encode(events, 'hex'), '')"

    def __init__(self, url: str) -> None:
        self._url = url
        self._replica = secrets.token_hex(4)
        self._idle: list[asyncpg.Connection[Any]] = []
        self._readers = asyncio.Semaphore(_READERS)
        self._listener: asyncio.Task[None] | None = None

    async def open(self, now: int, hear: Callable[[Sequence[str] | None], None]) -> None:
        self._hear = hear
        try:
            # The event loop would wrap such a port round, and connect to another.
            hosts = urlsplit(self._url).netloc.rpartition("@")[2]
            if any(int(port) > 65535 for port in re.findall(r":(\d+)(?:,|$)", hosts)):
                raise ValueError
            connection = await self._connect("kosyak-listener")
            try:
                await self._start(connection, now)
            except BaseException:
                connection.terminate()
                raise
        except ValueError:
            # Its own message may quote a part of the password.
            raise StartupError("--store is not a valid postgresql:// URL") from None
        except _FAILURES as error:
            raise StartupError(f"cannot open the PostgreSQL store: {_describe(error)}") from None
        self._listener = asyncio.create_task(self._listen(connection))

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        self._drop_idle()

    async def run(self, statement: Statement) -> Sequence[Row]:
        sql, values = statement
        async with self._readers:
            return await self._use(lambda connection: connection.fetch(sql, *values))

    async def commit(self, heads: Sequence[Row], write: Write, ends_games: bool) -> Collection[str]:
        async def transaction(connection: "asyncpg.Connection[Any]") -> set[str]:
            await connection.execute("BEGIN")
            claim, values = with_rows(CLAIM + "RETURNING id", heads)
            winners = {row[0] for row in await connection.fetch(claim, *values)}
            for sql, values in write(winners):
                await connection.execute(sql, *values)
            # Ids are hex digits, so they are safe in a literal.
            topics = " ".join([self._replica, *winners, *[RESULTS_TOPIC] * ends_games])
            await connection.execute(f"NOTIFY {_CHANNEL}, '{topics}'; COMMIT")
            return winners

        return await self._use(transaction)

    async def scrub(self) -> None:
        """Left to autovacuum."""

    async def _use(self, work: Callable[["asyncpg.Connection[Any]"], Awaitable[T]]) -> T:
        # Not asyncpg's pool: that waits for a dead database when it takes a connection back.
        connection = None
        try:
            async with asyncio.timeout(_TIMEOUT):
                while self._idle and self._idle[-1].is_closed():
                    self._idle.pop()
                connection = self._idle.pop() if self._idle else await self._connect("kosyak")
                result = await work(connection)
                self._idle.append(connection)
                return result
        except BaseException as error:
            if connection:
                connection.terminate()
            if isinstance(error, _OUR_FAULTS) or not isinstance(error, _FAILURES):
                raise
            self._drop_idle()
            raise Unavailable(_describe(error)) from None

    def _drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().terminate()

    async def _connect(self, name: str) -> "asyncpg.Connection[Any]":
        connection: asyncpg.Connection[Any] = await asyncpg.connect(
            self._url,
            timeout=_TIMEOUT,
            statement_cache_size=1024,
            server_settings={"application_name": name},
        )
        try:
            await connection.execute(_SESSION_SETTINGS, timeout=_TIMEOUT)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _start(self, connection: "asyncpg.Connection[Any]", now: int) -> None:
        async with connection.transaction():
            await connection.execute(
                f"""SELECT pg_advisory_xact_lock({_STARTUP_LOCK});
                    CREATE TABLE IF NOT EXISTS kosyak_schema AS SELECT 0 AS version"""
            )
            version = await connection.fetchval("SELECT version FROM kosyak_schema")
            if migrations := schema.pending_migrations(version):
                latest = len(schema.MIGRATIONS)
                await connection.execute(f"{migrations} UPDATE kosyak_schema SET version={latest}")
            # Every running server shares this lock, so whoever can have it alone is the first.
            if await connection.fetchval(f"SELECT pg_try_advisory_xact_lock({_PRESENCE_LOCK})"):
                await connection.execute("UPDATE kosyak_service SET up_since = $1", now)
            await self._join(connection)

    async def _join(self, connection: "asyncpg.Connection[Any]") -> None:
        await connection.execute(f"SELECT pg_advisory_lock_shared({_PRESENCE_LOCK})")
        await connection.add_listener(_CHANNEL, self._notified)

    def _notified(self, _connection: object, _pid: int, _channel: str, payload: object) -> None:
        sender, *topics = str(payload).split(" ")
        if sender != self._replica:
            self._hear(topics)

    async def _listen(self, connection: "asyncpg.Connection[Any]") -> None:
        try:
            while True:
                with suppress(*_FAILURES):
                    if connection.is_closed():
                        connection = await self._connect("kosyak-listener")
                        await asyncio.wait_for(self._join(connection), _TIMEOUT)
                        logger.info("listening to the database again")
                        self._hear(None)
                    while True:
                        await asyncio.sleep(1)
                        await connection.execute("SELECT 1", timeout=_TIMEOUT)
                connection.terminate()
                await asyncio.sleep(0.5)
        finally:
            connection.terminate()


def _describe(error: BaseException) -> str:
    return str(error).partition("\n")[0] or f"no answer within {_TIMEOUT:g} s"
