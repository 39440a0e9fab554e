"""The server's own tasks, which all end when it stops."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from contextvars import Context
from typing import Any

from kosyak.internal.errors import GameNotFound, TryAgain
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._observe.faults import as_refusal

Work = Callable[[], Awaitable[None]]

# So that a damaged game, which fails each time, does not fill the log.
_REST_AFTER_A_FAULT = 60 * SECOND


class Tasks:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        # In order, since a semaphore is slow to drop a waiter from the middle of its queue.
        self._running: dict[asyncio.Task[None], None] = {}
        self.under_way: dict[tuple[str, Hashable], asyncio.Task[None]] = {}
        """By game and purpose."""
        self._slots: dict[tuple[str, bool], asyncio.Semaphore] = {}
        self._stopped = False

    def spawn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None] | None:
        if self._stopped:
            return None
        # An empty context, or the task would log under the trace of whoever caused it.
        self._running[task := asyncio.create_task(work(), context=Context())] = None
        task.add_done_callback(self._running.pop)
        return task

    def once(self, game_id: str, purpose: Hashable, work: Work) -> None:
        """Starts work on a game, unless work for that purpose is under way or has just failed."""

        async def attempt() -> None:
            try:
                await work()
            except (TryAgain, GameNotFound):
                pass
            except Exception as error:
                as_refusal(error, game_id=game_id)
                await self._clock.sleep(_REST_AFTER_A_FAULT)
            finally:
                del self.under_way[key]

        if (key := (game_id, purpose)) not in self.under_way and (task := self.spawn(attempt)):
            self.under_way[key] = task

    def slots(self, kind: str, *, has_people: bool) -> asyncio.Semaphore:
        """Limits how much of one kind of work goes on at once."""
        if (kind, has_people) not in self._slots:
            # Tables of bots would take all the time there is, so only a few of them move at once.
            self._slots[kind, has_people] = asyncio.Semaphore(256 if has_people else 8)
        return self._slots[kind, has_people]

    def every(self, seconds: float, work: Work) -> None:
        """At once, and then by the event loop's own time."""

        async def repeat() -> None:
            while True:
                await asyncio.gather(_logging_faults(work), asyncio.sleep(seconds))

        self.spawn(repeat)

    async def stop(self) -> None:
        self._stopped = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


async def _logging_faults(work: Work) -> None:
    try:
        await work()
    except Exception as error:
        as_refusal(error)
