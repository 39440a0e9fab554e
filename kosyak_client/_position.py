"""A client's place in a game's log."""

from collections.abc import Sequence

from kosyak.engine import Happening
from kosyak.internal.errors import BadCursor
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode


class Position:
    """Also notices when the server's log is no longer the one that the client has read.

    A failover can lose the last moves, and others may be made in their place. So a stream resumes
    one event early, and that event must be the one that the client already has.
    """

    def __init__(self, sequence: int = 0, seen: Sequence[pb.Event] = ()) -> None:
        self.history: tuple[Happening, ...] = _decode.history_in(seen)
        self._sequence = sequence
        self._last = seen[-1] if 0 < sequence == len(seen) else None

    @property
    def resume_after(self) -> int:
        return self._sequence - 1 if self._last else self._sequence

    def advance(self, update: pb.StreamEventsResponse) -> Sequence[pb.Event]:
        """The update's events that are new."""
        events: Sequence[pb.Event] = update.events
        is_same_log = update.game.sequence >= self._sequence
        if self._last and events and events[0].sequence == self._sequence:
            is_same_log, events = events[0].time == self._last.time, events[1:]
        if not is_same_log:
            raise BadCursor("the server has lost the last moves that it sent: start again from 0")
        self.history += _decode.history_in(events)
        self._sequence = update.game.sequence
        if events:
            self._last = events[-1]
        return events
