"""The database, and whether it works."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from kosyak.internal.errors import TryAgain
from kosyak_service._base.settings import StartupError
from kosyak_service._base.signal import Signal
from kosyak_service._observe import metrics
from kosyak_service._observe.logs import logger
from kosyak_service._queues.batcher import Batcher
from kosyak_service._store.database import (
    Database,
    Hear,
    Row,
    Script,
    Statement,
    Together,
    Unavailable,
)

T = TypeVar("T")


def _database_at(location: str, direct_url: str | None = None) -> Database:
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from kosyak_service._store.postgres.database import Postgres
        except ModuleNotFoundError:
            raise StartupError("PostgreSQL needs the postgres extra: kosyak[postgres]") from None
        return Postgres(location, direct_url)
    if direct_url:
        raise StartupError("--store-direct needs a postgresql:// URL in --store too")
    if "://" in location or not location.strip():
        raise StartupError("--store must be a SQLite file's path, postgresql://..., or memory")
    from kosyak_service._store.sqlite.database import Sqlite

    return Sqlite(None if location in ("memory", ":memory:") else location)


class Store:
    """While the database is down or full, its methods raise `TryAgain`."""

    def __init__(self, location: str, direct_url: str | None = None) -> None:
        self._database = database = _database_at(location, direct_url)
        self.shared, self.hex_of_events = database.shared, database.hex_of_events
        self.lock_checks = database.lock_checks
        self.healthy = True
        self.health_changed = Signal[[bool]]()
        self._writing = asyncio.Lock()
        self._shared_reads = WeakValueDictionary[Statement, Batcher[None, Sequence[Row]]]()

    @property
    def hears_the_others(self) -> bool:
        return self._database.hears_the_others

    async def open(self, hear: Hear) -> None:
        await self._database.open(hear)
        metrics.STORE_UP.set(1)

    async def close(self) -> None:
        await self._database.close()

    async def transact(self, script: Script[T]) -> T:
        async with self._writing:
            try:
                return await self._database.commit(script)
            except Unavailable as error:
                raise self._failed(error) from None

    async def run(self, *statements: Statement) -> Sequence[Any]:
        """As one transaction, in one round trip. Returns their outcomes."""

        def script() -> Script[Sequence[Any]]:
            outcomes: Sequence[Any] = yield Together(statements, is_last=True)
            return outcomes

        return await self.transact(script())

    def announce(self, topics: Sequence[str]) -> None:
        self._database.announce(topics)

    async def read(self, sql: str, *values: object, urgent: bool = False) -> Sequence[Row]:
        try:
            return await self._database.read((sql, values), urgent=urgent)
        except Unavailable as error:
            # A slow listing says nothing of the store's health. The next beat will tell.
            raise (self._failed(error) if urgent else _down()) from None

    async def read_together(self, sql: str, *values: object, urgent: bool = False) -> Sequence[Row]:
        """For a read that a crowd may want: all who ask during one read share the next."""

        async def read_for(crowd: Sequence[None]) -> list[Sequence[Row]]:
            return [await self.read(sql, *values, urgent=urgent)] * len(crowd)

        reads = self._shared_reads.setdefault((sql, values), Batcher(read_for, TryAgain))
        return await reads.ask(None)

    async def recover(self) -> None:
        """After a failure, checks the store's format. A write then shows whether it works."""
        async with self._writing:
            try:
                await self._database.recover()
            except Unavailable as error:
                raise self._failed(error) from None

    def note_recovery(self) -> None:
        logger.info("store works again")
        self._set_health(True)

    def _failed(self, error: Unavailable) -> TryAgain:
        if self.healthy:
            logger.error("store failed", cause=str(error))
            self._set_health(False)
        return _down()

    def _set_health(self, healthy: bool) -> None:
        self.healthy = healthy
        metrics.STORE_UP.set(healthy)
        self.health_changed.send(healthy)


def _down() -> TryAgain:
    return TryAgain("the store is down or full: send the same call again shortly")
