"""Sends new views for what changes with no commit: deadlines after an outage, and presence."""

import asyncio

from kosyak_service._store.cache import TableCache
from kosyak_service._store.heartbeat import Heartbeat

# Waking every stream at once would hold up moves.
_TABLES_AT_ONCE = 50


class Refresher:
    def __init__(self, cache: TableCache, heartbeat: Heartbeat) -> None:
        self._cache, self._heartbeat = cache, heartbeat
        self._downtime, self._servers = heartbeat.downtime, heartbeat.servers

    async def refresh(self) -> None:
        have_deadlines_moved = self._downtime != self._heartbeat.downtime
        came_or_went = self._servers ^ self._heartbeat.servers
        if not (have_deadlines_moved or came_or_went):
            return
        self._downtime, self._servers = self._heartbeat.downtime, self._heartbeat.servers
        touched = [
            table.id
            for table in self._cache.watched()
            if (have_deadlines_moved and table.clock.deadline is not None)
            or any(server in came_or_went for _, server in table.connections)
        ]
        for count, table_id in enumerate(touched, 1):
            self._cache.wake_watchers(table_id)
            if count % _TABLES_AT_ONCE == 0:
                await asyncio.sleep(0.02)
