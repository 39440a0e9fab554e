"""A bot in a process of its own: a Python function, or any command."""

import io
import json
import math
import pickle
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import fields
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kosyak.bots.programs import launch
from kosyak.bots.programs.catching_up import missed_views
from kosyak.bots.programs.json_view import json_line
from kosyak.bots.programs.loading import (
    LOAD_SECONDS,
    BotError,
    is_command,
    is_folder,
    legal_move,
)
from kosyak.bots.programs.process import EXIT_SECONDS, Doubtful, NoAnswer, Process
from kosyak.bots.programs.python_host import VIEWS_A_PICKLER
from kosyak.bots.referee import HASHED, course, move_seed
from kosyak.engine import Deal, Game, Move, View

_COMMAND_START_SECONDS = 15
_TRIAL_SECONDS, _TRIAL_MOVES = 2, 200
_GAMES_REMEMBERED = 20_000
_SECRET = secrets.token_bytes(16)


class Answer(NamedTuple):
    move: Move
    cpu_seconds: float | None
    """Not known for a command."""
    wall_seconds: float


class Program(ABC):
    """It starts when it is first needed, and again after it has ended. One thread at a time.

    In each game, its process sees each of the seat's turns once, in order.
    """

    def __init__(self, bot: str, timeout: float, log: Path | None, most_bytes: int | None) -> None:
        self._bot, self._timeout, self._log, self._most_bytes = bot, timeout, log, most_bytes
        self._process: Process | None = None
        self._latest: dict[str, tuple[int, Answer]] = {}
        """By game key, the last turn that the process was asked, and its answer."""
        self.asked_at: float | None = None
        """When it was asked for the move that it is thinking about."""

    @staticmethod
    def of(
        bot: str, timeout: float, log: Path | None = None, most_bytes: int | None = None
    ) -> "Program":
        """What the bot prints goes to `log`, with the tracebacks of its errors, or to stderr."""
        kind = _Command if is_command(bot) else _Python
        return kind(bot, timeout, log, most_bytes)

    @property
    def is_started(self) -> bool:
        return bool(self._process and not self._process.is_closed)

    def load(self) -> None:
        """Starts it for the first time. Raises `BotError` if the bot cannot run."""
        self.start()

    def start(self) -> Process:
        """Raises `BotError` if the bot cannot be loaded."""
        if not self._process or self._process.is_closed:
            self._latest.clear()
            self._process = Process(self._launch(), self._log, self._most_bytes)
            try:
                self._await_loading(self._process)
            except BotError:
                self.close()
                raise
        return self._process

    def __call__(self, view: View) -> Move:
        return self.answer(view).move

    def answer(
        self, view: View, bot_seed: str | None = None, catch_up_seconds: float = math.inf
    ) -> Answer:
        """A legal move. Raises `BotError`."""
        self.start()
        bot_seed = own_seed(view) if bot_seed is None else bot_seed
        if not view.game_key:
            return self._timed(view, bot_seed)
        turn, answer = self._latest.pop(view.game_key, (0, None))
        if not (answer and turn == view.turn and answer.move in view.legal_moves):
            until = time.monotonic() + catch_up_seconds
            for missed in missed_views(view, turn):
                if time.monotonic() < until:
                    self._remind(missed, bot_seed)
            answer = self._timed(view, bot_seed)
        self._latest[view.game_key] = view.turn, answer
        if len(self._latest) > _GAMES_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        return answer

    def hurry(self, seconds: float) -> None:
        """Any thread may call it, to cut short a wait for the bot."""
        if self._process:
            self._process.hurry(seconds)

    def ask_to_exit(self) -> None:
        if self._process:
            self._process.ask_to_exit()

    def close(self, seconds: float = EXIT_SECONDS) -> None:
        if self._process:
            self._process.close(seconds)

    def _remind(self, view: View, bot_seed: str) -> None:
        """That turn is over, so an error in it counts only if it ends the process."""
        try:
            self._timed(view, bot_seed)
        except BotError:
            if not self.is_started:
                raise

    def _timed(self, view: View, bot_seed: str) -> Answer:
        self.asked_at = began = time.monotonic()
        try:
            move, cpu = self._ask(self.start(), view, move_seed(bot_seed, view.turn))
        finally:
            self.asked_at = None
        return Answer(move, cpu, time.monotonic() - began)

    @abstractmethod
    def _ask(self, process: Process, view: View, seed: int) -> tuple[Move, float | None]: ...

    @abstractmethod
    def _launch(self) -> launch.Launch: ...

    @abstractmethod
    def _await_loading(self, process: Process) -> None: ...


