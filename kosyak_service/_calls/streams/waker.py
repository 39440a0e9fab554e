"""What a stream waits on: a change, its next heartbeat, or the server's stop."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from kosyak.internal.errors import TryAgain
from kosyak_service._base.signal import Signal
from kosyak_service._calls.limits import StreamLimits
from kosyak_service._table.keys import Credential

_NO_CONTEXT = Context()


def stopping() -> TryAgain:
    return TryAgain("the server is stopping: send the same call again")


class Wakers:
    """Wakes every open stream when the server stops."""

    def __init__(self, interval: float) -> None:
        self.interval = interval
        self.open: set[Waker] = set()
        self.stopped = False

    def stop(self) -> None:
        self.stopped = True
        for waker in self.open:
            waker.wake()


class Audience:
    """The streams and polls that wait for news of a topic, such as the results feed."""

    def __init__(self, news: Signal[[str | None]], wakers: Wakers, limits: StreamLimits) -> None:
        """`news` sends a topic, or None for all of them."""
        self._wakers, self._limits = wakers, limits
        self._members: dict[str, set[Waker]] = {}
        news.listen(self._wake)

    @contextmanager
    def joined(self, caller: Credential, topic: str) -> Iterator["Waker"]:
        """Each member counts as an open stream. A player's token has a limit of its own."""
        token = caller.digest if caller.player_id else None
        self._limits.take(token)
        with Waker(self._wakers) as waker:
            (members := self._members.setdefault(topic, set())).add(waker)
            try:
                yield waker
            finally:
                members.remove(waker)
                if not members:
                    del self._members[topic]
                self._limits.give_back(token)

    def _wake(self, topic: str | None) -> None:
        for each in self._members if topic is None else [topic]:
            for waker in self._members.get(each, ()):
                waker.wake()


class Waker:
    """Wakes one stream. It holds flags and no queue, so a slow stream costs no memory."""

    __slots__ = ("_all", "_beat", "_beat_at", "_timer", "_waiter", "_woken")

    def __init__(self, wakers: Wakers) -> None:
        self._all = wakers
        self._woken = self._beat = False
        self._waiter: asyncio.Future[None] | None = None

    def __enter__(self) -> "Waker":
        self._all.open.add(self)
        self.postpone()
        self._set_timer()
        return self

    def __exit__(self, *_: object) -> None:
        self._all.open.remove(self)
        self._timer.cancel()

    def wake(self) -> None:
        self._woken = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self) -> bool:
        """Returns at once if woken since the last call. True if a heartbeat is due."""
        if not self._woken and not self._all.stopped:
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        if self._all.stopped:
            raise stopping()
        beat, self._beat, self._woken = self._beat, False, False
        return beat

    def postpone(self) -> None:
        """Any message shows that the stream is alive, so only a silent one needs a heartbeat."""
        self._beat_at = time.monotonic() + self._all.interval

    def _set_timer(self) -> None:
        loop, delay = asyncio.get_running_loop(), self._beat_at - time.monotonic()
        self._timer = loop.call_later(delay, self._tick, self._beat_at, context=_NO_CONTEXT)

    def _tick(self, set_for: float) -> None:
        if set_for == self._beat_at:
            self._beat = True
            self.wake()
            self.postpone()
        self._set_timer()
