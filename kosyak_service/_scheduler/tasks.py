"""The server's own tasks, which all end when it stops."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._observe.faults import as_refusal

Work = Callable[[], Awaitable[None]]


class Tasks:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._running: set[asyncio.Task[None]] = set()
        self._stopped = False

    def spawn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if not self._stopped:
            self._running.add(task := asyncio.create_task(work()))
            task.add_done_callback(self._running.discard)

    def each_second(self, work: Work) -> None:
        async def repeat() -> None:
            while True:
                due = asyncio.Event()
                timer = self._clock.call_at(self._clock.now() + SECOND, due.set)
                try:
                    await _logging_faults(work)
                    await due.wait()
                finally:
                    timer.cancel()

        self.spawn(repeat)

    def keep_up(self, work: Work) -> None:
        """As `each_second`, but by the event loop's own time, and not at once."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(1)
                await _logging_faults(work)

        self.spawn(repeat)

    async def stop(self) -> None:
        self._stopped = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


class Backlog:
    """Work that is done in order, with only so much of it under way."""

    def __init__(self, tasks: Tasks, *, at_once: int) -> None:
        self._tasks, self._idle_workers = tasks, at_once
        self._waiting: deque[Work] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, work: Work) -> None:
        self._waiting.append(work)
        if self._idle_workers:
            self._idle_workers -= 1
            self._tasks.spawn(self._work)

    async def _work(self) -> None:
        while self._waiting:
            await _logging_faults(self._waiting.popleft())
        self._idle_workers += 1


async def _logging_faults(work: Work) -> None:
    try:
        await work()
    except Exception as error:
        as_refusal(error)
