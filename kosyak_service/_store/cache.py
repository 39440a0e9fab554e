"""The latest that this server knows of each table, and who is to hear when that changes.

Losing a table from here costs only a load.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field

from kosyak.internal.errors import KosyakError, TryAgain
from kosyak_service._base.signal import Signal
from kosyak_service._observe.faults import as_refusal
from kosyak_service._store.change_feed import ChangeFeed
from kosyak_service._store.loading import Guard, Loader
from kosyak_service._store.store import Store
from kosyak_service._table.table import Table

Watcher = Callable[[Table | KosyakError | None], None]
"""Is called with each new version, with a load's failure, or with None if the table is lost."""

# Finished tables are cached apart, for retries and NextGame, so they crowd out no live ones.
_FINISHED_TABLES = 256
_CHECKED_AT_ONCE = 1000


@dataclass(slots=True)
class _Pin:
    """Keeps a table in memory while it is watched or being loaded, even if the cache is full."""

    table: Table | None
    holders: int = 0
    changes: int = 0
    watchers: dict[Watcher, None] = field(default_factory=dict)
    catching_up: asyncio.Task[None] | None = None
    is_behind: bool = False


class TableCache:
    def __init__(
        self, store: Store, loader: Loader, change_feed: ChangeFeed, live_tables: int
    ) -> None:
        self.loader = loader
        self._most_live = live_tables
        self._live: OrderedDict[str, Table] = OrderedDict()
        self._finished: OrderedDict[str, Table] = OrderedDict()
        self._pins: dict[str, _Pin] = {}
        self.may_be_old = store.shared
        self.learned = Signal[[Table]]()
        """Sends each version that is new to this server."""
        change_feed.changed_elsewhere.listen(self.catch_up)

    def get(self, table_id: str) -> Table | None:
        if pin := self._pins.get(table_id):
            return pin.table
        return self._live.get(table_id) or self._finished.get(table_id)

    def put(self, table: Table) -> None:
        """Caches the table, unless a later version is known."""
        known = self.get(table.id)
        if known is None or known.version < table.version:
            self._set(table.id, table)

    def drop(self, table_id: str) -> None:
        self._evict(table_id)
        if pin := self._pins.get(table_id):
            pin.table, pin.changes = None, pin.changes + 1
            self.catch_up(table_id)

    async def load(self, table_id: str, guard: Guard | None = None) -> Table | None:
        """The table as the store has it now."""
        pin = self._pin(table_id)
        try:
            while True:
                changes = pin.changes
                table = await self.loader.table(table_id, pin.table, guard)
                if pin.changes == changes:
                    # The store's version wins even if it is lower, as after a failover.
                    if table is None or table is not pin.table:
                        self._set(table_id, table)
                    return table
                if table and pin.table:
                    self.put(table)
                    return pin.table
                if table is pin.table:
                    return None
        finally:
            self._unpin(table_id)

    def watch(self, table_id: str, watcher: Watcher) -> None:
        self._pin(table_id).watchers[watcher] = None

    def unwatch(self, table_id: str, watcher: Watcher) -> None:
        del self._pins[table_id].watchers[watcher]
        self._unpin(table_id)

    def watched(self) -> list[Table]:
        return [pin.table for pin in self._pins.values() if pin.table and pin.watchers]

    def wake_watchers(self, table_id: str) -> None:
        """For a change that makes no new version, such as a deadline that has moved."""
        if (pin := self._pins.get(table_id)) and pin.table:
            for watcher in pin.watchers:
                watcher(pin.table)

    def catch_up(self, table_id: str | None) -> None:
        """Brings the watchers of this table, or of all, up to date with the store."""
        for watched in self._pins if table_id is None else [table_id]:
            if (pin := self._pins.get(watched)) and pin.watchers:
                pin.is_behind = True
                if not pin.catching_up:
                    work = self._catch_up(watched, pin)
                    pin.catching_up = asyncio.create_task(work, context=Context())

    async def check_watched(self) -> None:
        """Finds changes whose notification was lost, as when a replica died after its commit."""
        watched = [table.id for table in self.watched()]
        for start in range(0, len(watched), _CHECKED_AT_ONCE):
            table_ids, stored = watched[start : start + _CHECKED_AT_ONCE], {}
            # If the store is down, the loads fail too, which sends the streams to another replica.
            with suppress(TryAgain):
                stored = await self.loader.versions(table_ids)
            for table in filter(None, map(self.get, table_ids)):
                if stored.get(table.id) != (table.version, table.stamp):
                    self.catch_up(table.id)

    async def _catch_up(self, table_id: str, pin: _Pin) -> None:
        try:
            while pin.is_behind and pin.watchers:
                pin.is_behind = False
                await self.load(table_id)
        except Exception as error:
            refusal = as_refusal(error, table_id=table_id)
            for watcher in pin.watchers:
                watcher(refusal)
        finally:
            pin.catching_up = None

    def _set(self, table_id: str, table: Table | None) -> None:
        self._evict(table_id)
        if table:
            is_live = table.is_live
            recent = self._live if is_live else self._finished
            recent[table_id] = table
            if len(recent) > (self._most_live if is_live else _FINISHED_TABLES):
                recent.popitem(last=False)
        if pin := self._pins.get(table_id):
            pin.table, pin.changes = table, pin.changes + 1
            for watcher in pin.watchers:
                watcher(table)
        if table:
            self.learned.send(table)

    def _evict(self, table_id: str) -> None:
        if self._live.pop(table_id, None) is None:
            self._finished.pop(table_id, None)

    def _pin(self, table_id: str) -> _Pin:
        if (pin := self._pins.get(table_id)) is None:
            pin = self._pins[table_id] = _Pin(self.get(table_id))
        pin.holders += 1
        return pin

    def _unpin(self, table_id: str) -> None:
        pin = self._pins[table_id]
        pin.holders -= 1
        if not pin.holders:
            del self._pins[table_id]
