"""Does many callers' work in one go: whatever arrives during one batch makes the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from functools import partial
from typing import Generic, TypeVar

from kosyak.internal.errors import KosyakError, TryAgain
from kosyak_service._observe import metrics
from kosyak_service._observe.logs import logger

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_LARGEST_BATCH = 128
_MOST_WAITING = 20_000


class Batcher(Generic[Item, Outcome]):
    def __init__(
        self,
        work: Callable[[Sequence[Item]], Awaitable[Sequence[Outcome]]],
        common_failure: type[Exception],
    ) -> None:
        """If a batch fails with anything but `common_failure`, each item is tried again alone."""
        self._work = work
        self._common_failure = common_failure
        self._waiting: deque[tuple[Item, Callable[[Outcome | Exception], None]]] = deque()
        self._task: asyncio.Task[None] | None = None

    def submit(self, item: Item, done: Callable[[Outcome | Exception], None]) -> None:
        """`done` is called even if whoever submitted has been cancelled meanwhile."""
        if len(self._waiting) >= _MOST_WAITING:
            metrics.SHED.labels("the store's queue").inc()
            raise TryAgain("the store is behind with its work: send the same call again shortly")
        self._waiting.append((item, done))
        if self._task is None:
            self._task = asyncio.create_task(self._drain(), context=Context())

    def ask(self, item: Item) -> asyncio.Future[Outcome]:
        answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self.submit(item, partial(resolve, answer))
        return answer

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        try:
            while self._waiting:
                size = min(len(self._waiting), _LARGEST_BATCH)
                batch = [self._waiting.popleft() for _ in range(size)]
                outcomes = await self._attempt([item for item, _ in batch])
                if isinstance(outcomes[0], self._common_failure):
                    # Fail the whole queue, or each batch would wait out a timeout of its own.
                    outcomes = [*outcomes, *[outcomes[0]] * len(self._waiting)]
                    batch += self._waiting
                    self._waiting.clear()
                for (_, done), outcome in zip(batch, outcomes, strict=True):
                    try:
                        done(outcome)
                    except Exception:
                        logger.exception("fault after a batch")
        finally:
            self._task = None

    async def _attempt(self, items: Sequence[Item]) -> Sequence[Outcome | Exception]:
        try:
            return await self._work(items)
        except Exception as error:
            if len(items) == 1 or isinstance(error, self._common_failure):
                return [error] * len(items)
        return [(await self._attempt([item]))[0] for item in items]


def resolve(future: asyncio.Future[Outcome], outcome: Outcome | Exception) -> None:
    if future.done():
        return
    if isinstance(outcome, KosyakError):
        # A copy: one failure is raised to a whole batch, and each raise grows its traceback.
        future.set_exception(type(outcome)(*outcome.args))
    elif isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
