"""When things fall due at a table.

Each lane of the store has a clock, which stands while its server cannot take moves. A table's times
are on one of those clocks: that of the server to which the seat to move is connected, or else that
of the server which began the turn. So trouble pauses the tables that it touches and no others, and
a pause is one number, however many tables and earlier pauses there are.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.game_log import GameLog

# After a pause, clients need a moment to connect again.
_LEAST_TIME_LEFT = 5 * SECOND
# Or a short pause every few seconds would keep every clock from running out.
_MOST_TOPPED_UP = 15 * SECOND

Connections = frozenset[tuple[int, int]]
"""Each is a seat, and the server to which it is connected."""


class Reading(NamedTuple):
    """A lane's clock at this moment."""

    now: int
    shift: int
    """Added to a time on this clock, it gives the store's time."""
    resumed_at: int
    """When its last pause ended."""


class Lanes(Protocol):
    @property
    def own(self) -> int: ...

    def read(self, lane: int) -> Reading: ...

    def lane_of(self, server: int) -> int | None:
        """None if that server is silent, or has gone."""


class Timing(NamedTuple):
    lane: int = 0
    active_at: int = 0
    """The time of the game's last event."""
    deadline: int | None = None
    is_for_showing_up: bool = False
    time_left: int | None = None
    """In place of the deadline, while the host has stopped the clock."""
    lacks_bot: bool = False
    """The lane's server lacks the bot that is to move, so any server that has it may step in."""

    def runs_out_at(self, allowed: int, clock: Reading) -> int:
        assert self.deadline is not None
        least = clock.resumed_at + min(allowed, _LEAST_TIME_LEFT)
        return max(self.deadline, min(least, self.deadline + _MOST_TOPPED_UP))


def next_timing(
    timing: Timing, before: GameLog | None, log: GameLog, connections: Connections, lanes: Lanes
) -> Timing:
    """For `log`, where `timing` is that of the same game as it was `before`."""
    if log.game.result:
        return Timing()
    phase, allowed = timed = log.timed()
    seat = log.game.seat_to_move if phase and allowed else None
    hosts = [lanes.lane_of(server) for own_seat, server in connections if own_seat == seat]
    if before is None or before.game.turn != log.game.turn:
        # The show-up clock goes on from turn to turn, so its time is carried over.
        lane = lanes.own if lanes.own in hosts else _choose(hosts, lanes.own)
        timing = handed_over(timing, before or log, lane, lanes)
    elif timing.lane not in hosts:
        lane = _choose(hosts, timing.lane)
        timing = handed_over(timing, before, lane, lanes, was_cut_off=None in hosts)
    if before and before.events is log.events:
        return timing
    clock, left = lanes.read(timing.lane), timing.time_left
    deadline = timing.deadline
    if before is None or timed != before.timed():
        deadline, left = None, allowed
    if log.attendance.is_stopped and deadline is not None:
        deadline, left = None, max(0, _time_left(timing, before or log, clock))
    elif not log.attendance.is_stopped and left is not None:
        deadline, left = clock.now + left, None
    return Timing(timing.lane, clock.now, deadline, not phase, left)


def handed_over(
    timing: Timing, log: GameLog, lane: int, lanes: Lanes, *, was_cut_off: bool = False
) -> Timing:
    """The same times, on another lane's clock."""
    if lane == timing.lane:
        return timing
    old, new = lanes.read(timing.lane), lanes.read(lane)
    deadline = timing.deadline
    if deadline is not None:
        least = min(log.timed()[1] or 0, _LEAST_TIME_LEFT) if was_cut_off else 0
        deadline = new.now + max(_time_left(timing, log, old), least)
    active_at = new.now - _time_used(timing, log, old)
    return timing._replace(lane=lane, deadline=deadline, active_at=active_at)


def _time_left(timing: Timing, log: GameLog, clock: Reading) -> int:
    whole = timing.runs_out_at(log.timed()[1] or 0, clock) - timing.active_at
    return whole - _time_used(timing, log, clock)


def _time_used(timing: Timing, log: GameLog, clock: Reading) -> int:
    """Since the last event, and never more than has passed in the store's time.

    A clock that changes keepers goes back to what was saved, and the old keeper's copy is ahead of
    it until that server's next beat.
    """
    return min(clock.now - timing.active_at, max(0, clock.now + clock.shift - log.active_at))


def show_deadline(game: pb.Game | pb.GameSummary, timing: Timing, deadline: int) -> None:
    field = game.show_up_deadline if timing.is_for_showing_up else game.turn_deadline
    field.FromMicroseconds(deadline)


def encode(timing: Timing, connections: Connections) -> bytes:
    stored = stored_pb2.Present(**timing._asdict())
    for seat, server in connections:
        stored.connections.add(seat=seat, server=server)
    return stored.SerializeToString()


def decode(encoded: bytes) -> tuple[Timing, Connections]:
    stored = stored_pb2.Present.FromString(encoded)
    fields = {field.name: value for field, value in stored.ListFields()}
    connections = frozenset((each.seat, each.server) for each in fields.pop("connections", ()))
    return Timing(**fields), connections


def _choose(lanes: Iterable[int | None], otherwise: int) -> int:
    return next((lane for lane in lanes if lane is not None), otherwise)
