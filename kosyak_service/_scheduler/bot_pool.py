"""The processes of one bot. A game stays with one of them, which may keep notes on it."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from kosyak.bots.programs.loading import BotError
from kosyak.bots.programs.process import NoAnswer
from kosyak.bots.programs.program import Answer, Program
from kosyak.engine import Move, View
from kosyak.internal.errors import TryAgain
from kosyak.internal.terminal import printable
from kosyak_service._base.settings import StartupError
from kosyak_service._observe.logs import logger

_MOVE_SECONDS = 30
# A game that waits longer for a busy worker gives up its slot, and is tried again later.
_QUEUE_SECONDS = 1
_HOLD_UP_SECONDS = 2
"""For how long one move may keep other games waiting, unless the bot's moves often take as long."""
_CATCH_UP_SECONDS = 2
_EXIT_SECONDS = 2
_APART_AT_MOST = 10_000


class BotPool:
    def __init__(self, name: str, bot: str, workers: int) -> None:
        self._name = name
        self._spare, *self._workers = (_Worker(bot) for _ in range(workers + 1))
        self._apart: dict[str, float] = {}
        """The games in which a process was lost, each with the time until which it rests.

        They use the spare worker, where they hold up only each other.
        """
        self._slow_move = 0.0
        """The seconds of its slowest recent move."""

    async def start(self) -> None:
        """Shows that the bot loads. The other processes start when they are needed."""
        worker = self._workers[0]
        try:
            await asyncio.wrap_future(worker.thread.submit(worker.program.load))
        except BotError as error:
            raise StartupError(printable(f"--bot {self._name}: {error}")) from None

    async def choose(self, game_id: str, view: View) -> Move:
        """Raises `BotError` for what is surely the bot's fault, and otherwise `TryAgain`."""
        if time.monotonic() < self._apart.get(game_id, 0):
            raise TryAgain("the bot has just failed in this game")
        own = self._workers[hash(game_id) % len(self._workers)]
        worker = self._spare if game_id in self._apart else own
        try:
            answer = await self._answer(worker, view)
        except _Lost as lost:
            logger.warning("a bot has to wait", game_id=game_id, bot=self._name, cause=lost.cause)
            # With this rest, a game that hangs the bot takes a fifth of the spare worker's time.
            rest = 4 * lost.seconds if worker is self._spare else 0
            self._apart[game_id] = time.monotonic() + rest
            if len(self._apart) > _APART_AT_MOST:
                del self._apart[next(iter(self._apart))]
            raise TryAgain("the bot's process failed") from None
        self._apart.pop(game_id, None)
        self._slow_move = max(answer.wall_seconds, 0.99 * self._slow_move)
        return answer.move

    def close(self) -> None:
        for worker in (self._spare, *self._workers):
            worker.close()

    async def _answer(self, worker: "_Worker", view: View) -> Answer:
        try:
            job = worker.thread.submit(worker.answer, view)
        except RuntimeError:
            raise _Lost("no thread could be started for it", 0) from None
        answer = asyncio.wrap_future(job)
        try:
            while not (await asyncio.wait([answer], timeout=_QUEUE_SECONDS))[0]:
                if _seconds_since(worker.began) >= _QUEUE_SECONDS and job.cancel():
                    patience = max(_HOLD_UP_SECONDS, 2 * self._slow_move)
                    is_stuck = _seconds_since(worker.program.asked_at) > patience
                    if is_stuck and worker is not self._spare:
                        worker.interrupt()
                    raise TryAgain("the bot is busy")
            return answer.result()
        finally:
            answer.cancel()


class _Lost(Exception):
    def __init__(self, cause: str, seconds: float) -> None:
        self.cause, self.seconds = cause, seconds


class _Worker:
    """A process, and the thread that waits for it. Neither starts before it is needed."""

    def __init__(self, bot: str) -> None:
        # What it prints could show a hand, and would break the log's JSON.
        self.program = Program.of(bot, _MOVE_SECONDS, Path(os.devnull))
        self.thread = ThreadPoolExecutor(1)
        self.began: float | None = None
        self._was_interrupted = False

    def answer(self, view: View) -> Answer:
        self.began = began = time.monotonic()
        self._was_interrupted = False
        try:
            try:
                self.program.start().give_way()
            except BotError as error:
                raise NoAnswer(error.discreet) from None
            return self.program.answer(view, catch_up_seconds=_CATCH_UP_SECONDS)
        except NoAnswer as error:
            cause = "held up its other games" if self._was_interrupted else error.discreet
            raise _Lost(cause, time.monotonic() - began) from None
        finally:
            self.began = None

    def interrupt(self) -> None:
        self._was_interrupted = True
        self.program.hurry(0)

    def close(self) -> None:
        self.program.hurry(0)
        with suppress(RuntimeError):  # It is closed already, or can have no thread.
            self.thread.submit(self.program.close, _EXIT_SECONDS)
        self.thread.shutdown(wait=False)


def _seconds_since(moment: float | None) -> float:
    return 0 if moment is None else time.monotonic() - moment