def own_seed(view: View) -> str:
    """The bot seed of a game that is not a contest's. It gives no other game's seed away."""
    return HASHED + sha256(_SECRET + view.game_key.encode()).hexdigest()


def close_all(programs: Iterable[Program]) -> None:
    """They exit side by side, and share the time for it."""
    waiting, until = list(programs), time.monotonic() + EXIT_SECONDS
    for program in waiting:
        program.ask_to_exit()
    for program in waiting:
        program.close(max(until - time.monotonic(), 0))


class _Python(Program):
    def load(self) -> None:
        """A folder's bot may import as it plays, so it tries a game in a process of its own."""
        if is_folder(self._bot):
            self.start().hurry(_TRIAL_SECONDS)
            try:
                list(islice(course(_trial_game(), self, "trial"), _TRIAL_MOVES))
            except BotError as error:
                if str(error).startswith(("raised ImportError", "raised ModuleNotFoundError")):
                    complaint = f"cannot run on its Python: in a trial game, it {error}"
                    raise type(error)(complaint, error.discreet) from None
            finally:
                self.close()
        self.start()

    def _ask(self, process: Process, view: View, seed: int) -> tuple[Move, float | None]:
        if self._sent % VIEWS_A_PICKLER == 0:
            self._pickler = pickle.Pickler(self._buffer)
        self._sent += 1
        self._buffer.seek(0)
        self._buffer.truncate()
        self._pickler.dump((_plain(view), seed))
        line = _unless_error(process.exchange(self._buffer.getvalue(), self._timeout))
        move, _, nanoseconds = line.partition(" ")
        return legal_move(move, view), int(nanoseconds) / 1e9

    def _launch(self) -> launch.Launch:
        return launch.of_python(self._bot, "python_host", "tracebacks" if self._log else "")

    def _await_loading(self, process: Process) -> None:
        self._sent, self._buffer, process.can_say_where = 0, io.BytesIO(), True
        try:
            line = process.exchange(b"", LOAD_SECONDS)
            # Python's own start-up files may print before the host takes the output over.
            while line != "ready" and not line.startswith("!["):
                line = process.exchange(b"", LOAD_SECONDS)
        except NoAnswer as error:
            # A process that cannot get memory or a thread as it starts may end in any way.
            raise Doubtful(f"while being loaded, {self._bot!r} {error}") from None
        _unless_error(line)


class _Command(Program):
    def _ask(self, process: Process, view: View, seed: int) -> tuple[Move, float | None]:
        line = process.exchange(json_line(view, seed), self._timeout)
        try:
            return legal_move(line.strip('"'), view), None
        except BotError:
            self.close()  # or a stray line would put all its later answers out of step
            raise

    def _launch(self) -> launch.Launch:
        return launch.of_command(self._bot)

    def _await_loading(self, process: Process) -> None:
        """A trial view shows that the program runs, and keeps its start-up off the clock."""
        # Even where moves have no limit, a program that never flushes should be found out.
        view, patience = _trial_game().view(0, "trial"), min(self._timeout, LOAD_SECONDS)
        try:
            line = process.exchange(json_line(view, 0), _COMMAND_START_SECONDS + patience)
        except NoAnswer as error:
            raise Doubtful(
                f"given a trial view, {self._bot!r} {error}. "
                "It must answer each line with a line, and flush it"
            ) from None
        try:
            legal_move(line.strip('"'), view)
        except BotError as error:
            raise BotError(
                f"given a trial view, {self._bot!r} {error}. It must print all else to stderr"
            ) from None


def _trial_game() -> Game:
    return Game.start(Deal.shuffled(2, "trial", dealer=1))


def _plain(view: View) -> View:
    """Without what the SDK adds, which a bot's own Python may be unable to unpickle."""
    if type(view) is View:
        return view
    return View(**{field.name: getattr(view, field.name) for field in fields(View)})


def _unless_error(line: str) -> str:
    if line.startswith("!"):
        is_shortage, message, discreet = json.loads(line[1:])
        raise (Doubtful if is_shortage else BotError)(message, discreet)
    return line
