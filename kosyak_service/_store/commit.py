"""From a table's next version to rows, and the transaction that writes many such at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kosyak_service._base.value import value
from kosyak_service._store.database import ForEach, Row, Script, Statement, Together, with_rows
from kosyak_service._store.writer_log import HAS_LOG, LogLost, WriterLog
from kosyak_service._table import present, reports
from kosyak_service._table.encoding.events import joined, packed
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Table
from kosyak_service._table.turn_clock import TurnClock

NEW_TURN, SAME_TURN = 0, -1
"""For `Head.position`: the waiting turn gets the next place in the writer log, or keeps its own."""

# A live game's latest events are in its table's row, so that most moves write only that row.
_EVENTS_PACKED_TOGETHER = 32

_COLUMNS = """id, version, stamp, game_id, present, tail, due_at, active_at,
    turn, seat, has_people, waiting_for, position"""
# The stamp tells this version from one with the same number that a failover has lost.
_CLAIM = f"""INSERT INTO kosyak_tables AS old ({_COLUMNS}, writer)
    WITH log AS ({HAS_LOG}), new (parent, {_COLUMNS}, writer) AS (VALUES {{rows bigint
        text bigint bigint text bytea bytea bigint bigint int int int bytea bigint int}})
    SELECT {_COLUMNS}, writer FROM new WHERE EXISTS (SELECT 1 FROM log)
        AND (version = 1 OR parent = (SELECT stamp FROM kosyak_tables WHERE id = new.id))
    ON CONFLICT (id) DO UPDATE SET
        version = excluded.version, stamp = excluded.stamp, game_id = excluded.game_id,
        present = excluded.present, tail = excluded.tail, due_at = excluded.due_at,
        active_at = excluded.active_at, turn = excluded.turn, seat = excluded.seat,
        has_people = excluded.has_people, waiting_for = excluded.waiting_for,
        position = CASE excluded.position WHEN -1 THEN old.position ELSE excluded.position END,
        writer = CASE excluded.position WHEN -1 THEN old.writer ELSE excluded.writer END
    WHERE old.version = excluded.version - 1
    RETURNING id"""
SET_ACCESS = """INSERT INTO kosyak_access (id, access) VALUES {rows}
    ON CONFLICT (id) DO UPDATE SET access = excluded.access"""
_ADD_GAME = "INSERT INTO kosyak_games (id, created_at, setup, facts) VALUES {rows}"
_ADD_TAG = "INSERT INTO kosyak_tags (tag, created_at, game_id) VALUES {rows}"
_ADD_EVENTS = "INSERT INTO kosyak_events (game_id, sequence, events) VALUES {rows}"
_SET_SETUP = "UPDATE kosyak_games SET setup = $2 WHERE id = $1"
_SET_FACTS = "UPDATE kosyak_games SET facts = $2 WHERE id = $1"
_END_GAME = "UPDATE kosyak_games SET ended_at = $2, facts = $3 WHERE id = $1"
# SQLite gives back the room that a row's tail took only if the row is deleted.
_DROP_HEAD = "DELETE FROM kosyak_tables WHERE id = $1"
_ADD_HEAD = "INSERT INTO kosyak_tables (id, version, stamp, game_id, present) VALUES {rows}"
ERASE_TAG = "DELETE FROM kosyak_tags WHERE tag = $1 AND created_at = $2 AND game_id = $3"
# A reader of the feed would skip a position that was committed late. This row's lock is held
# until the commit, so positions become visible in order.
LOCK_RESULTS = "SELECT id FROM kosyak_service FOR UPDATE"
_ADD_RESULT = """INSERT INTO kosyak_results (position, game_id, facts, stamp)
    VALUES ((SELECT coalesce(max(position), 0) + 1 FROM kosyak_results), $1, $2, $3)"""


class Head(NamedTuple):
    """A row of kosyak_tables, as `migrations/schema.py` describes it."""

    table_id: str
    version: int
    stamp: int
    game_id: str
    present: bytes = b""
    tail: bytes | None = None
    due_at: int | None = None
    active_at: int | None = None
    turn: int | None = None
    seat: int | None = None
    has_people: int | None = None
    waiting_for: bytes | None = None
    position: int | None = None


@value
class Change:
    """The rows of a table's next version. They are stored only if it has the stamp `parent`."""

    parent: int
    head: Head
    rows: Sequence[Statement]
    result: bytes | None = None
    """For the feed, if the change ends the table's game."""
    starts_game: bool = False
    label_tags: Sequence[bytes] = ()


