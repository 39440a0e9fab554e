"""A game as its setup and its events, with all that follows from them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from kosyak.bots.referee import STAND_IN
from kosyak.engine import PASS, Game, Move
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._base.value import value
from kosyak_service._table.attendance import Attendance, Mover, Standing, Turn
from kosyak_service._table.encoding import events
from kosyak_service._table.setup import Setup

_SHORT_HISTORY = 500
# There are only a few hundred different turns, so all games share them to save memory.
_turn = cache(Turn)


class Diverged(Exception):
    """The store's events do not go on from ours, as after a failover that lost some."""


@value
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
        first = events.placed([started.SerializeToString()], 0, now, 0, game.seat_to_move)
        return cls(setup, game, first, created_at=now, active_at=now)

    @classmethod
    def unplayed(cls, setup: Setup) -> "GameLog":
        return cls(setup, setup.start())

    def caught_up(self, stored_events: bytes) -> "GameLog":
        """Replays stored events through the rules. They must include this log's last event."""
        known = len(self.events)
        news = events.decoded(stored_events, from_sequence=known)
        # An event has its time to the microsecond, so it tells one history from another.
        if known and not (news and events.encoded(news.pop(0)) == self.events[-1]):
            raise Diverged
        if not news:
            return self
        # The engine copies the history at each move, which would make a long replay quadratic.
        history = self.game.history if known > _SHORT_HISTORY else ()
        game = replace(self.game, history=()) if history else self.game
        turns, attendance, abort_cause = list(self.turns), self.attendance, self.abort_cause
        for sequence, event in enumerate(news, known + 1):
            if event.sequence != sequence:
                raise ValueError(f"event {sequence} of {self.setup.game_id} is not in the store")
            match kind := event.WhichOneof("kind"):
                case "card_played" | "pile_taken":
                    made = getattr(event, kind)
                    move = PASS if kind == "pile_taken" else codec.play_from_wire(made)
                    game = game.play(move)
                    turns.append(_turn(made.seat, move, event.mover))
                    continue
                case "seat_resigned":
                    game = game.resign(event.seat_resigned.seat)
                case "game_ended" if abort_cause := event.game_ended.result.abort_cause:
                    game = game.void() if game.result else game.abort()
            attendance = attendance.after(event, len(turns))
        return GameLog(
            self.setup,
            replace(game, history=history + game.history) if history else game,
            self.events + tuple(map(events.encoded, news)),
            tuple(turns),
            attendance,
            abort_cause,
            created_at=self.created_at if known else news[0].time.ToMicroseconds(),
            active_at=news[-1].time.ToMicroseconds(),
        )

    def with_setup(self, setup: Setup) -> "GameLog":
        return self if setup is self.setup else replace(self, setup=setup)

    def moved(self, move: Move, mover: Mover, now: int) -> "GameLog":
        turns = *self.turns, _turn(self.game.seat_to_move, move, mover)
        return self._became(self.game.play(move), turns, self.attendance, mover, now)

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
        event = pb.Event(mover=mover, seat_resigned=pb.SeatResigned(seat=seat))
        attendance = self.attendance.after(event, len(self.turns))
        return self._became(self.game.resign(seat), self.turns, attendance, mover, now)

    def aborted(self, cause: pb.AbortCause.ValueType, now: int) -> "GameLog":
        return self._aborted(self.game.abort(), self.turns, self.attendance, (), cause, now)

    def announced(self, event: pb.Event, now: int) -> "GameLog":
        """Adds an event that is no part of the rules. A finished log stays as it is."""
        if self.game.result:
            return self
        attendance = self.attendance.after(event, len(self.turns))
        return self._record(self.game, self.turns, attendance, [event.SerializeToString()], now)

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

    def hides_hand_of(self, seat: int) -> bool:
        """A seat that asked for the game must come to see its cards, or it would pick its games."""
        is_awaited = self.setup.turn_timeout > 0 and not (
            self.game.result or self.has_shown_up(seat)
        )
        return is_awaited and seat in self.setup.asked_by

    def wins(self) -> tuple[int, ...]:
        """For each seat, at this table, up to and including this game."""
        earlier, result = self.setup.earlier_wins, self.game.result
        if result is None:
            return earlier
        return tuple(wins + (seat in result.winners) for seat, wins in enumerate(earlier))

    def departure(self, seat: int) -> pb.Departure.ValueType:
        return Standing(self.setup, self.attendance, self.turns).departure(seat, self.game.result)

    def outcome(self) -> pb.Game:
        """What the end of the game makes public."""
        assert self.game.result
        result = codec.result_to_wire(self.game.result)
        result.abort_cause = self.abort_cause
        return pb.Game(result=result, seed=self.setup.stored().seed)

    def has_people(self) -> bool:
        bots, resigned = self.setup.bots, self.game.resigned
        return bots.count("") > [bots[seat] for seat in resigned].count("")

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

    def _became(
        self, game: Game, turns: tuple[Turn, ...], attendance: Attendance, mover: Mover, now: int
    ) -> "GameLog":
        kinds = events.kinds_of(game.history[len(self.game.history) :], mover)
        if game.result and Standing(self.setup, attendance, turns).voids(game.result):
            cause = pb.ABORT_CAUSE_NO_OPPONENT
            return self._aborted(game.void(), turns, attendance, kinds[:-1], cause, now)
        return self._record(game, turns, attendance, kinds, now)

    def _aborted(
        self,
        game: Game,
        turns: tuple[Turn, ...],
        attendance: Attendance,
        last_act: Sequence[bytes],
        cause: pb.AbortCause.ValueType,
        now: int,
    ) -> "GameLog":
        ended = codec.happening_to_wire(game.history[-1])
        ended.game_ended.result.abort_cause = cause
        log = self._record(game, turns, attendance, [*last_act, ended.SerializeToString()], now)
        return replace(log, abort_cause=cause)

    def _record(
        self,
        game: Game,
        turns: tuple[Turn, ...],
        attendance: Attendance,
        kinds: Sequence[bytes],
        now: int,
    ) -> "GameLog":
        # Replicas' times differ slightly, and events should not seem to go back in time. A large
        # difference means that the earlier time was wrong, so that one is not carried on.
        now = self.active_at if now < self.active_at < now + SECOND else now
        added = events.placed(kinds, len(self.events), now, self.game.turn, game.seat_to_move)
        return GameLog(
            self.setup,
            game,
            self.events + added,
            turns,
            attendance,
            self.abort_cause,
            self.created_at,
            now,
        )
