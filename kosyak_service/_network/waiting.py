"""A bound on what the server holds while it waits for callers."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from kosyak_service import _metrics
from kosyak_service._logs import logger
from kosyak_service._settings import Settings

CutOff = Callable[[], object]

_SECONDS_BETWEEN_WARNINGS = 60
_FEWEST_MESSAGES = 64


class Warner:
    """Tells the operator that a limit is reached, but does not let a flood fill the log."""

    def __init__(self, limit: str) -> None:
        self._limit = limit
        self._quiet_until = 0.0

    def warn(self) -> None:
        _metrics.SHED.labels(self._limit).inc()
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _SECONDS_BETWEEN_WARNINGS
            logger.warning("callers are being cut off", limit=self._limit)


class Place(NamedTuple):
    since: float
    size: int
    cut_off: CutOff


class WaitingRoom:
    """When it is too full, whoever has been in it longest is cut off.

    Turning newcomers away instead would let a few stalled callers lock everybody out.
    """

    def __init__(self, capacity: int, limit: str) -> None:
        self._free = capacity
        self._places: OrderedDict[object, Place] = OrderedDict()
        self._warner = Warner(limit)

    @classmethod
    def for_requests(cls, settings: Settings) -> "WaitingRoom":
        """Counts bytes."""
        capacity = max(settings.max_pending_bytes, _FEWEST_MESSAGES * settings.max_message_bytes)
        return cls(capacity, "--max-pending-bytes")

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, caller: object) -> bool:
        return caller in self._places

    def enter(self, caller: object, size: int, cut_off: CutOff) -> None:
        """A caller who is here already keeps its place, with the new size."""
        earlier = self._places.get(caller)
        self._places[caller] = Place(earlier.since if earlier else time.monotonic(), size, cut_off)
        self._free -= size - (earlier.size if earlier else 0)
        while self._free < 0:
            self._warner.warn()
            self.cut_off_oldest()

    def leave(self, caller: object) -> None:
        if place := self._places.pop(caller, None):
            self._free += place.size

    def oldest(self) -> Place | None:
        return next(iter(self._places.values()), None)

    def cut_off_oldest(self) -> None:
        _, place = self._places.popitem(last=False)
        self._free += place.size
        place.cut_off()


class Stay:
    """`async with` it, a task waits in a room. `TimeoutError` if it is late or cut off."""

    __slots__ = ("_room", "_size", "_timeout")

    def __init__(self, room: WaitingRoom, size: int, seconds: float | None) -> None:
        self._room, self._size, self._timeout = room, size, asyncio.timeout(seconds)

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._room.enter(self, self._size, self._cut_off)

    async def __aexit__(self, *error: Any) -> None:
        self._room.leave(self)
        await self._timeout.__aexit__(*error)

    def add(self, size: int) -> None:
        """Counts that much more for the rest of the stay. Does nothing once it is over."""
        if self in self._room:
            self._size += size
            self._room.enter(self, self._size, self._cut_off)

    def _cut_off(self) -> None:
        if not self._timeout.expired():
            self._timeout.reschedule(0)
