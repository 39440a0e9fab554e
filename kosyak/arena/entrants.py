"""The bots of a contest, and the processes in which they take turns to think."""

import os
import select
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.identity import Identity, change_in, identity_of
from kosyak.bots.programs.loading import INSTANT, BotError, ask, kind_of
from kosyak.bots.programs.process import SHORTAGES, Doubtful, Late, Shortage
from kosyak.bots.programs.program import Answer, Program, close_all
from kosyak.bots.referee import move_seed, seeded
from kosyak.engine import Strategy, View
from kosyak.internal.terminal import printable

_MOST_PROCESSES = 128
_PROOFS = 3
"""Once a bot has failed so often in one way with the machine to itself, that way is its own."""
_OWN_FILES, _FILES_TO_START, _FILES_TO_RUN = 24, 6, 2
_STDERR = 2

Player = Callable[[View, str], Answer]
"""Takes a view and the game's bot seed. Raises `BotError` for what is the bot's own fault."""
_T = TypeVar("_T")


class Stopped(Exception):
    """The contest is ending, so no more moves are made."""


class MachineTrouble(Exception):
    """The machine cannot start even one bot, or cannot take what it prints."""


class BotChanged(Exception):
    """A bot's files are no longer those with which the contest began."""


@dataclass(eq=False)
class _Slot:
    bot: str
    seat: int
    """It plays no other, and so never sees two hands of one deal."""
    program: Program
    games: int = 0
    is_busy: bool = False
    used_at: float = 0