def change_between(older: Table | None, table: Table) -> Change:
    log, game_id, parent = table.log, table.game_id, older.stamp if older else 0
    head = (
        table.id,
        table.version,
        table.stamp,
        game_id,
        present.encode(table.clock, table.connections),
    )
    rows: list[Statement] = []
    if not older or older.keys is not table.keys:
        rows.append((SET_ACCESS, (table.id, table.keys.encoded)))
    if not log:
        return Change(parent, Head(*head), rows)
    before = older.log if older and older.game_id == game_id else None
    if not (before and before.setup is log.setup):
        rows += _setting_up(older.log if older else None, log)
    if before and before.game.result:
        return Change(parent, Head(*head), rows)
    had_packed, now_packed = _packed_in(before) if before else 0, _packed_in(log)
    if now_packed > had_packed:
        rows.append((_ADD_EVENTS, (game_id, now_packed, packed(log.events[had_packed:now_packed]))))
    if log.game.result:
        facts = reports.facts(log)
        rows.append((_END_GAME, (game_id, log.active_at, facts.SerializeToString())))
        rows += [(_DROP_HEAD, (table.id,)), (_ADD_HEAD, head)]
        return Change(parent, Head(*head), rows, reports.for_the_feed(facts), not before)
    if before and (log.game.resigned != before.game.resigned or log.setup is not before.setup):
        rows.append((_SET_FACTS, (game_id, reports.facts(log).SerializeToString())))
    live = _live_columns(log, table.clock, is_new_turn=not table.waits_for_the_turn_of(older))
    tail = joined(log.events[now_packed:])
    return Change(parent, Head(*head, tail, *live), rows, None, not before, log.setup.label_tags)


def _packed_in(log: GameLog) -> int:
    """How many of its events belong in kosyak_events."""
    return len(log.events) - (0 if log.game.result else len(log.events) % _EVENTS_PACKED_TOGETHER)


def _setting_up(earlier: GameLog | None, log: GameLog) -> list[Statement]:
    """`earlier` is the same game with another setup, or the game before it."""
    setup = log.setup
    if earlier and earlier.setup.game_id == setup.game_id:
        return rewriting(earlier.setup, setup, log.created_at)
    facts = reports.facts(log).SerializeToString()
    return [
        *(rewriting(earlier.setup, earlier.setup.settled(), earlier.created_at) if earlier else ()),
        (_ADD_GAME, (setup.game_id, log.created_at, setup.encoded, facts)),
        *((_ADD_TAG, (tag, log.created_at, setup.game_id)) for tag in setup.tags()),
    ]


def _live_columns(log: GameLog, clock: TurnClock, *, is_new_turn: bool) -> Row:
    """The fields of `Head` from `due_at` on."""
    game, due_at = log.game, clock.deadline
    waiting_for = position = None
    if log.bot_to_move():
        due_at = max(clock.bot_moves_at(log.setup.bot_pace), clock.bot_claimed_until)
    elif game.seat_to_move is not None:
        waiting_for = log.setup.player_tags.get(game.seat_to_move)
        position = NEW_TURN if is_new_turn else SAME_TURN
    people = int(log.has_people())
    return due_at, clock.active_at, game.turn, game.seat_to_move, people, waiting_for, position


def rewriting(old: Setup, new: Setup, created_at: int) -> list[Statement]:
    if new is old:
        return []
    return [
        (_SET_SETUP, (new.game_id, new.encoded)),
        *((_ADD_TAG, (tag, created_at, new.game_id)) for tag in new.tags() - old.tags()),
        *((ERASE_TAG, (tag, created_at, new.game_id)) for tag in old.tags() - new.tags()),
    ]


def write(changes: Sequence[Change], log: WriterLog) -> Script[list[Change]]:
    """Stores the changes that win, and returns them. Rows beside a table's cost a second trip."""
    # Sorted, so that replicas lock rows in one order and cannot deadlock.
    changes = sorted(changes, key=lambda change: change.head.table_id)
    claims = [
        (change.parent, *change.head[:-1], position, log.number)
        if change.head.position == NEW_TURN
        else (change.parent, *change.head, None)
        for position, change in enumerate(changes, log.position + 1)
    ]
    is_one_trip = not any(change.rows for change in changes)
    first = [log.advancing(len(changes)), with_rows(_CLAIM, claims, log.epoch, log.position)]
    has_log, claimed = yield Together(first, is_last=is_one_trip)
    if not has_log:
        raise LogLost
    winners = {table_id for (table_id,) in claimed}
    changes = [change for change in changes if change.head.table_id in winners]
    if not is_one_trip:
        more_games = sum(change.starts_game - bool(change.result) for change in changes)
        counting = [log.counting(more_games)] if more_games else []
        yield Together([*counting, *statements_for(changes)], is_last=True)
    return changes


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
    feeding = [(LOCK_RESULTS, ()), ForEach(_ADD_RESULT, results)] if results else []
    return [*statements, *feeding]
