"""A client's place in a table's stream."""

from kosyak.engine import Happening
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode


class Position:
    """Where a broken stream goes on, and the history of its game up to there."""

    def __init__(self, sequence: int = 0, cursor: str = "") -> None:
        self.history: tuple[Happening, ...] = ()
        self._game_id, self._sequence, self._cursor = "", sequence, cursor

    def resuming(self, attach: pb.Attach) -> pb.Attach:
        """A cursor, unlike a sequence, is refused if a failover has lost its event."""
        attach.after_cursor = self._cursor
        attach.after_sequence = 0 if self._cursor else self._sequence
        return attach

    def skipped_before(self, update: pb.StreamEventsResponse) -> int:
        """How many of its game's first events the stream has left out."""
        is_new = update.game.game_id != self._game_id
        return max(update.game.sequence - len(update.events), 0) if is_new else 0

    def advance(self, update: pb.StreamEventsResponse, earlier: tuple[Happening, ...] = ()) -> None:
        game = update.game
        known = self.history if game.game_id == self._game_id else earlier
        self.history = known + _decode.history_in(update.events)
        self._game_id, self._sequence, self._cursor = game.game_id, game.sequence, update.cursor