class Entrants:
    """Any thread may use it, and `jobs` bots think at once."""

    def __init__(
        self,
        bots: Mapping[str, str | Strategy],
        *,
        players: int = 2,
        jobs: int = 1,
        timeout: float = 0,
        most_bytes: int | None = None,
        logs: Mapping[str, Path] | None = None,
        identities: Mapping[str, Identity] | None = None,
    ) -> None:
        self._bots, self._logs, self._identities = bots, logs or {}, identities or {}
        self._timeout, self._most_bytes = timeout, most_bytes
        files = (2**16 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")) - _OWN_FILES
        self.jobs = max(min(jobs, files // (_FILES_TO_START + _FILES_TO_RUN * players)), 1)
        self._least_room = self.jobs * players
        room = (files - _FILES_TO_START * self.jobs) // _FILES_TO_RUN
        self._room = max(min(room, max(_MOST_PROCESSES, 2 * self._least_room)), self._least_room)
        self._slots: list[_Slot] = []
        self._changed = threading.Condition()
        self._thinking = self._wanting_quiet = 0
        self._proofs = Counter[tuple[str, str]]()
        self.is_stopped = False

    def load(self, bot: str) -> str | None:
        """Says why the bot cannot be loaded, if it cannot."""
        if self._in_this_process(bot):
            return None
        try:
            with self._slot(bot, 0) as slot:
                self._fairly(slot, slot.program.load)
        except (BotError, BotChanged) as error:
            return str(error)
        if change := self._change_in(bot):
            return f"{change} by itself. Keep what it learns in a file that is not source code"
        return None

    @contextmanager
    def seated(self, bot: str, seat: int) -> Iterator[Player]:
        if function := self._in_this_process(bot):
            yield partial(_answer_here, function)
            return
        with self._slot(bot, seat) as slot:
            yield lambda *question: self._fairly(slot, partial(slot.program.answer, *question))

    def stop(self) -> None:
        """Nobody waits for a bot for long any more."""
        self.is_stopped = True
        for slot in self._slots:
            slot.program.hurry(1)

    def close(self) -> None:
        close_all(slot.program for slot in self._slots)

    def _in_this_process(self, name: str) -> Strategy | None:
        bot = self._bots[name]
        return bot if callable(bot) else BUILT_IN[bot] if bot in INSTANT else None

    @contextmanager
    def _slot(self, bot: str, seat: int) -> Iterator[_Slot]:
        with self._changed:
            own = [slot for slot in self._slots if (slot.bot, slot.seat) == (bot, seat)]
            if all(slot.games for slot in own) and len(own) < self.jobs:
                source, log = str(self._bots[bot]), self._logs.get(bot)
                own = [_Slot(bot, seat, Program.of(source, self._timeout, log, self._most_bytes))]
                self._slots += own
            slot = min(own, key=lambda slot: (slot.games, -slot.used_at))
            slot.games += 1
        try:
            yield slot
        finally:
            with self._changed:
                slot.games -= 1

    def _fairly(self, slot: _Slot, work: Callable[[], _T]) -> _T:
        """A failure that the machine may have caused counts only if it happens again alone."""
        try:
            with self._turn(slot, is_alone=False):
                return work()
        except Doubtful as error:
            if self.is_stopped:
                raise Stopped from None
            doubt, fault = type(error), (slot.bot, kind_of(error.discreet))
            if self._proofs[fault] >= _PROOFS and doubt is not Shortage:
                raise
            self._announce_second_try(slot.bot, error)
        running = sum(each.program.is_started for each in self._slots)
        with self._turn(slot, is_alone=True):
            try:
                done = work()
            except Shortage as error:
                raise MachineTrouble(f"{slot.bot} {error}") from None
            except BotError:
                self._proofs[fault] += 1
                raise
            del self._proofs[fault]
            if doubt is not Late:
                self._room = max(min(self._room, running * 3 // 4), self._least_room)
            return done

    def _announce_second_try(self, bot: str, error: BotError) -> None:
        """It goes where the bot prints, since a full disk or an unread pipe there fails a bot."""
        log, line = self._logs.get(bot), printable(f"Trying {bot} again, alone: {error.discreet}")
        try:
            if not log and sys.platform != "win32":
                select.select([], [_STDERR], [])
            with open(log or _STDERR, "ab", closefd=bool(log)) as output:
                output.write(f"{line}\n".encode())
        except OSError as failure:
            if failure.errno not in SHORTAGES:  # The second try frees files and memory.
                raise MachineTrouble(
                    f"cannot write {log or 'stderr'}: {failure.strerror}"
                ) from None

    @contextmanager
    def _turn(self, slot: _Slot, *, is_alone: bool) -> Iterator[None]:
        """Waits until the slot may think, and ends the processes that there is no room for."""

        def may_think() -> bool:
            if is_alone:
                return not self._thinking
            return not (slot.is_busy or self._wanting_quiet) and self._thinking < self.jobs

        with self._changed:
            self._wanting_quiet += is_alone
            self._changed.wait_for(may_think)
            self._thinking += 1
            slot.is_busy, slot.used_at = True, time.monotonic()
            leaving = [*self._slots] if is_alone else self._make_room(slot)
            for each in leaving:
                each.is_busy = True
        try:
            if self.is_stopped:
                raise Stopped
            if leaving:
                close_all(each.program for each in leaving)
            # A new process would run the new code, and one row would then count two bots.
            if not slot.program.is_started and (change := self._change_in(slot.bot)):
                raise BotChanged(change)
            yield
        finally:
            with self._changed:
                for each in (slot, *leaving):
                    each.is_busy = False
                self._thinking -= 1
                self._wanting_quiet -= is_alone
                self._changed.notify_all()

    def _change_in(self, bot: str) -> str | None:
        return change_in(bot, self._identities[bot], identity_of(str(self._bots[bot])))

    def _make_room(self, newcomer: _Slot) -> list[_Slot]:
        if newcomer.program.is_started:
            return []
        running = [slot for slot in self._slots if slot.is_busy or slot.program.is_started]
        idle = [slot for slot in running if not slot.is_busy]
        idle.sort(key=lambda slot: (slot.games, slot.used_at))
        return idle[: max(len(running) - self._room, 0)]


def _answer_here(bot: Strategy, view: View, bot_seed: str) -> Answer:
    with seeded(move_seed(bot_seed, view.turn)):
        cpu, wall = time.thread_time(), time.perf_counter()
        move = ask(bot, view)
        return Answer(move, time.thread_time() - cpu, time.perf_counter() - wall)
