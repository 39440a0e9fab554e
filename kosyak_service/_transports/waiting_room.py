"""A bound on what the server holds while it waits for callers."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kosyak_service._base.settings import Settings
from kosyak_service._observe import metrics
from kosyak_service._observe.logs import logger

_SECONDS_BETWEEN_WARNINGS = 60
_FEWEST_MESSAGES = 64


class Warner:
    """Tells the operator that a limit is reached, but does not let a flood fill the log."""

    def __init__(self, limit: str) -> None:
        self._limit = limit
        self._quiet_until = 0.0

    def warn(self) -> None:
        metrics.SHED.labels(self._limit).inc()
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + _SECONDS_BETWEEN_WARNINGS
            logger.warning("callers are being cut off", limit=self._limit)


class WaitingRoom:
    """The callers that the server waits for. If it is too full, the oldest is cut off.

    Turning newcomers away instead would let a few stalled callers lock everybody out.
    """

    def __init__(self, capacity: int, limit: str) -> None:
        self._free = capacity
        self._sizes: OrderedDict[asyncio.Timeout, int] = OrderedDict()
        self._warner = Warner(limit)

    @classmethod
    def for_requests(cls, settings: Settings) -> "WaitingRoom":
        """The room for requests that are still arriving. Its capacity is in bytes."""
        capacity = max(settings.max_pending_bytes, _FEWEST_MESSAGES * settings.max_message_bytes)
        return cls(capacity, "--max-pending-bytes")

    def __len__(self) -> int:
        return len(self._sizes)

    @asynccontextmanager
    async def stay(self, size: int, seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
        """`TimeoutError` if the task is late, or is cut off."""
        async with asyncio.timeout(seconds) as deadline:
            self._sizes[deadline] = 0
            self.grow(deadline, size)
            try:
                yield deadline
            finally:
                self._free += self._sizes.pop(deadline, 0)

    def grow(self, stay: asyncio.Timeout, size: int) -> None:
        """Counts more against a stay, unless that is over, and cuts callers off to make room."""
        if stay in self._sizes:
            self._sizes[stay] += size
            self._free -= size
        while self._free < 0:
            self._warner.warn()
            oldest, freed = self._sizes.popitem(last=False)
            self._free += freed
            if not oldest.expired():
                oldest.reschedule(0)
