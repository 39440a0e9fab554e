"""A game as its setup and its events, with all that follows from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, TypeAlias

from kosyak.bots.referee import STAND_IN
from kosyak.engine import PASS, Game, Move
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._table.encoding import events
from kosyak_service._table.setup import Setup

Mover: TypeAlias = pb.Mover.ValueType

_SHORT_HISTORY = 500
_DEPARTURES = {
    pb.MOVER_CLIENT: pb.DEPARTURE_RESIGNED,
    pb.MOVER_CLOCK: pb.DEPARTURE_TIMED_OUT,
    pb.MOVER_HOST: pb.DEPARTURE_REMOVED,
}


class Diverged(Exception):
    """The store's events do not go on from ours, as after a failover that lost some."""


class Turn(NamedTuple):
    seat: int
    move: Move
    mover: Mover


# There are only a few hundred different turns, so all games share them to save memory.
_turn = cache(Turn)


@dataclass(frozen=True, slots=True)
class Attendance:
    """Who has come and gone, and whether the clock runs."""

    shown_up: frozenset[int] = frozenset()
    """Kept only in a game with a turn clock."""
    clock_started: bool = False
    is_stopped: bool = False
    has_been_stopped: bool = False
    resignations: tuple[tuple[int, Mover, bool], ...] = ()
    """Each seat, who resigned it, and whether it had shown up by then."""
    arrivals: tuple[tuple[int, int], ...] = ()
    """Each seat that changed hands, and after how many turns."""


