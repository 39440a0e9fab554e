"""The connection on which a replica hears of the others' commits, and tells of its own."""

import asyncio
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import psycopg

from kosyak_service._observe.logs import logger
from kosyak_service._store.database import Hear, Statement, Unavailable
from kosyak_service._store.postgres.connection import (
    FAILURES,
    TIMEOUT,
    Connection,
    describe,
)

SECONDS_TO_HEAR = 5.0
# A notification holds 8,000 bytes.
_TOPICS_A_NOTIFICATION = 150
_MOST_TOPICS_WAITING = 100_000
_NOTIFY = "SELECT pg_notify($1, $2)"
# No timeout of PostgreSQL's ends a client that freezes in mid-statement, with its locks held.
_CUT_OFF_FROZEN_REPLICAS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
        AND application_name IN ('kosyak', 'kosyak-listener') AND wait_event_type = 'Client'
        AND xact_start IS NOT NULL AND state_change < now() - interval '5 seconds'"""


class HearsNothing(Unavailable):
    """A notification that was sent through --store does not reach the listener."""


class Listener:
    def __init__(
        self, options: dict[str, Any], ask_the_store: Callable[[Statement], Awaitable[Any]]
    ) -> None:
        self._options, self._ask_the_store = options, ask_the_store
        self._replica = secrets.token_hex(4)
        self._topics: deque[str] = deque()
        self._has_topics = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._watch = _CUT_OFF_FROZEN_REPLICAS
        self._failure = ""

    @property
    def is_connected(self) -> bool:
        return not self._failure

    async def open(self, hear: Hear, store: int) -> None:
        """`store` is a number that tells this store from others in its database."""
        self._hear, self._channel = hear, f"kosyak_{store}"
        self._task = asyncio.create_task(self._listen(await self._join()))

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        with suppress(Unavailable):
            while self._topics:
                await self._ask_the_store(self._next_notification())

    def announce(self, topics: Sequence[str]) -> None:
        # Not in the transaction: commits that notify take one lock for the whole database server.
        if len(self._topics) < _MOST_TOPICS_WAITING:
            self._topics += topics
        self._has_topics.set()

    async def _join(self) -> Connection:
        connection = await Connection.open(self._options, "kosyak-listener")
        try:
            await self._check_that_it_hears(connection)
            connection.on_notice = self._notified
            async with asyncio.timeout(TIMEOUT):
                await connection.keep_session()
                await connection.run(
                    (f'LISTEN "{self._channel}"', ()),
                    # A role that the login takes on may not see or end the login's connections.
                    ("SET ROLE NONE", ()),
                )
        except BaseException:
            connection.close()
            raise
        return connection

    async def _check_that_it_hears(self, connection: Connection) -> None:
        """This comes before any SET, which a pooler would hand on to its other users."""
        channel, heard = f"kosyak_check_{secrets.token_hex(8)}", asyncio.Event()
        # A pooler may pass on the notification of another server that is starting.
        connection.on_notice = lambda payload: heard.set() if payload == channel else None
        async with asyncio.timeout(TIMEOUT):
            await connection.run((f"LISTEN {channel}", ()))
        await self._ask_the_store((_NOTIFY, (channel, channel)))
        try:
            async with asyncio.timeout(SECONDS_TO_HEAR):
                await heard.wait()
        except TimeoutError:
            raise HearsNothing("no notification arrives") from None

    def _notified(self, payload: str) -> None:
        sender, *topics = payload.split(" ")
        if sender != self._replica:
            self._hear(topics)

    async def _listen(self, connection: Connection) -> None:
        try:
            while True:
                try:
                    if self._failure:
                        connection = await self._join()
                        logger.info("listening to the database again")
                        self._failure = ""
                        self._hear(None)
                    await self._keep_watch(connection)
                except (*FAILURES, Unavailable) as error:
                    if (cause := describe(error)) != self._failure:
                        self._failure = cause
                        logger.warning("cannot hear the other replicas", cause=cause)
                connection.close()
                await asyncio.sleep(0.5)
        finally:
            connection.close()

    async def _keep_watch(self, connection: Connection) -> None:
        loop = asyncio.get_running_loop()
        while True:
            async with asyncio.timeout(TIMEOUT):
                await self._cut_off_frozen_replicas(connection)
            next_look = loop.time() + 1
            while loop.time() < next_look:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(next_look):
                        await self._has_topics.wait()
                await self._notify(connection)

    async def _cut_off_frozen_replicas(self, connection: Connection) -> None:
        """The query also shows whether this connection is still alive."""
        try:
            if await connection.run((self._watch, ())) != [[]]:
                logger.warning("cut off a replica that froze in a transaction")
        except psycopg.errors.InsufficientPrivilege as error:
            logger.warning("cannot cut off a replica that freezes", cause=describe(error))
            self._watch = "SELECT WHERE false"

    async def _notify(self, connection: Connection) -> None:
        self._has_topics.clear()
        notifications = []
        while self._topics:
            notifications.append(self._next_notification())
        if notifications:
            async with asyncio.timeout(TIMEOUT):
                await connection.run(*notifications)

    def _next_notification(self) -> Statement:
        count = min(len(self._topics), _TOPICS_A_NOTIFICATION)
        topics = [self._topics.popleft() for _ in range(count)]
        return _NOTIFY, (self._channel, " ".join([self._replica, *topics]))
