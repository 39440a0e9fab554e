"""Records in each table which of its seats are connected here, for the other replicas to see."""

from contextlib import suppress
from functools import partial

from kosyak.internal.errors import GameNotFound, InternalError, TryAgain
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.tables import Tables
from kosyak_service._scheduler.tasks import Backlog, Tasks
from kosyak_service._store.cache import TableCache
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table


class Connections:
    """Every commit records them, so this writes only where no other change does."""

    def __init__(self, tables: Tables, cache: TableCache, presence: Presence, tasks: Tasks) -> None:
        self._tables, self._cache, self._presence = tables, cache, presence
        self._backlog = Backlog(tasks, at_once=64)
        self._queued: set[str] = set()
        self._failed: set[str] = set()
        presence.changed.listen(self._queue)
        cache.learned.listen(self._check)

    async def retry(self) -> None:
        while self._failed:
            self._queue(self._failed.pop())

    def _check(self, _older: Table | None, table: Table) -> None:
        """A failover may have lost them, or a replica that had not heard of this one yet."""
        if table.log and not self._presence.is_recorded(table):
            self._queue(table.id)

    def _queue(self, table_id: str) -> None:
        if table_id not in self._queued:
            self._queued.add(table_id)
            self._backlog.add(partial(self._record, table_id))

    async def _record(self, table_id: str) -> None:
        def decide(table: Table, _log: GameLog, _now: int) -> Table:
            return table if self._presence.is_recorded(table) else table.with_timing(table.timing)

        try:
            with suppress(GameNotFound, InternalError):
                while (table := self._cache.get(table_id) or await self._cache.load(table_id)) and (
                    table.log and not self._presence.is_recorded(table)
                ):
                    await self._tables.change(table.game_id, decide)
        except TryAgain:
            self._failed.add(table_id)
        finally:
            self._queued.remove(table_id)
