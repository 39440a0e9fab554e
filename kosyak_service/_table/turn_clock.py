"""A game's turn clock, as one value.

Its times are in *uptime*: the store's time less all of its downtime, which `_store/heartbeat.py`
counts. So an outage moves every deadline later, with no write to any table.
"""

from dataclasses import replace

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._base.value import value
from kosyak_service._table.game_log import GameLog

_GRACE = 30 * SECOND
# Without a limit, one sick replica could keep every clock from running out.
_MOST_EXTENSIONS = 3


@value
class TurnClock:
    active_at: int = 0
    """When the game's last event happened."""
    began_at: int = 0
    """When the turn began, or was last extended. Trouble, and a bot's pace, count from then."""
    deadline: int | None = None
    """It includes the time bank of the seat to move."""
    time_left: int | None = None
    """Stands in for the deadline while the host has stopped the clock."""
    is_for_showing_up: bool = False
    """The deadline ends the wait for latecomers, and not a turn."""
    extensions: int = 0
    banks: tuple[int, ...] = ()
    """What each seat's time bank held at the last event. Empty if the game has none."""
    bot_claimed_until: int = 0
    """Until then, one replica is asking a slow bot for this turn's move."""

    def extended(self, now: int, trouble_at: int) -> "TurnClock | None":
        """The one rule of grace, for a deadline that has passed. None if the turn is over."""
        if trouble_at <= self.began_at or self.extensions == _MOST_EXTENSIONS:
            return None
        return replace(self, began_at=now, deadline=now + _GRACE, extensions=self.extensions + 1)

    def after(self, before: GameLog | None, log: GameLog, now: int) -> "TurnClock":
        """The clock once the game has gone from `before`, or from its deal, to `log`."""
        if log.game.result:
            return TurnClock()
        if before and before.events is log.events:
            return self
        began_at, extensions, claim = self.began_at, self.extensions, self.bot_claimed_until
        if before is None or before.game.turn != log.game.turn:
            began_at, extensions, claim = now, 0, 0
        if not log.setup.turn_timeout:
            return TurnClock(now, began_at, bot_claimed_until=claim)
        turn, allowed = log.turn_and_allowance()
        banks, left = self._banks_after(before, log, now), self._left_at(now)
        seat = log.game.seat_to_move or 0
        if before is None or before.turn_and_allowance() != (turn, allowed):
            left = allowed
            if turn and left is not None:
                began_at, left = now, left + (banks[seat] if banks else 0)
        elif turn and left is not None and banks:
            # A guest who takes an empty seat during its turn brings a full bank.
            left += banks[seat] - self.banks_at(seat, now)[seat]
        deadline = time_left = None
        if left is not None and log.attendance.is_stopped:
            time_left = max(0, left)
        elif left is not None:
            deadline = now + left
        return TurnClock(now, began_at, deadline, time_left, not turn, extensions, banks, claim)

    def banks_at(self, seat_to_move: int | None, now: int) -> tuple[int, ...]:
        """A seat's bank is the last part of its time, so it never exceeds the time left."""
        if not self.banks or self.is_for_showing_up or (left := self._left_at(now)) is None:
            return self.banks
        # A turn is extended only once its whole bank has run out.
        most = 0 if self.extensions else max(0, left)
        return tuple(min(b, most) if s == seat_to_move else b for s, b in enumerate(self.banks))

    def bot_moves_at(self, pace: int) -> int:
        return self.began_at + pace

    def show_deadline(self, game: pb.Game | pb.GameSummary, downtime: int) -> None:
        if self.deadline is not None:
            field = game.show_up_deadline if self.is_for_showing_up else game.turn_deadline
            field.FromMicroseconds(self.deadline + downtime)

    def _left_at(self, now: int) -> int | None:
        return self.time_left if self.deadline is None else self.deadline - now

    def _banks_after(self, before: GameLog | None, log: GameLog, now: int) -> tuple[int, ...]:
        if not (full := log.setup.time_bank):
            return ()
        if before is None:
            return (full,) * len(log.setup.bots)
        newcomers = dict({*log.attendance.arrivals} - {*before.attendance.arrivals})
        banks = self.banks_at(before.game.seat_to_move, now)
        return tuple(full if seat in newcomers else bank for seat, bank in enumerate(banks))
