"""The store's time, behind a seam so that tests can skip ahead. All in microseconds."""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from typing import Protocol

SECOND = 1_000_000
HELD_UP = SECOND
"""A server whose moves wait for longer than this is in trouble, and not merely busy."""
_CLOSE_ENOUGH = SECOND // 20


def system_time() -> int:
    return time.time_ns() // 1000


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    """This server's copy of the time. It runs on the monotonic clock, and steps only when set."""

    def __init__(self) -> None:
        self._offset = system_time() - self.ticks()

    def now(self) -> int:
        return time.monotonic_ns() // 1000 + self._offset

    def unskipped_now(self) -> int:
        """As `now`, less any time that a test has skipped, which must not count as downtime."""
        return self.now()

    def ticks(self) -> int:
        """For measuring lengths. A test that jumps ahead does not move this one."""
        return time.monotonic_ns() // 1000

    def set(self, reading: int, asked_at: int) -> int:
        """Takes the store's answer to a question asked at those ticks. Returns the step made."""
        earliest, latest = asked_at + self._offset, self.unskipped_now()
        if earliest - _CLOSE_ENOUGH <= reading <= latest + _CLOSE_ENOUGH:
            return 0
        step = reading - (earliest + latest) // 2
        self._offset += step
        return step

    def call_at(self, when: int, callback: Callable[[], None]) -> Timer:
        loop, delay = asyncio.get_running_loop(), when - self.now()
        # An empty context, or the callback would log under the trace of whoever set it.
        if delay <= 0:
            return loop.call_soon(callback, context=Context())
        # Loops round to milliseconds, and must not fire early.
        return loop.call_later(delay / SECOND + 0.001, callback, context=Context())

    async def sleep(self, length: int) -> None:
        due = asyncio.Event()
        timer = self.call_at(self.now() + length, due.set)
        try:
            await due.wait()
        finally:
            timer.cancel()
