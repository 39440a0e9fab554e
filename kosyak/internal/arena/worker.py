"""A process that runs bots, so that one which hangs or dies can be replaced."""

import os
import random
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from ctypes import Structure, c_char, c_double, c_int
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast
from zlib import crc32

from kosyak.bots import greedy
from kosyak.engine import Game, Move, Rules, View
from kosyak.internal.arena.schedule import Fixture
from kosyak.internal.bot_loading import BotError, ask, load_bot
from kosyak.internal.options import options_of

_Answer = TypeVar("_Answer")
_SPAWN = get_context("spawn")  # gRPC does not survive a fork
_LOAD_SECONDS = 120
_MOST_BOTS = 5
# The highest turn limit, and the pile that is then on the table.
_MOST_TURNS = (options_of(Rules)["turn_limit"].most or 0) + _MOST_BOTS


class ArenaError(Exception):
    """The arena cannot go on. A `BotError` in play, by contrast, only forfeits a game."""


class _Notes(Structure):
    """What a job has done so far, in shared memory, where it outlives the process."""

    _fields_ = (
        ("thinking_since", c_double),  # 0 between moves
        ("made", c_int),
        ("moves", c_char * len("JOKER=10") * _MOST_TURNS),
        ("answers", c_double * _MOST_BOTS),  # by bot, over all jobs
        ("cpu_seconds", c_double * _MOST_BOTS),
    )


class Worker:
    """Takes one job at a time, blocking. Only `close` may be called from another thread."""

    def __init__(self, bots: Iterable[str], move_timeout: float) -> None:
        self._bots, self._move_timeout = tuple(bots), move_timeout
        self._notes = _SPAWN.RawValue(_Notes)
        self._process: BaseProcess | None = None
        self._closed = False
        self._starting = threading.Lock()

    def play(self, fixture: Fixture, game: Game | None) -> tuple[int, ...]:
        """Plays a game to its end, from its start or from `game`, and returns the winners."""
        return self._run(_Bots.play, fixture, game)

    def move(self, fixture: Fixture, view: View) -> Move:
        return self._run(_Bots.move, fixture, view)

    def moves_made(self) -> list[Move]:
        """The moves of the last job, also if it ended in a `BotError`."""
        return [Move(text.value.decode()) for text in self._notes.moves[: self._notes.made]]

    def effort(self, bot: str) -> tuple[float, float]:
        """How many moves this bot has made here, and their CPU seconds."""
        place = self._bots.index(bot)
        return self._notes.answers[place], self._notes.cpu_seconds[place]

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._process:
                self._process.kill()
                self._process.join()

    def start(self) -> None:
        """Loads the bots, unless the process is still there."""
        with self._starting:
            if self._closed:
                raise ArenaError("the arena was stopped")
            if self._process:
                return
            self._pipe, theirs = _SPAWN.Pipe()
            process = _SPAWN.Process(target=_serve, args=(theirs, self._notes, self._bots))
            process.start()
            theirs.close()
            self._process = process
        self._notes.thinking_since = time.monotonic()
        try:
            failure = self._receive(_LOAD_SECONDS)
        except BotError as error:
            failure = f"while being loaded, a bot {error}"
        if failure:
            raise ArenaError(str(failure))

    def _run(self, job: Callable[..., _Answer], *arguments: object) -> _Answer:
        self.start()
        self._notes.thinking_since = self._notes.made = 0
        with suppress(OSError):  # `_receive` says why the process has gone
            self._pipe.send((job, arguments))
        answer = self._receive(self._move_timeout)
        if isinstance(answer, BotError):
            raise answer
        return cast(_Answer, answer)

    def _receive(self, timeout: float) -> object:
        process = self._process
        assert process is not None
        failure = None
        try:
            while not self._pipe.poll(min(timeout / 4, 0.25)):
                since = self._notes.thinking_since
                if since and time.monotonic() - since > timeout:
                    failure = f"did not answer in {timeout:g} s"
                    break
            else:
                return self._pipe.recv()
        except (EOFError, OSError):
            process.join(1)
        with self._starting:
            process.kill()
            process.join()
            self._process = None
        self._pipe.close()
        raise BotError(failure or f"ended its process with code {process.exitcode}")


class _Bots:
    """The worker's side."""

    def __init__(self, names: tuple[str, ...], notes: _Notes) -> None:
        self._bots = {name: load_bot(name) for name in names}
        self._names, self._notes = names, notes

    def play(self, fixture: Fixture, game: Game | None) -> tuple[int, ...]:
        game = game or fixture.start()
        while game.seat_to_move is not None:
            game = game.play(self.move(fixture, game.view(game.seat_to_move)))
        assert game.result is not None
        return game.result.winners

    def move(self, fixture: Fixture, view: View) -> Move:
        # Seeded for each move, so that it does not matter which process makes it.
        seed = crc32(f"{fixture.seed}/{fixture.number}/{view.turn}".encode())
        random.seed(seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(seed)
        notes, name = self._notes, fixture.bots[view.seat]
        if view.seat in view.resigned:
            move = greedy(view)
        else:
            notes.thinking_since, cpu_before = time.monotonic(), time.process_time()
            move = ask(self._bots[name], view)
            notes.cpu_seconds[self._names.index(name)] += time.process_time() - cpu_before
            notes.answers[self._names.index(name)] += 1
        notes.moves[notes.made].value = move.encode()
        notes.made += 1
        notes.thinking_since = 0
        return move


def _serve(pipe: "Connection[Any, Any]", notes: _Notes, names: tuple[str, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the arena ends its workers itself
    os.dup2(2, 1)  # what a bot prints must not spoil the arena's JSON
    sys.stdout = sys.stderr
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # every core has a worker of its own
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        bots = _Bots(names, notes)
    except BotError as error:
        pipe.send(error)
        return
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            job, arguments = pipe.recv()
            try:
                pipe.send(job(bots, *arguments))
            except BotError as error:
                pipe.send(error)


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
