"""A table at one moment."""

from dataclasses import dataclass
from typing import NamedTuple

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import game_id_of, split_game_id
from kosyak_service._table.keys import Keys, Role


@dataclass(frozen=True, slots=True, repr=False)
class Table:
    """Only its latest game can be live, so only that one is held here."""

    id: str
    version: int
    keys: Keys
    game_id: str
    log: GameLog | None
    """None if the latest game was deleted."""

    @classmethod
    def new(cls, keys: Keys, log: GameLog) -> "Table":
        return cls(log.setup.table_id, 1, keys, log.setup.game_id, log)

    @property
    def is_live(self) -> bool:
        return self.log is not None and self.log.game.result is None

    def has_had(self, game_id: str) -> bool:
        """True of its deleted games too. The id is one of this table's."""
        return split_game_id(game_id) <= split_game_id(self.game_id)

    def with_log(self, log: GameLog) -> "Table":
        """The next version, or this one if `log` is the same or is an earlier game's."""
        if log is self.log or (log.setup.game_id != self.game_id and log.game.result):
            return self
        return Table(self.id, self.version + 1, self.keys, log.setup.game_id, log)

    def with_keys(self, keys: Keys, log: GameLog | None) -> "Table":
        return Table(self.id, self.version + 1, keys, self.game_id, log)

    def without(self, game_id: str) -> "Table":
        return self.with_keys(self.keys, None if game_id == self.game_id else self.log)


class Seen(NamedTuple):
    """One of a table's games, and who is looking at it."""

    table: Table
    log: GameLog
    role: Role

    def view(self, up_since: int) -> bytes:
        """An encoded `Game`."""
        log, setup, more = self.log, self.log.setup, None
        if self.table.game_id != setup.game_id:
            more = pb.Game(next_game_id=game_id_of(setup.table_id, setup.number + 1))
        elif deadline := log.deadline(up_since):
            more = pb.Game()
            more.turn_deadline.FromMicroseconds(deadline)
        return setup.views.encode(log, self.role.viewer_seat, more)
