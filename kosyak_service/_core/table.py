"""A table at one moment, and what must be written to get from one moment to the next."""

import re
from dataclasses import dataclass

from kosyak.internal.errors import GameNotFound
from kosyak_service._core import views
from kosyak_service._core.game_log import GameLog
from kosyak_service._core.game_setup import Setup, split_game_id
from kosyak_service._core.keys import Keys
from kosyak_service._store import Change, Head, Known, StoredTable

GAME_ID = re.compile(r"([0-9a-f]{24})-[1-9][0-9]{0,8}")


def table_id_in(game_id: str) -> str:
    if match := GAME_ID.fullmatch(game_id):
        return match[1]
    raise no_such_game(game_id)


def no_such_game(game_id: str) -> GameNotFound:
    return GameNotFound(f"no game has the id {game_id!r:.60}: it is mistyped, or was deleted")


@dataclass(slots=True, repr=False)
class Table:
    """Never changed. Only its latest game can be live, so only that one is held here."""

    id: str
    version: int
    keys: Keys
    game_id: str
    log: GameLog | None
    """None if the latest game was deleted."""

    @classmethod
    def new(cls, keys: Keys, log: GameLog) -> "Table":
        return cls(log.setup.table_id, 1, keys, log.setup.game_id, log)

    @classmethod
    def from_stored(cls, stored: StoredTable, older: "Table | None") -> "Table":
        """`stored` leaves out the events that `older` knew."""
        log = older.log if older and older.game_id == stored.game_id else None
        if stored.setup is None:
            log = None
        elif log is None:
            log = GameLog.load(Setup(stored.game_id, stored.setup), stored.events)
        else:
            log = log.caught_up(stored.events)
            if log.setup.encoded != stored.setup:
                log = log.with_setup(Setup(stored.game_id, stored.setup))
        keys = older.keys if older and older.keys.encoded == stored.keys else Keys(stored.keys)
        return cls(split_game_id(stored.game_id)[0], stored.version, keys, stored.game_id, log)

    @property
    def is_live(self) -> bool:
        return self.log is not None and self.log.game.result is None

    def known(self) -> Known:
        return Known(self.id, self.game_id, len(self.log.events)) if self.log else Known(self.id)

    def with_log(self, log: GameLog) -> "Table":
        """The next version, or this one if `log` is the same or is an earlier game's."""
        if log is self.log or (log.setup.game_id != self.game_id and log.game.result):
            return self
        return Table(self.id, self.version + 1, self.keys, log.setup.game_id, log)

    def with_keys(self, keys: Keys, log: GameLog | None) -> "Table":
        return Table(self.id, self.version + 1, keys, self.game_id, log)

    def without(self, game_id: str) -> "Table":
        return self.with_keys(self.keys, None if game_id == self.game_id else self.log)

    def change_from(self, older: "Table | None", up_since: int) -> Change:
        log = self.log
        due_at = active_at = None
        if log and log.game.result is None:
            due_at, active_at = log.due_at(up_since), log.active_at
        change = Change(
            Head(self.id, self.version, self.game_id, self.keys.encoded, due_at, active_at)
        )
        if log is None:
            return change
        before = older.log if older and older.game_id == self.game_id else None
        if before is None:
            change.add_game(log.created_at, log.setup.encoded, views.summary(log), log.setup.tags())
        elif before.setup is not log.setup:
            change.set_setup(log.setup.encoded)
        if events := log.events[len(before.events) if before else 0 :]:
            change.add_events(len(log.events), b"".join(events))
            if log.game.result:
                change.end_game(log.active_at, views.summary(log))
        return change
