"""From a table's next version to rows, and the transaction that writes many such at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kosyak_service._encoding.events import joined
from kosyak_service._store.database import ForEach, Row, Script, Statement, with_rows
from kosyak_service._store.lanes import Lane
from kosyak_service._table import reports
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.pauses import Pauses
from kosyak_service._table.setup import Setup, tag_of
from kosyak_service._table.table import Table

NEW_TURN, SAME_TURN = 0, -1
"""For `Head.position`: the waiting turn gets the next place in this server's lane, or keeps its."""

_COLUMNS = """id, version, stamp, game_id, access, due_at, active_at,
    turn, seat, clock_from, has_people, waiting_for, position, lane"""
# The stamp tells this version from one with the same number that a failover has lost.
_CLAIM = f"""INSERT INTO kosyak_tables AS old ({_COLUMNS})
    WITH new (parent, {_COLUMNS}) AS (VALUES {{rows bigint
        text bigint bigint text bytea bigint bigint int int bigint int bytea bigint int}})
    SELECT {_COLUMNS} FROM new
    WHERE version = 1 OR parent = (SELECT stamp FROM kosyak_tables WHERE id = new.id)
    ON CONFLICT (id) DO UPDATE SET
        version = excluded.version, stamp = excluded.stamp, game_id = excluded.game_id,
        access = excluded.access, due_at = excluded.due_at, active_at = excluded.active_at,
        turn = excluded.turn, seat = excluded.seat, clock_from = excluded.clock_from,
        has_people = excluded.has_people, waiting_for = excluded.waiting_for,
        position = CASE excluded.position WHEN -1 THEN old.position ELSE excluded.position END,
        lane = CASE excluded.position WHEN -1 THEN old.lane ELSE excluded.lane END
    WHERE old.version = excluded.version - 1"""
_WINNERS = """SELECT column1 FROM (VALUES {rows text bigint}) AS claims
    WHERE column2 = (SELECT stamp FROM kosyak_tables WHERE id = column1)"""
_ADD_GAME = "INSERT INTO kosyak_games (id, created_at, setup, facts) VALUES {rows}"
_ADD_TAG = "INSERT INTO kosyak_tags (tag, created_at, game_id) VALUES {rows}"
_ADD_EVENTS = "INSERT INTO kosyak_events (game_id, sequence, events) VALUES {rows}"
_SET_SETUP = "UPDATE kosyak_games SET setup = $2 WHERE id = $1"
_END_GAME = "UPDATE kosyak_games SET ended_at = $2, facts = $3 WHERE id = $1"
ERASE_TAG = "DELETE FROM kosyak_tags WHERE tag = $1 AND created_at = $2 AND game_id = $3"
# A reader of the feed would skip a position that was committed late. This row's lock is held
# until the commit, so positions become visible in order.
_LOCK_RESULTS = "UPDATE kosyak_service SET id = id"
_ADD_RESULT = """INSERT INTO kosyak_results (position, game_id, facts, stamp)
    VALUES ((SELECT coalesce(max(position), 0) + 1 FROM kosyak_results), $1, $2, $3)"""


class Head(NamedTuple):
    """A row of kosyak_tables, as `schema.py` describes it."""

    table_id: str
    version: int
    stamp: int
    game_id: str
    access: bytes
    due_at: int | None = None
    active_at: int | None = None
    turn: int | None = None
    seat: int | None = None
    clock_from: int | None = None
    has_people: int | None = None
    waiting_for: bytes | None = None
    position: int | None = None


class Change(NamedTuple):
    """It is stored only if the table still has the stamp `parent`."""

    parent: int
    head: Head
    rows: Sequence[Statement]
    result: bytes | None = None
    """For the feed, if the change ends the table's game."""
    starts_game: bool = False


