"""A clock that moves only when told."""

import asyncio
from contextvars import Context

from kosyak_service._base.clock import SECOND, Clock


class ManualClock(Clock):
    def __init__(self):
        self._now = 1_800_000_000 * SECOND
        self._timers, self._ticks = [], 0

    def now(self):
        return self._now

    def ticks(self):
        return self._ticks

    def set(self, reading, asked_at):
        return 0

    def stall(self, seconds, fire_timers=True):
        """Time passes, and to the server it looks as if it had been frozen."""
        self._ticks += round(seconds * SECOND)
        self._now += round(seconds * SECOND)
        if fire_timers:
            self.advance(0)

    def call_at(self, when, callback):
        loop = asyncio.get_running_loop()
        if when <= self._now:
            return loop.call_soon(callback, context=Context())
        handle = asyncio.Handle(callback, (), loop)
        self._timers.append((when, handle, callback))
        return handle

    def advance(self, seconds):
        self._now += round(seconds * SECOND)
        due = [timer for timer in self._timers if timer[0] <= self._now]
        self._timers = [timer for timer in self._timers if timer[0] > self._now]
        for _, handle, callback in sorted(due, key=lambda timer: timer[0]):
            if not handle.cancelled():
                callback()
