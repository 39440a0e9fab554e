"""The bots in a contest: where each one runs, and how long it has thought."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from kosyak.bots import BUILT_IN
from kosyak.engine import Move, Strategy, View
from kosyak.internal.bot_loading import BotError, ask, seed_generators
from kosyak.internal.programs.program import Program

# These take less time over a move than another process would take to hear of it.
_INSTANT = ("random", "greedy", "casual")
_GLOBAL_GENERATORS = threading.Lock()


class InProcess:
    def __init__(self, bot: Strategy) -> None:
        self._bot = bot

    def answer(self, view: View, seed: int) -> tuple[Move, float | None]:
        with _GLOBAL_GENERATORS:
            seed_generators(seed)
            began = time.thread_time()
            return ask(self._bot, view), time.thread_time() - began


class Entrant:
    """A bot, with a process for each seat that it holds at one time. Any thread may use it."""

    def __init__(self, bot: str | Strategy, timeout: float = 0, log: Path | None = None) -> None:
        self._bot = BUILT_IN[bot] if isinstance(bot, str) and bot in _INSTANT else bot
        self._timeout, self._log = timeout, log
        self.programs: list[Program] = []
        self._idle: list[Program] = []
        self._lock = threading.Lock()
        self._moves, self._wall, self._cpu = 0, 0.0, 0.0
        self._is_cpu_known = True

    @contextmanager
    def seated(self) -> Iterator[InProcess | Program]:
        if not isinstance(self._bot, str):
            yield InProcess(self._bot)
            return
        with self._lock:
            if not self._idle:
                self.programs.append(Program.of(self._bot, self._timeout, self._log))
                self._idle.append(self.programs[-1])
            program = self._idle.pop()
        try:
            yield program
        finally:
            self._idle.append(program)

    def load(self) -> str | None:
        """Says why the bot cannot be loaded, if it cannot."""
        try:
            with self.seated() as player:
                if isinstance(player, Program):
                    player.start()
        except BotError as error:
            return str(error)
        return None

    def move(self, player: InProcess | Program, view: View, seed: int) -> Move:
        if not isinstance(player, InProcess):
            player.start()  # before the clock does
        began = time.perf_counter()
        move, cpu = player.answer(view, seed)
        wall = time.perf_counter() - began
        with self._lock:
            self._moves += 1
            self._wall += wall
            self._cpu += cpu or 0
            self._is_cpu_known = cpu is not None
        return move

    def ms_per_move(self) -> tuple[float | None, float]:
        """Of CPU time, which is not known for a command, and of wall time."""
        scale = 1000 / max(self._moves, 1)
        return self._cpu * scale if self._is_cpu_known else None, self._wall * scale


@contextmanager
def loaded(entrants: Mapping[str, Entrant], jobs: int) -> Iterator[dict[str, str]]:
    """Gives the reason for each bot that cannot be loaded. Afterwards, lets all the bots exit."""
    try:
        with threads_for(entrants.values(), jobs) as threads:
            reasons = list(threads.map(Entrant.load, entrants.values()))
        yield {name: reason for name, reason in zip(entrants, reasons, strict=True) if reason}
    finally:
        programs = [program for entrant in entrants.values() for program in entrant.programs]
        with ThreadPoolExecutor(32) as threads:
            threads.map(Program.close, programs)


@contextmanager
def threads_for(entrants: Iterable[Entrant], jobs: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that wait for these bots. After an error or Ctrl-C, they do not wait for long."""
    threads = ThreadPoolExecutor(jobs)
    try:
        yield threads
    except BaseException:
        for entrant in entrants:
            for program in entrant.programs:
                program.hurry(1)
        raise
    finally:
        threads.shutdown(cancel_futures=True)
