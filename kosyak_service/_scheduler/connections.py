"""Records in each table which of its seats are connected here, for the other replicas to see."""

import asyncio
from functools import partial

from kosyak.internal.errors import TryAgain
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.tables import Tables
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._store.cache import TableCache
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table


class Connections:
    """Every commit stores the connections, so this writes only if no other change has."""

    def __init__(self, tables: Tables, cache: TableCache, presence: Presence, tasks: Tasks) -> None:
        self._tables, self._cache, self._presence = tables, cache, presence
        self._tasks, self._slots = tasks, asyncio.Semaphore(64)
        self._failed: set[str] = set()
        presence.changed.listen(self._queue)
        cache.learned.listen(self._check)

    async def retry(self) -> None:
        while self._failed:
            self._queue(self._failed.pop())

    def _check(self, table: Table) -> None:
        """Our connections can be dropped by a failover, or by a replica that does not know us."""
        if table.log and not self._presence.is_recorded(table):
            self._queue(table.id)

    def _queue(self, table_id: str) -> None:
        self._tasks.once(table_id, "connections", partial(self._record, table_id))

    async def _record(self, table_id: str) -> None:
        def decide(table: Table, _log: GameLog, _now: int) -> Table:
            return table if self._presence.is_recorded(table) else table.with_clock(table.clock)

        try:
            async with self._slots:
                while table := self._cache.get(table_id) or await self._cache.load(table_id):
                    if not table.log or self._presence.is_recorded(table):
                        break
                    await self._tables.change(table.game_id, decide)
        except TryAgain:
            self._failed.add(table_id)
