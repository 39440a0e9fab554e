"""A bot in a process of its own: a Python function, or any command."""

import io
import json
import os
import pickle
import secrets
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

import kosyak
from kosyak.engine import Deal, Game, Move, View
from kosyak.internal.bot_loading import COMMAND, BotError, legal_move
from kosyak.internal.programs.json_view import json_line
from kosyak.internal.programs.process import EXIT_SECONDS, NoAnswer, Process
from kosyak.internal.programs.python_host import VIEWS_A_PICKLER

_LOAD_SECONDS = 120
_COMMAND_START_SECONDS = 15
# Several bots think at once, so each gets one core unless it is told otherwise.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
_PYTHON_HOST = """import sys
sys.path.append(sys.argv[1])
from kosyak.internal.programs.python_host import main
main(sys.argv[2], bool(sys.argv[3]))"""


class Program(ABC):
    """It starts when it is first needed, and again after it has ended. One thread at a time."""

    def __init__(
        self, bot: str, timeout: float, log: Path | None, environment: Mapping[str, str]
    ) -> None:
        self._bot, self._timeout, self._log = bot, timeout, log
        self._environment = {**_DEFAULTS, **environment}
        self._process: Process | None = None

    @staticmethod
    def of(
        bot: str,
        timeout: float,
        log: Path | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> "Program":
        """What the bot prints goes to `log`, with the tracebacks of its errors, or to stderr."""
        kind = _Command if bot.startswith(COMMAND) else _Python
        return kind(bot, timeout, log, environment)

    def start(self) -> Process:
        """Raises `BotError` if the bot cannot be loaded."""
        if not (self._process and self._process.is_running):
            self.close()
            self._process = Process(self._command(), self._environment, self._log)
            try:
                self._await_loading(self._process)
            except BotError:
                self.close()
                raise
        return self._process

    def __call__(self, view: View) -> Move:
        return self.answer(view, None)[0]

    def hurry(self, seconds: float) -> None:
        """Any thread may call it, to cut short a wait for the bot."""
        if self._process:
            self._process.hurry(seconds)

    def close(self, seconds: float = EXIT_SECONDS) -> None:
        if self._process:
            self._process.close(seconds)

    @abstractmethod
    def answer(self, view: View, seed: int | None) -> tuple[Move, float | None]:
        """A legal move, and its CPU seconds if they are known. Raises `BotError`."""

    @abstractmethod
    def _command(self) -> list[str]: ...

    @abstractmethod
    def _await_loading(self, process: Process) -> None: ...


class _Python(Program):
    def answer(self, view: View, seed: int | None) -> tuple[Move, float | None]:
        process = self.start()
        if self._sent % VIEWS_A_PICKLER == 0:
            self._pickler = pickle.Pickler(self._buffer)
        self._sent += 1
        self._buffer.seek(0)
        self._buffer.truncate()
        self._pickler.dump((view, seed))
        line = _unless_error(process.exchange(self._buffer.getvalue(), self._timeout))
        move, _, nanoseconds = line.partition(" ")
        return legal_move(move, view), int(nanoseconds) / 1e9

    def _command(self) -> list[str]:
        root, has_log = str(Path(kosyak.__file__).parents[1]), "yes" if self._log else ""
        # With -P, the files in the working folder hide no module.
        python = sys.executable, "-P", "-c", _PYTHON_HOST
        return [*python, root, self._bot, has_log]

    def _await_loading(self, process: Process) -> None:
        self._sent, self._buffer = 0, io.BytesIO()
        try:
            line = process.exchange(b"", _LOAD_SECONDS)
            # Python's own start-up files may print before the host takes the output over.
            while line != "ready" and not line.startswith("!["):
                line = process.exchange(b"", _LOAD_SECONDS)
        except NoAnswer as error:
            raise NoAnswer(f"while being loaded, {self._bot!r} {error}") from None
        _unless_error(line)


class _Command(Program):
    def answer(self, view: View, seed: int | None) -> tuple[Move, float | None]:
        question = json_line(view, secrets.randbits(32) if seed is None else seed)
        line = self.start().exchange(question, self._timeout)
        try:
            return legal_move(line.strip('"'), view), None
        except BotError:
            self.close()  # or a stray line would put all its later answers out of step
            raise

    def _command(self) -> list[str]:
        try:
            words = shlex.split(self._bot.removeprefix(COMMAND), posix=os.name == "posix")
        except ValueError as error:
            raise BotError(f"{self._bot!r} is not a command: {str(error).lower()}") from None
        if not words:
            raise BotError("cmd: needs a command after it, as in 'cmd:node bot.js'")
        return words

    def _await_loading(self, process: Process) -> None:
        """A trial view shows that the program runs, and keeps its start-up off the clock."""
        game = Game.start(Deal.shuffled(2, "trial", dealer=1))
        # Even where moves have no limit, a program that never flushes should be found out.
        view, patience = game.view(0), min(self._timeout, _LOAD_SECONDS)
        try:
            line = process.exchange(json_line(view, 0), _COMMAND_START_SECONDS + patience)
        except NoAnswer as error:
            raise NoAnswer(
                f"given a trial view, {self._bot!r} {error}. "
                "It must answer each line with a line, and flush it"
            ) from None
        try:
            legal_move(line.strip('"'), view)
        except BotError as error:
            raise BotError(
                f"given a trial view, {self._bot!r} {error}. It must print all else to stderr"
            ) from None


def _unless_error(line: str) -> str:
    if line.startswith("!"):
        is_shortage, message = json.loads(line[1:])
        raise (NoAnswer if is_shortage else BotError)(message)
    return line
