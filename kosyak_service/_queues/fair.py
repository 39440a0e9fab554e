"""Lets costly work in a little at a time, so that it never crowds out the moves."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

from kosyak.internal.errors import TryAgain
from kosyak_service._observe import metrics


class FairQueue:
    """Callers take turns, so a caller who sends much delays mostly its own calls."""

    def __init__(self, work: str, *, at_once: int, most_a_caller: int, most: int) -> None:
        """Past `most` waiting in all, or `most_a_caller` for one, a call gets `TryAgain`."""
        self._work, self._most_a_caller = work, most_a_caller
        self._free, self._room = at_once, most
        self._waiting: OrderedDict[Hashable, OrderedDict[asyncio.Future[None], None]] = (
            OrderedDict()
        )

    @asynccontextmanager
    async def turn(self, caller: Hashable) -> AsyncIterator[None]:
        if self._free:
            self._free -= 1
        else:
            await self._wait(caller)
        try:
            yield
        finally:
            self._pass_on()

    async def _wait(self, caller: Hashable) -> None:
        if not self._room or len(self._waiting.get(caller, ())) >= self._most_a_caller:
            metrics.SHED.labels(self._work).inc()
            raise TryAgain(f"too many {self._work} are waiting: send the same call again shortly")
        called = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(caller, OrderedDict())[called] = None
        self._room -= 1
        try:
            await called
        except asyncio.CancelledError:
            if not called.cancelled():
                self._pass_on()
            elif called in self._waiting.get(caller, ()):
                self._remove(caller, called)
            raise

    def _pass_on(self) -> None:
        while self._waiting:
            caller, own = next(iter(self._waiting.items()))
            self._waiting.move_to_end(caller)
            self._remove(caller, called := next(iter(own)))
            if not called.cancelled():
                called.set_result(None)
                return
        self._free += 1

    def _remove(self, caller: Hashable, called: asyncio.Future[None]) -> None:
        del self._waiting[caller][called]
        if not self._waiting[caller]:
            del self._waiting[caller]
        self._room += 1
