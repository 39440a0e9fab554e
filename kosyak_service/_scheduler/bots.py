"""Asks built-in bots for moves. Those that think do so in other processes."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

from kosyak.bots import BUILT_IN
from kosyak.engine import Move, View

_INSTANT = ("random", "greedy")
_PATIENCE_SECONDS = 30
# A worker can die through no fault of the move, as when memory runs out.
_ATTEMPTS = 3


class Bots:
    def __init__(self, workers: int) -> None:
        self._workers = [_Worker() for _ in range(workers)]
        self._free: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._free.put_nowait(worker)

    async def choose(self, bot: str, view: View) -> Move:
        if bot in _INSTANT:
            return _ask(bot, view)
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        worker = await self._free.get()
        try:
            for _ in range(_ATTEMPTS - 1):
                with suppress(BrokenProcessPool):
                    return await worker.ask(bot, view)
            return await worker.ask(bot, view)
        finally:
            self._free.put_nowait(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Worker:
    """A pool of one, so that its death fails one move alone. It starts on first use."""

    _pool: ProcessPoolExecutor | None = None

    async def ask(self, bot: str, view: View) -> Move:
        if self._pool is None:
            # One thread, whatever NumPy's libraries would choose.
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            # gRPC does not survive a fork.
            spawn = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, spawn, initializer=_start_worker)
        try:
            thinking = asyncio.wrap_future(self._pool.submit(_ask, bot, view))
            return await asyncio.wait_for(thinking, _PATIENCE_SECONDS)
        except (BrokenProcessPool, TimeoutError):
            self.close()
            raise

    def close(self) -> None:
        if self._pool:
            # The pool has no public way to stop a busy process.
            for process in list(self._pool._processes.values()):
                process.kill()
            self._pool.shutdown(wait=False)
            self._pool = None


def _ask(bot: str, view: View) -> Move:
    return BUILT_IN[bot](view)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_die_with_the_server, daemon=True).start()


def _die_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
