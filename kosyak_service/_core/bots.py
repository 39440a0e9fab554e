"""Asks built-in bots for moves. Those that think do so in other processes."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from kosyak.bots import BUILT_IN
from kosyak.engine import Move, View

_INSTANT = ("random", "greedy")
_PATIENCE_SECONDS = 30
# A worker's death fails every move under way, and need not be this move's fault.
_ATTEMPTS = 3


class Bots:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        # So that the patience is for thinking, not for waiting in line.
        self._free_workers = asyncio.Semaphore(workers)
        self._pool: ProcessPoolExecutor | None = None

    async def choose(self, bot: str, view: View) -> Move:
        if bot in _INSTANT:
            return _ask(bot, view)
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        async with self._free_workers:
            for _ in range(_ATTEMPTS):
                pool = self._pool = self._pool or self._new_pool()
                try:
                    thinking = asyncio.wrap_future(pool.submit(_ask, bot, view))
                    return await asyncio.wait_for(thinking, _PATIENCE_SECONDS)
                except (BrokenProcessPool, TimeoutError):
                    if pool is self._pool:
                        self.close()
        raise RuntimeError(f"the worker of {bot} died or hung {_ATTEMPTS} times")

    def close(self) -> None:
        if self._pool:
            # The pool has no public way to stop a busy worker.
            for worker in list(self._pool._processes.values()):
                worker.kill()
            self._pool.shutdown(wait=False)
            self._pool = None

    def _new_pool(self) -> ProcessPoolExecutor:
        # One thread a worker, whatever NumPy's libraries would choose.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        # gRPC does not survive a fork.
        spawn = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._workers, spawn, initializer=_start_worker)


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
