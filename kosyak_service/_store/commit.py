"""One atomic change at one table, as rows to write."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kosyak_service._encoding.events import joined
from kosyak_service._store.database import Row, Statement, with_rows
from kosyak_service._table import reports
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Table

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


class Change(NamedTuple):
    """It is stored only if the table is still at the version before `head.version`."""

    head: Head
    rows: list[Statement]
    result: Row | None
    starts_game: bool
    erases: bool


def change_between(
    older: Table | None, table: Table, erased: GameLog | None, up_since: int
) -> Change:
    log, game_id, result = table.log, table.game_id, None
    before = older.log if older and older.game_id == game_id else None
    rows: list[Statement] = []
    if log and not before:
        rows.append((_ADD_GAME, (game_id, log.created_at, log.setup.encoded, reports.summary(log))))
        rows += [(_ADD_TAG, (tag, log.created_at, game_id)) for tag in log.setup.tags()]
    elif log and before and before.setup is not log.setup:
        rows += _rewriting(before.setup, log.setup, log.created_at)
    if older and older.log and not before:
        rows += _rewriting(older.log.setup, older.log.setup.settled(), older.log.created_at)
    if log and (events := log.events[len(before.events) if before else 0 :]):
        rows.append((_ADD_EVENTS, (game_id, len(log.events), joined(events))))
        if log.game.result:
            result = (game_id, summary := reports.summary(log))
            rows.append((_END_GAME, (game_id, log.active_at, summary)))
    if erased:
        gone = erased.setup.game_id
        rows += [(_ERASE_GAME, (gone,)), (_ERASE_EVENTS, (gone,))]
        rows += [(_ERASE_TAG, (tag, erased.created_at, gone)) for tag in erased.setup.tags()]
    times = (log.due_at(up_since), log.active_at) if log and table.is_live else (None, None)
    head = Head(table.id, table.version, game_id, table.keys.encoded, *times)
    return Change(head, rows, result, bool(log and not before), bool(erased))


def _rewriting(old: Setup, new: Setup, created_at: int) -> list[Statement]:
    if new is old:
        return []
    return [
        (_SET_SETUP, (new.game_id, new.encoded)),
        *((_ADD_TAG, (tag, created_at, new.game_id)) for tag in new.tags() - old.tags()),
        *((_ERASE_TAG, (tag, created_at, new.game_id)) for tag in old.tags() - new.tags()),
    ]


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
