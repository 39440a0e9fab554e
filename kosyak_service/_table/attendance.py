"""Who came to a game, who took part and who left, and so whether its result counts.

`Standing` is the one place for the rules under "Who has won" in docs/api.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from kosyak.engine import Move, Result
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.value import value
from kosyak_service._table.setup import Setup

Mover: TypeAlias = pb.Mover.ValueType

_DEPARTURES = {
    pb.MOVER_CLIENT: pb.DEPARTURE_RESIGNED,
    pb.MOVER_CLOCK: pb.DEPARTURE_TIMED_OUT,
    pb.MOVER_HOST: pb.DEPARTURE_REMOVED,
}


class Turn(NamedTuple):
    seat: int
    move: Move
    mover: Mover


@dataclass(frozen=True, slots=True)
class Attendance:
    """Who has come and gone, and whether the clock runs."""

    shown_up: frozenset[int] = frozenset()
    """Kept only in a game with a turn clock."""
    too_late: frozenset[int] = frozenset()
    """The seats that had not shown up when they were resigned."""
    clock_started: bool = False
    is_stopped: bool = False
    has_been_stopped: bool = False
    resignations: tuple[tuple[int, Mover], ...] = ()
    """Each seat, and who resigned it."""
    arrivals: tuple[tuple[int, int], ...] = ()
    """Each seat that changed hands, and after how many turns."""

    def after(self, event: pb.Event, turns_made: int) -> "Attendance":
        match event.WhichOneof("kind"):
            case "seat_shown_up":
                return replace(self, shown_up=self.shown_up | {event.seat_shown_up.seat})
            case "seat_changed" | "invitation_accepted" as kind:
                arrivals = dict([*self.arrivals, (getattr(event, kind).seat, turns_made)])
                return replace(self, arrivals=tuple(arrivals.items()))
            case "clock_started":
                return replace(self, clock_started=True, is_stopped=False)
            case "clock_stopped":
                return replace(self, is_stopped=True, has_been_stopped=True)
            case "wait_resumed":
                return replace(self, is_stopped=False)
            case "seat_resigned":
                seat = event.seat_resigned.seat
                return replace(
                    self,
                    resignations=(*self.resignations, (seat, event.mover)),
                    too_late=self.too_late | ({seat} - self.shown_up),
                )
        return self


@value
class Standing:
    setup: Setup
    attendance: Attendance
    turns: Sequence[Turn]

    def voids(self, result: Result) -> bool:
        """Whether a game that the rules have just ended must count for nobody."""
        return any(map(self._wins_unearned, result.winners)) or self._was_played_alone()

    def departure(self, seat: int, result: Result | None) -> pb.Departure.ValueType:
        mover = dict(self.attendance.resignations).get(seat)
        if mover is None and (result is None or seat in result.winners):
            return pb.DEPARTURE_UNSPECIFIED
        is_bound = not self.setup.asked_by or self.setup.bots[seat] or self._took_part(seat)
        if not (is_bound and self._came(seat)):
            return pb.DEPARTURE_NEVER_CAME
        return pb.DEPARTURE_UNSPECIFIED if mover is None else _DEPARTURES[mover]

    def _wins_unearned(self, seat: int) -> bool:
        movers = {turn.mover for turn in self.turns if turn.seat == seat}
        return not self._came(seat) or movers == {pb.MOVER_CLOCK}

    def _was_played_alone(self) -> bool:
        if not self.setup.asked_by:
            return False
        bots, is_taken = self.setup.bots, self.setup.was_taken_in_time
        clients = [seat for seat, bot in enumerate(bots) if not bot and is_taken(seat)]
        is_against_bots = len(clients) < 2 and any(bots)
        # Whoever resigns is bound by the game, or a bad hand would cost its dealer nothing.
        if is_against_bots or any(map(self._gave_up, clients)):
            return False
        return sum(map(self._took_part, clients)) < 2

    def _took_part(self, seat: int) -> bool:
        return (
            (seat in self.setup.asked_by and self._came(seat))
            or self._gave_up(seat)
            or any(turn.seat == seat and turn.mover == pb.MOVER_CLIENT for turn in self.turns)
        )

    def _gave_up(self, seat: int) -> bool:
        return (seat, pb.MOVER_CLIENT) in self.attendance.resignations

    def _came(self, seat: int) -> bool:
        """With no turn clock, all that is known is whether the seat was taken."""
        if self.setup.bots[seat] or not self.setup.turn_timeout:
            return self.setup.was_taken_in_time(seat)
        return seat in self.attendance.shown_up - self.attendance.too_late
