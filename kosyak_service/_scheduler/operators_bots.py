"""The bots of `--bot`, each in processes of its own."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kosyak.engine import Move, View
from kosyak.internal.bot_loading import BotError
from kosyak.internal.errors import TryAgain
from kosyak.internal.programs.process import NoAnswer
from kosyak.internal.programs.program import Program
from kosyak.internal.terminal import printable
from kosyak_service._logs import logger
from kosyak_service._settings import StartupError

PATIENCE_SECONDS = 30
# A game that waited longer would hold a place in which another bot's game could move.
_QUEUE_SECONDS = 1
_EXIT_SECONDS = 2
# A list of what may pass, because nobody can list every name that a secret may have.
_VARIABLES = (
    *("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "JAVA_HOME", "NODE_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "OMP_NUM_THREADS"),
    *("SYSTEMROOT", "PATHEXT", "TEMP", "TMP", "USERPROFILE"),
)
_PREFIXES = "LC_", "BOT_"


class OperatorsBot:
    def __init__(self, name: str, bot: str, workers: int) -> None:
        self._name = name
        self._workers = [_Worker(bot) for _ in range(workers)]
        self._free: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._free.put_nowait(worker)
        self._resting: set[str] = set()

    async def start(self) -> None:
        """Loads the process that is asked first. The others start when they are needed."""
        try:
            await self._workers[-1].start()
        except BotError as error:
            raise StartupError(printable(f"--bot {self._name}: {error}")) from None

    async def choose(self, game_id: str, view: View) -> Move:
        """Raises `BotError` for what is surely the bot's fault, and otherwise `TryAgain`."""
        if game_id in self._resting:
            raise TryAgain("the bot has just failed in this game")
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                worker = await self._free.get()
        except TimeoutError:
            raise TryAgain("the bot is busy") from None
        began = time.monotonic()
        try:
            try:
                await worker.start()
            except BotError as error:
                raise self._delay(game_id, began, str(error)) from None
            return await worker.ask(view)
        except NoAnswer as error:
            # Without an exception's own text, which could quote the bot's hand.
            raise self._delay(game_id, began, str(error).partition(":")[0]) from None
        finally:
            self._free.put_nowait(worker)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def _delay(self, game_id: str, began: float, cause: str) -> TryAgain:
        """The game rests, so that a position which hangs the bot takes a fifth of its time."""
        logger.warning("a bot has to wait", game_id=game_id, bot=self._name, cause=cause)
        self._resting.add(game_id)
        rest = 4 * (time.monotonic() - began)
        asyncio.get_running_loop().call_later(rest, self._resting.discard, game_id)
        return TryAgain("the bot's process failed")


class _Worker:
    """A process, and the thread that waits for it."""

    def __init__(self, bot: str) -> None:
        environment = {
            name: value
            for name, value in os.environ.items()
            if name in _VARIABLES or name.startswith(_PREFIXES)
        }
        # What it prints could show a hand, and would break the log's JSON.
        self._program = Program.of(bot, PATIENCE_SECONDS, Path(os.devnull), environment)
        self._thread = ThreadPoolExecutor(1)

    async def start(self) -> None:
        await asyncio.wrap_future(self._thread.submit(lambda: self._program.start().give_way()))

    async def ask(self, view: View) -> Move:
        return await asyncio.wrap_future(self._thread.submit(self._program, view))

    def close(self) -> None:
        self._program.hurry(0)
        self._thread.submit(self._program.close, _EXIT_SECONDS)
        self._thread.shutdown(wait=False)