@dataclass(frozen=True, slots=True, repr=False)
class GameLog:
    """Each change returns a longer log. Times are microseconds."""

    setup: Setup
    game: Game
    events: tuple[bytes, ...] = ()
    turns: tuple[Turn, ...] = ()
    attendance: Attendance = Attendance()
    abort_cause: pb.AbortCause.ValueType = pb.ABORT_CAUSE_UNSPECIFIED
    created_at: int = 0
    active_at: int = 0

    @classmethod
    def begin(cls, setup: Setup, now: int) -> "GameLog":
        game = setup.start()
        started = codec.happening_to_wire(game.history[0])
        return cls(setup, game)._record(game, [started], now, turn=0)

    @classmethod
    def unplayed(cls, setup: Setup) -> "GameLog":
        return cls(setup, setup.start())

    def has_event(self, sequence: int, event: bytes) -> bool:
        """An event has its time to the microsecond, so it tells one history from another."""
        own = self.events[sequence - 1] if sequence <= len(self.events) else b""
        return own == event or events.decoded(own) == events.decoded(event)

    def caught_up(self, stored_events: bytes) -> "GameLog":
        """Replays stored events through the rules. They must include this log's last event."""
        ordered, known = events.decoded(stored_events), len(self.events)
        overlap = [events.encoded(event) for event in ordered if event.sequence == known]
        if known and not (overlap and self.has_event(known, overlap[0])):
            raise Diverged
        ordered = [event for event in ordered if event.sequence > known]
        # The engine copies the history at each move, which would make a long replay quadratic.
        history = self.game.history if known > _SHORT_HISTORY else ()
        game = replace(self.game, history=()) if history else self.game
        for sequence, event in enumerate(ordered, len(self.events) + 1):
            if event.sequence != sequence:
                raise ValueError(f"event {sequence} of {self.setup.game_id} is not in the store")
            match event.WhichOneof("kind"):
                case "card_played":
                    game = game.play(codec.play_from_wire(event.card_played))
                case "pile_taken":
                    game = game.play(PASS)
                case "seat_resigned":
                    game = game.resign(event.seat_resigned.seat)
                case "game_ended" if event.game_ended.result.abort_cause:
                    game = game.abort()
        if history:
            game = replace(game, history=history + game.history)
        timed = [(event, event.time.ToMicroseconds()) for event in ordered]
        return self._extend(game, timed, map(events.encoded, ordered))

    def with_setup(self, setup: Setup) -> "GameLog":
        return self if setup is self.setup else replace(self, setup=setup)

    def moved(self, move: Move, mover: Mover, now: int) -> "GameLog":
        return self._became(self.game.play(move), mover, now)

    def timed_out(self, move: Move, now: int) -> "GameLog":
        """The clock makes the move, and resigns the seat if that was one timeout too many."""
        seat, most = self.game.seat_to_move, self.setup.resign_after_timeouts
        assert seat is not None
        since = dict(self.attendance.arrivals).get(seat, 0)
        movers = [*(turn.mover for turn in self.turns[since:] if turn.seat == seat), pb.MOVER_CLOCK]
        moved = self.moved(move, pb.MOVER_CLOCK, now)
        if movers[-most:] != [pb.MOVER_CLOCK] * most:
            return moved
        # A move that would end the game is not made, or the seat could win by running out of time.
        return (self if moved.game.result else moved).resigned(seat, pb.MOVER_CLOCK, now)

    def resigned(self, seat: int, mover: Mover, now: int) -> "GameLog":
        return self._became(self.game.resign(seat), mover, now)

    def aborted(self, cause: pb.AbortCause.ValueType, now: int) -> "GameLog":
        game = self.game.abort()
        ended = codec.happening_to_wire(game.history[-1])
        ended.game_ended.result.abort_cause = cause
        return self._record(game, [ended], now)

    def announced(self, event: pb.Event, now: int) -> "GameLog":
        """Adds an event that is no part of the rules. A finished log stays as it is."""
        return self if self.game.result else self._record(self.game, [event], now)

    def shown_to(self, seat: int | None, now: int) -> "GameLog":
        if seat is None or not self.setup.turn_timeout or self.has_shown_up(seat):
            return self
        log = self.announced(pb.Event(seat_shown_up=pb.SeatShownUp(seat=seat)), now)
        return log.with_clock_started_if_ready(now)

    def with_clock_started_if_ready(self, now: int) -> "GameLog":
        """Starts the clock if no seat is left to wait for."""
        is_ready = not (self.waits_for_latecomers() or self.attendance.is_stopped)
        return self.with_clock_started(now) if is_ready else self

    def waits_for_latecomers(self) -> bool:
        playing = set(range(len(self.setup.bots))) - self.game.resigned
        return not (self.attendance.clock_started or all(map(self.has_shown_up, playing)))

    def with_clock_started(self, now: int) -> "GameLog":
        if self.is_clock_running() or not self.setup.turn_timeout:
            return self
        return self.announced(pb.Event(clock_started=pb.ClockStarted()), now)

    def is_clock_running(self) -> bool:
        return self.attendance.clock_started and not self.attendance.is_stopped

    def has_shown_up(self, seat: int) -> bool:
        is_there = seat in self.attendance.shown_up or bool(self.setup.bots[seat])
        return is_there and self.setup.turn_timeout > 0

    def wins(self) -> tuple[int, ...]:
        """For each seat, at this table, up to and including this game."""
        earlier, result = self.setup.earlier_wins, self.game.result
        if result is None:
            return earlier
        return tuple(wins + (seat in result.winners) for seat, wins in enumerate(earlier))

    def departure(self, seat: int) -> pb.Departure.ValueType:
        for resigned, mover, had_shown_up in self.attendance.resignations:
            if resigned == seat:
                came = self._has_come(seat) and (had_shown_up or not self.setup.turn_timeout)
                return _DEPARTURES[mover] if came else pb.DEPARTURE_NEVER_CAME
        if self.game.result and not self._has_come(seat):
            return pb.DEPARTURE_NEVER_CAME
        return pb.DEPARTURE_UNSPECIFIED

    def outcome(self) -> pb.Game:
        """What the end of the game makes public."""
        assert self.game.result
        result = codec.result_to_wire(self.game.result)
        result.abort_cause = self.abort_cause
        return pb.Game(result=result, seed=self.setup.stored().seed)

    def has_people(self) -> bool:
        bots, resigned = self.setup.bots, self.game.resigned
        return bots.count("") > sum(not bots[seat] for seat in resigned)

    def bot_to_move(self) -> str | None:
        seat = self.game.seat_to_move
        if seat is None:
            return None
        return STAND_IN.__name__ if seat in self.game.resigned else self.setup.bots[seat] or None

    def turn_and_allowance(self) -> tuple[int, int | None]:
        """The turn being timed, or 0 for the wait for latecomers, and the time allowed, if any."""
        if not self.attendance.clock_started:
            return 0, self.setup.show_up_timeout
        return self.game.turn, None if self.bot_to_move() else self.setup.turn_timeout

    def _became(self, game: Game, mover: Mover, now: int) -> "GameLog":
        if game.result and not self._may_win(game.result.winners):
            return self.aborted(pb.ABORT_CAUSE_NO_OPPONENT, now)
        kinds = events.kinds_of(game.history[len(self.game.history) :], mover)
        return self._record(game, kinds, now)

    def _may_win(self, winners: Iterable[int]) -> bool:
        """Nobody wins by staying away, or by dealing to seats that have left."""
        came = set(filter(self._has_come, range(len(self.setup.bots))))
        return came.issuperset(winners) and came != {self.setup.dealt_by()}

    def _has_come(self, seat: int) -> bool:
        """With no turn clock, all that is known is whether the seat was taken."""
        return self.has_shown_up(seat) if self.setup.turn_timeout else not self.setup.is_open(seat)

    def _record(
        self, game: Game, kinds: list[pb.Event], now: int, turn: int | None = None
    ) -> "GameLog":
        """`kinds` are events that lack only their place in the log. They are not changed."""
        # Replicas' times differ slightly, and events should not seem to go back in time. A large
        # difference means that the earlier time was wrong, so that one is not carried on.
        now = self.active_at if now < self.active_at < now + SECOND else now
        turn = self.game.turn if turn is None else turn
        encoded = events.placed(kinds, len(self.events), now, turn, game.seat_to_move)
        return self._extend(game, [(kind, now) for kind in kinds], encoded)

    def _extend(
        self, game: Game, timed: list[tuple[pb.Event, int]], encoded: Iterable[bytes]
    ) -> "GameLog":
        turns, attendance, abort_cause = [], self.attendance, self.abort_cause
        created_at = self.created_at
        for event, time in timed:
            match event.WhichOneof("kind"):
                case "card_played":
                    played = event.card_played
                    turns.append(_turn(played.seat, codec.play_from_wire(played), event.mover))
                case "pile_taken":
                    turns.append(_turn(event.pile_taken.seat, PASS, event.mover))
                case "game_started":
                    created_at = time
                case "seat_shown_up":
                    shown_up = attendance.shown_up | {event.seat_shown_up.seat}
                    attendance = replace(attendance, shown_up=shown_up)
                case "seat_changed" | "invitation_accepted" as kind:
                    arrival = getattr(event, kind).seat, len(self.turns) + len(turns)
                    arrivals = dict([*attendance.arrivals, arrival])
                    attendance = replace(attendance, arrivals=tuple(arrivals.items()))
                case "clock_started":
                    attendance = replace(attendance, clock_started=True, is_stopped=False)
                case "clock_stopped":
                    attendance = replace(attendance, is_stopped=True, has_been_stopped=True)
                case "wait_resumed":
                    attendance = replace(attendance, is_stopped=False)
                case "seat_resigned":
                    seat = event.seat_resigned.seat
                    had_shown_up = seat in attendance.shown_up or bool(self.setup.bots[seat])
                    resignations = *attendance.resignations, (seat, event.mover, had_shown_up)
                    attendance = replace(attendance, resignations=resignations)
                case "game_ended":
                    abort_cause = event.game_ended.result.abort_cause
        return GameLog(
            self.setup,
            game,
            self.events + tuple(encoded),
            self.turns + tuple(turns),
            attendance,
            abort_cause,
            created_at,
            active_at=timed[-1][1] if timed else self.active_at,
        )
