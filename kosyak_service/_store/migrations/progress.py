"""Tells the operator that a long migration is getting on."""

import asyncio
import time
from typing import Any, TypeVar

from kosyak_service._observe.logs import logger
from kosyak_service._store.database import Script

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 5.0


class Progress:
    """It logs from the event loop, so also in the middle of one long statement."""

    def __init__(self) -> None:
        self._steps = self._rows = 0

    def __enter__(self) -> "Progress":
        self._logging = asyncio.create_task(self._keep_logging())
        return self

    def __exit__(self, *_: object) -> None:
        self._logging.cancel()

    def counting(self, script: Script[T]) -> Script[T]:
        outcome: Any = None
        try:
            while True:
                outcome = yield script.send(outcome)
                self._steps += 1
                self._rows += len(outcome) if isinstance(outcome, list) else 0
        except StopIteration as end:
            result: T = end.value
            return result

    async def _keep_logging(self) -> None:
        began = time.monotonic()
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LINES)
            seconds = round(time.monotonic() - began)
            logger.info("preparing the store", seconds=seconds, steps=self._steps, rows=self._rows)
