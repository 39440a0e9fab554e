"""Asks the server's bots for moves. Those that think do so in other processes."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from kosyak.bots import BUILT_IN
from kosyak.engine import Move, View
from kosyak.internal.errors import TryAgain
from kosyak_service._logs import logger
from kosyak_service._scheduler.operators_bots import OperatorsBot
from kosyak_service._settings import Settings

_INSTANT = ("random", "greedy", "casual")
_PATIENCE_SECONDS = 30
# These say nothing against the bot: the machine is short of descriptors, memory or time.
_OWN_TROUBLE = (BrokenProcessPool, OSError, MemoryError, ImportError)


class MissingBot(Exception):
    """A stored game has a bot that this server was not given. The text is its name."""


class Bots:
    def __init__(self, settings: Settings) -> None:
        workers = settings.bot_workers
        self._operators = {
            name: OperatorsBot(name, bot, workers)
            for name, bot in settings.operators_bots().items()
        }
        self.names = (*BUILT_IN, *self._operators)
        self._workers = [_Worker() for _ in range(workers)]
        self._free: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._free.put_nowait(worker)

    async def start(self) -> None:
        await asyncio.gather(*(bot.start() for bot in self._operators.values()))

    async def choose(self, bot: str, game_id: str, view: View) -> Move:
        """Raises `TryAgain` or `MissingBot` for the server's trouble, and else the bot's error."""
        if bot not in self.names:
            raise MissingBot(bot)
        if bot in _INSTANT:
            return _ask(bot, view)
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        if bot in self._operators:
            return await self._operators[bot].choose(game_id, view)
        worker = await self._free.get()
        try:
            return await worker.ask(bot, view)
        except _OWN_TROUBLE as error:
            worker.close()
            logger.warning("a bot has to wait", bot=bot, cause=type(error).__name__)
            # Or every waiting game would start a process of its own, only to fail likewise.
            await asyncio.sleep(0.5)
            raise TryAgain("the bot's process failed") from None
        finally:
            self._free.put_nowait(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for bot in self._operators.values():
            bot.close()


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
        thinking = asyncio.wrap_future(self._pool.submit(_ask, bot, view))
        return await asyncio.wait_for(thinking, _PATIENCE_SECONDS)

    def close(self) -> None:
        if self._pool:
            # The pool has no public way to stop a busy process.
            for process in list(self._pool._processes.values()):
                process.kill()
            pool, self._pool = self._pool, None
            pool.shutdown(wait=False)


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
