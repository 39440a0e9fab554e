"""Renews the proof on which this server's clocks run, and tells streams when they have moved."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from time import thread_time

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._observe.logs import logger
from kosyak_service._queues.batcher import Batcher
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._store.cache import TableCache
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.store import Store

Door = Callable[[], Awaitable[None]]
"""Returns once every move that had reached the server has been taken in."""

# Moves can pile up at the door only while the event loop works. This is its CPU time in a second.
_BUSY_SECONDS = 0.05
# In a second. Seats attach in waves after a restart, so a moment with no queue proves nothing.
_BEHIND_SECONDS = 0.15
# Waking every stream at once would itself be a pause.
_TABLES_TOLD_AT_ONCE = 50


class Timekeeper:
    def __init__(
        self, store: Store, heartbeat: Heartbeat, clocks: Clocks, cache: TableCache, clock: Clock
    ) -> None:
        self._store, self._heartbeat, self._clocks = store, heartbeat, clocks
        self._cache, self._clock = cache, clock
        self._barriers = Batcher(self._catch_up, TryAgain)
        self._worked, self._paused_until = thread_time(), clocks.paused_until
        self._behind, self._waiting_since = 0.0, 0
        self._told: tuple[dict[int, int], frozenset[int]] = {}, frozenset()

    def start(self, tasks: Tasks, door: Door) -> None:
        self._door = door
        self._clocks.note_clear()
        for work in (self._beat, self._walk, self._tell):
            tasks.keep_up(work)

    async def catch_up(self) -> None:
        """Returns once the moves that came before now are in, and the clocks are up to date."""
        await self._barriers.ask(None)

    async def _catch_up(self, asks: Sequence[None]) -> Sequence[None]:
        await self._door()
        await self._heartbeat.beat()
        return asks

    async def _beat(self) -> None:
        await self._heartbeat.beat()
        if self._store.needs_scrub:
            await self._store.scrub()

    async def _walk(self) -> None:
        """Goes the way that a move goes."""
        worked, self._worked = self._worked, thread_time()
        began = self._clock.ticks()
        if self._worked - worked > _BUSY_SECONDS:
            await self._door()
        behind, self._behind = self._behind, self._cache.loader.seconds_behind()
        if self._behind - behind > _BEHIND_SECONDS:
            self._waiting_since = self._waiting_since or began
            return
        self._clocks.note_clear()
        began, self._waiting_since = self._waiting_since or began, 0
        if (waited := self._clock.ticks() - began) > SECOND:
            logger.warning("clocks stood while moves waited", seconds=round(waited / SECOND, 1))

    async def _tell(self) -> None:
        clocks = self._clocks
        shifts, told_shifts, told_servers = clocks.shifts(), *self._told
        paused_until, self._paused_until = self._paused_until, clocks.paused_until
        # Not during a pause, when every deadline is still moving.
        if (shifts, clocks.servers) == self._told or paused_until != clocks.paused_until:
            return
        self._told = shifts, clocks.servers
        moved = {lane for lane, shift in shifts.items() if shift != told_shifts.get(lane, 0)}
        came_or_went = told_servers ^ clocks.servers
        touched = [
            table.id
            for table in self._cache.watched()
            if (table.timing.deadline is not None and table.timing.lane in moved)
            or any(server in came_or_went for _, server in table.connections)
        ]
        for count, table_id in enumerate(touched, 1):
            self._cache.retell(table_id)
            if count % _TABLES_TOLD_AT_ONCE == 0:
                await asyncio.sleep(0.02)
