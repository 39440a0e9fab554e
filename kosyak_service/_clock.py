"""Time for games, behind a seam so that tests can move it by hand. All in microseconds."""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context

SECOND = 1_000_000


class Clock:
    def now(self) -> int:
        return time.time_ns() // 1000

    def ticks(self) -> int:
        """The same time, for measuring a stall. A test that jumps ahead does not move this one."""
        return time.time_ns() // 1000

    def call_at(self, when: int, callback: Callable[[], None]) -> asyncio.Handle:
        loop, delay = asyncio.get_running_loop(), when - self.now()
        # An empty context, or the callback would log under the trace of whoever set it.
        if delay <= 0:
            return loop.call_soon(callback, context=Context())
        # Loops round to milliseconds, and must not fire early.
        return loop.call_later(delay / SECOND + 0.001, callback, context=Context())
