"""A game as its setup and its events, with all that follows from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter
from typing import TypeAlias

from kosyak.engine import PASS, CardPlayed, Game, Happening, Move, PileTaken
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._core.encoding import embed, number
from kosyak_service._core.game_setup import Setup

Mover: TypeAlias = pb.Mover.ValueType

_TIMEOUTS_TO_RESIGN = 3
_SEQUENCE = pb.Event.SEQUENCE_FIELD_NUMBER
_EVENTS = pb.StreamEventsResponse.EVENTS_FIELD_NUMBER


@dataclass(frozen=True, slots=True)
class Attendance:
    """Kept only in a game with a turn clock."""

    shown_up: frozenset[int] = frozenset()
    clock_started: bool = False


@dataclass(slots=True, repr=False)
class GameLog:
    """Never changed, but for its memo: each method returns a longer log. Times are microseconds."""

    setup: Setup
    game: Game
    events: tuple[bytes, ...] = ()
    """Each is an encoded StreamEventsResponse with that one event."""
    movers: tuple[Mover, ...] = ()
    """One for each turn."""
    attendance: Attendance = Attendance()
    abort_cause: pb.AbortCause.ValueType = pb.ABORT_CAUSE_UNSPECIFIED
    created_at: int = 0
    turn_started_at: int = 0
    active_at: int = 0
    public_view: bytes | None = None
    """The memo of `views`."""

    @classmethod
    def begin(cls, setup: Setup, now: int) -> "GameLog":
        game = setup.start()
        started = codec.happening_to_wire(game.history[0])
        return cls(setup, game)._record(game, [started], now, turn=0)

    @classmethod
    def load(cls, setup: Setup, stored_events: bytes) -> "GameLog":
        return cls(setup, setup.start()).caught_up(stored_events)

    def caught_up(self, stored_events: bytes) -> "GameLog":
        """With the stored events that follow, which are played through the rules again."""
        events = pb.StreamEventsResponse.FromString(stored_events).events
        ordered, game = sorted(events, key=attrgetter("sequence")), self.game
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
        entries = [(e, e.time.ToMicroseconds(), e.SerializeToString()) for e in ordered]
        return self._extend(game, entries)

    def with_setup(self, setup: Setup) -> "GameLog":
        return replace(self, setup=setup, public_view=None)

    def moved(self, move: Move, mover: Mover, now: int) -> "GameLog":
        game = self.game.play(move)
        log = self._record(game, self._news(game, mover), now)
        if mover == pb.MOVER_CLOCK and game.result is None:
            seat = self.game.seat_to_move
            own_turns = [by for mover_seat, _, by in log.turns() if mover_seat == seat]
            if own_turns[-_TIMEOUTS_TO_RESIGN:] == [pb.MOVER_CLOCK] * _TIMEOUTS_TO_RESIGN:
                assert seat is not None
                return log.resigned(seat, pb.MOVER_CLOCK, now)
        return log

    def resigned(self, seat: int, mover: Mover, now: int) -> "GameLog":
        game = self.game.resign(seat)
        return self._record(game, self._news(game, mover), now)

    def aborted(self, cause: pb.AbortCause.ValueType, now: int) -> "GameLog":
        game = self.game.abort()
        ended = codec.happening_to_wire(game.history[-1])
        ended.game_ended.result.abort_cause = cause
        return self._record(game, [ended], now)

    def announced(self, event: pb.Event, now: int) -> "GameLog":
        """With an event that the rules know nothing of. A finished log stays as it is."""
        return self if self.game.result else self._record(self.game, [event], now)

    def shown_to(self, seat: int | None, now: int) -> "GameLog":
        if seat is None or not self.setup.turn_timeout or self.has_shown_up(seat):
            return self
        log = self.announced(pb.Event(seat_shown_up=pb.SeatShownUp(seat=seat)), now)
        everyone = all(map(log.has_shown_up, range(len(self.setup.bots))))
        return log.with_clock_started(now) if everyone else log

    def with_clock_started(self, now: int) -> "GameLog":
        if self.attendance.clock_started or not self.setup.turn_timeout:
            return self
        return self.announced(pb.Event(clock_started=pb.ClockStarted()), now)

    def has_shown_up(self, seat: int) -> bool:
        is_there = seat in self.attendance.shown_up or bool(self.setup.bots[seat])
        return is_there and self.setup.turn_timeout > 0

    def turns(self) -> Iterator[tuple[int, Move, Mover]]:
        """The seat, the move and who made it, for each turn."""
        moves = (
            (happening.seat, happening.move if isinstance(happening, CardPlayed) else PASS)
            for happening in self.game.history
            if isinstance(happening, CardPlayed | PileTaken)
        )
        return ((*move, mover) for move, mover in zip(moves, self.movers, strict=True))

    def bot_to_move(self) -> str | None:
        seat = self.game.seat_to_move
        if seat is None:
            return None
        return "greedy" if seat in self.game.resigned else self.setup.bots[seat] or None

    def deadline(self, up_since: int) -> int | None:
        if not self.attendance.clock_started or self.game.result or self.bot_to_move():
            return None
        return max(self.turn_started_at, up_since) + self.setup.turn_timeout

    def due_at(self, up_since: int) -> int | None:
        """When the server is to make the next move, if it is."""
        if self.bot_to_move():
            return self.turn_started_at + self.setup.bot_pace
        return self.deadline(up_since)

    def _news(self, game: Game, mover: Mover) -> list[pb.Event]:
        cause, *effects = game.history[len(self.game.history) :]
        # An end or a taken pile is rarely seen twice, and would only crowd the cache.
        encode = (
            _kind_of if game.result is None and type(cause) is CardPlayed else _kind_of.__wrapped__
        )
        return [encode(cause, mover), *map(encode, effects)]

    def _record(
        self, game: Game, kinds: list[pb.Event], now: int, turn: int | None = None
    ) -> "GameLog":
        """`kinds` are events that lack only their place in the log. They are not changed."""
        # Replicas' clocks differ a little, and a log's times should not run backwards.
        now = max(now, self.active_at)
        shared = pb.Event(
            turn=self.game.turn if turn is None else turn, next_seat=game.seat_to_move
        )
        time = shared.time
        time.seconds, time.nanos = now // 1_000_000, now % 1_000_000 * 1000
        place = shared.SerializeToString()
        entries = [
            (kind, now, number(_SEQUENCE, sequence) + place + kind.SerializeToString())
            for sequence, kind in enumerate(kinds, len(self.events) + 1)
        ]
        return self._extend(game, entries)

    def _extend(self, game: Game, entries: Sequence[tuple[pb.Event, int, bytes]]) -> "GameLog":
        """Each entry is an event, its time, and its whole encoding."""
        log = GameLog(
            self.setup,
            game,
            self.events,
            self.movers,
            self.attendance,
            self.abort_cause,
            self.created_at,
            self.turn_started_at,
            self.active_at,
        )
        for event, now, encoded in entries:
            log.events += (embed(_EVENTS, encoded),)
            log.active_at = now
            match event.WhichOneof("kind"):
                case "card_played" | "pile_taken":
                    log.movers += (event.mover,)
                    log.turn_started_at = now
                case "game_started":
                    log.created_at = log.turn_started_at = now
                case "seat_shown_up":
                    shown_up = log.attendance.shown_up | {event.seat_shown_up.seat}
                    log.attendance = replace(log.attendance, shown_up=shown_up)
                case "clock_started":
                    log.attendance = replace(log.attendance, clock_started=True)
                    log.turn_started_at = now
                case "game_ended":
                    log.abort_cause = event.game_ended.result.abort_cause
        return log


# Large enough for every two-player discard. Its events are shared, and so never changed.
@lru_cache(maxsize=8192)
def _kind_of(happening: Happening, mover: Mover = pb.MOVER_UNSPECIFIED) -> pb.Event:
    event = codec.happening_to_wire(happening)
    event.mover = mover
    return event