def change_between(older: Table | None, table: Table, pauses: Pauses) -> Change:
    log, game_id, result = table.log, table.game_id, None
    before = older.log if older and older.game_id == game_id else None
    rows: list[Statement] = []
    if older and older.log and log:
        setup = log.setup if before else older.log.setup.settled()
        rows += rewriting(older.log.setup, setup, older.log.created_at)
    if log and not before:
        facts = reports.facts(log).SerializeToString()
        rows.append((_ADD_GAME, (game_id, log.created_at, log.setup.encoded, facts)))
        rows += [(_ADD_TAG, (tag, log.created_at, game_id)) for tag in log.setup.tags()]
    if log and (events := log.events[len(before.events) if before else 0 :]):
        rows.append((_ADD_EVENTS, (game_id, len(log.events), joined(events))))
        if log.game.result:
            ended = reports.facts(log)
            rows.append((_END_GAME, (game_id, log.active_at, ended.SerializeToString())))
            result = reports.for_the_feed(ended)
    head: Row = (table.id, table.version, table.stamp, game_id, table.keys.encoded)
    if log and log.game.result is None:
        head = (*head, *live_columns(log, pauses, is_new_turn=not table.waits_as(older)))
    return Change(older.stamp if older else 0, Head(*head), rows, result, bool(log and not before))


def live_columns(log: GameLog, pauses: Pauses, *, is_new_turn: bool) -> Row:
    """The fields of `Head` from `due_at` on."""
    game, setup = log.game, log.setup
    clock_from = waiting_for = position = None
    if game.seat_to_move is not None and not log.bot_to_move():
        clock_from = log.turn_started_at if log.attendance.clock_started else None
        if player_id := setup.player_id(game.seat_to_move):
            waiting_for = tag_of("player", player_id)
        position = NEW_TURN if is_new_turn else SAME_TURN
    times = log.due_at(pauses), log.active_at
    people = int(log.has_people())
    return *times, game.turn, game.seat_to_move, clock_from, people, waiting_for, position


def rewriting(old: Setup, new: Setup, created_at: int) -> list[Statement]:
    if new is old:
        return []
    return [
        (_SET_SETUP, (new.game_id, new.encoded)),
        *((_ADD_TAG, (tag, created_at, new.game_id)) for tag in new.tags() - old.tags()),
        *((ERASE_TAG, (tag, created_at, new.game_id)) for tag in old.tags() - new.tags()),
    ]


def write(changes: Sequence[Change], lane: Lane) -> Script[list[Change]]:
    """Stores the changes that win, and returns them. The lane has advanced by one for each."""
    # Sorted, so that replicas lock rows in one order and cannot deadlock.
    changes = sorted(changes, key=lambda change: change.head.table_id)
    claims = [
        (parent, *head[:-1], position, lane.number)
        if head.position == NEW_TURN
        else (parent, *head, None)
        for position, (parent, head, *_) in enumerate(changes, lane.position - len(changes) + 1)
    ]
    if (yield with_rows(_CLAIM, claims)) < len(changes):
        stamps = [(change.head.table_id, change.head.stamp) for change in changes]
        winners = {table_id for (table_id,) in (yield with_rows(_WINNERS, stamps))}
        changes = [change for change in changes if change.head.table_id in winners]
    if more_games := games_gained(changes):
        yield from lane.count_games(more_games)
    for statement in statements_for(changes):  # noqa: UP028 (a list cannot be sent to)
        yield statement
    return changes


def games_gained(changes: Iterable[Change]) -> int:
    return sum(change.starts_game - bool(change.result) for change in changes)


def statements_for(changes: Iterable[Change]) -> list[Statement | ForEach]:
    rows_by_sql: defaultdict[str, list[Row]] = defaultdict(list)
    results: list[Row] = []
    for change in changes:
        for sql, row in change.rows:
            rows_by_sql[sql].append(row)
        if change.result:
            results.append((change.head.game_id, change.result, change.head.stamp))
    statements: list[Statement | ForEach] = [
        with_rows(sql, rows) if "{rows}" in sql else ForEach(sql, rows)
        for sql, rows in rows_by_sql.items()
    ]
    # The lock comes last, so that it is held briefly and cannot be part of a deadlock.
    feeding = [(_LOCK_RESULTS, ()), ForEach(_ADD_RESULT, results)] if results else []
    return [*statements, *feeding]
