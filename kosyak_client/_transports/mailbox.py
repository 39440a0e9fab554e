"""Waiting, which is all that the blocking client and the asyncio one do differently.

The network's work is done in threads, which leave what they get in a mailbox. A `ThreadMailbox`
never suspends its reader, so the blocking client runs the same coroutines with no event loop.
"""

import asyncio
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Letter = tuple[Any, object]
"""A mailbox, and an item for it."""


class Mailbox(ABC):
    @staticmethod
    @abstractmethod
    def deliver(letters: list[Letter]) -> None:
        """Any thread may call it."""

    @abstractmethod
    async def _next(self, timeout: float | None) -> object: ...

    def put(self, item: object) -> None:
        self.deliver([(self, item)])

    async def get(self, timeout: float | None = None) -> Any:
        """Raises an item that is an exception, and `TimeoutError` if none comes."""
        item = await self._next(timeout)
        if isinstance(item, Exception):
            raise item
        return item

    def fill_from(self, work: Callable[[], object]) -> None:
        """Does blocking work in a thread, and puts here what it returns or raises."""

        def run() -> None:
            try:
                self.put(work())
            except Exception as error:
                self.put(error)

        threading.Thread(target=run, daemon=True).start()


class ThreadMailbox(Mailbox):
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[object] = queue.SimpleQueue()

    @staticmethod
    def deliver(letters: list[Letter]) -> None:
        _put_in_queues(letters)

    async def _next(self, timeout: float | None) -> object:
        try:
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None


class LoopMailbox(Mailbox):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[object] = asyncio.Queue()

    @staticmethod
    def deliver(letters: list[Letter]) -> None:
        """A loop is woken once for all its letters, so that its answers go out together too."""
        for loop in {mailbox._loop for mailbox, _ in letters}:
            own = [letter for letter in letters if letter[0]._loop is loop]
            with suppress(RuntimeError):  # The loop has ended, and its readers with it.
                loop.call_soon_threadsafe(_put_in_queues, own)

    async def _next(self, timeout: float | None) -> object:
        if timeout is None:  # Even an endless `asyncio.timeout` takes CPU.
            return await self._queue.get()
        async with asyncio.timeout(timeout):
            return await self._queue.get()


def _put_in_queues(letters: list[Letter]) -> None:
    for mailbox, item in letters:
        mailbox._queue.put_nowait(item)
