"""Does many callers' work in one go: whatever arrives during one batch makes the next."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from typing import Generic, TypeVar

from kosyak_service._logs import logger

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_LARGEST_BATCH = 128
# A batch has a fixed cost of several moves. So the fuller the last one was, the longer the
# next one gathers. A lone caller never waits, and nor does anyone while batches are slow anyway.
_GATHER_SECONDS_AN_ITEM = 0.002
_LONGEST_GATHER_SECONDS = 0.008


class Batcher(Generic[Item, Outcome]):
    def __init__(
        self,
        work: Callable[[Sequence[Item]], Awaitable[Sequence[Outcome]]],
        common_failure: type[Exception],
    ) -> None:
        """Any failure but `common_failure` may be one item's fault, so each is then tried alone."""
        self._work = work
        self._common_failure = common_failure
        self._waiting: deque[tuple[Item, Callable[[Outcome | Exception], None]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._not_before = 0.0

    def submit(self, item: Item, done: Callable[[Outcome | Exception], None]) -> None:
        """`done` is called even if whoever submitted has been cancelled meanwhile."""
        self._waiting.append((item, done))
        if self._task is None:
            self._task = asyncio.create_task(self._drain(), context=Context())

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        try:
            while self._waiting:
                early = self._not_before - time.monotonic()
                if early > 0 and len(self._waiting) < _LARGEST_BATCH:
                    await asyncio.sleep(early)
                size = min(len(self._waiting), _LARGEST_BATCH)
                gather = min((size - 1) * _GATHER_SECONDS_AN_ITEM, _LONGEST_GATHER_SECONDS)
                self._not_before = time.monotonic() + gather
                batch = [self._waiting.popleft() for _ in range(size)]
                outcomes = await self._attempt([item for item, _ in batch])
                if isinstance(outcomes[0], self._common_failure):
                    # Or, behind a database that hangs, each batch would wait out its own timeout.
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
