"""A clock that moves only when told."""

import asyncio
from contextvars import Context

from kosyak_service._base.clock import SECOND, Clock


class ManualClock(Clock):
    def __init__(self, seconds=1_800_000_000):
        self._now = self._unskipped_now = round(seconds * SECOND)
        self._timers = []

    def now(self):
        return self._now

    def unskipped_now(self):
        return self._unskipped_now

    def ticks(self):
        return self._unskipped_now

    def set(self, reading, asked_at):
        return 0

    def stall(self, seconds):
        """Time passes in which no server runs, as in an outage or a freeze."""
        self._unskipped_now += round(seconds * SECOND)
        self.advance(seconds)

    def call_at(self, when, callback):
        loop = asyncio.get_running_loop()
        if when <= self._now:
            return loop.call_soon(callback, context=Context())
        handle = asyncio.Handle(callback, (), loop)
        self._timers.append((when, handle, callback))
        return handle

    def advance(self, seconds):
        """Time passes in which all is well."""
        self._now += round(seconds * SECOND)
        due = [timer for timer in self._timers if timer[0] <= self._now]
        self._timers = [timer for timer in self._timers if timer[0] > self._now]
        for _, handle, callback in sorted(due, key=lambda timer: timer[0]):
            if not handle.cancelled():
                callback()
