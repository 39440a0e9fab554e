"""One atomic change at one table, as rows to write."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kosyak_service._store.database import Row, Statement, with_rows

_ADD_GAME = "INSERT INTO kosyak_games (id, created_at, setup, summary) VALUES {rows}"
_ADD_TAG = "INSERT INTO kosyak_tags (tag, created_at, game_id) VALUES {rows}"
_ADD_EVENTS = "INSERT INTO kosyak_events (game_id, sequence, events) VALUES {rows}"
_SET_SETUP = "UPDATE kosyak_games SET setup = $2 WHERE id = $1"
_END_GAME = "UPDATE kosyak_games SET ended_at = $2, summary = $3 WHERE id = $1"
_ERASE_GAME = "DELETE FROM kosyak_games WHERE id = $1"
_ERASE_EVENTS = "DELETE FROM kosyak_events WHERE game_id = $1"
_ERASE_TAG = "DELETE FROM kosyak_tags WHERE tag = $1 AND created_at = $2 AND game_id = $3"
# Sequences commit out of order, and a reader would skip the late ones. This row lock is held
# until the commit, so positions become visible in order.
_LOCK_RESULTS = "UPDATE kosyak_service SET up_since = up_since"
_ADD_RESULT = """
    INSERT INTO kosyak_results (position, game_id, summary)
    VALUES ((SELECT coalesce(max(position), 0) + 1 FROM kosyak_results), $1, $2)
"""


class Head(NamedTuple):
    """A row of kosyak_tables."""

    table_id: str
    version: int
    game_id: str
    keys: bytes
    due_at: int | None
    active_at: int | None


class Change:
    """It is stored only if the table is still at the version before `head.version`."""

    __slots__ = ("erases", "head", "result", "rows")

    def __init__(self, head: Head) -> None:
        self.head = head
        self.rows: list[tuple[str, Row]] = []
        self.result: Row | None = None
        self.erases = False

    def add_game(self, created_at: int, setup: bytes, summary: bytes, tags: set[bytes]) -> None:
        self.rows.append((_ADD_GAME, (self.head.game_id, created_at, setup, summary)))
        self.rows += [(_ADD_TAG, (tag, created_at, self.head.game_id)) for tag in tags]

    def add_events(self, last_sequence: int, events: bytes) -> None:
        self.rows.append((_ADD_EVENTS, (self.head.game_id, last_sequence, events)))

    def set_setup(self, setup: bytes) -> None:
        self.rows.append((_SET_SETUP, (self.head.game_id, setup)))

    def end_game(self, ended_at: int, summary: bytes) -> None:
        self.rows.append((_END_GAME, (self.head.game_id, ended_at, summary)))
        self.result = (self.head.game_id, summary)

    def erase_game(self, game_id: str, created_at: int, tags: set[bytes]) -> None:
        self.rows += [(_ERASE_GAME, (game_id,)), (_ERASE_EVENTS, (game_id,))]
        self.rows += [(_ERASE_TAG, (tag, created_at, game_id)) for tag in tags]
        self.erases = True


def statements_for(changes: Iterable[Change]) -> list[Statement]:
    rows_by_sql: defaultdict[str, list[Row]] = defaultdict(list)
    results: list[Statement] = []
    for change in changes:
        for sql, row in change.rows:
            rows_by_sql[sql].append(row)
        if change.result:
            results.append((_ADD_RESULT, change.result))
    statements: list[Statement] = []
    for sql, rows in rows_by_sql.items():
        statements += [with_rows(sql, rows)] if "{rows}" in sql else [(sql, row) for row in rows]
    # The lock comes last, so that it is held briefly and cannot be part of a deadlock.
    return [*statements, (_LOCK_RESULTS, ()), *results] if results else statements
