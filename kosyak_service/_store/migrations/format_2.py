"""Fills in what store format 2 adds, for the games of format 1."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from google.protobuf.message import DecodeError

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.database import ForEach, Row, Script
from kosyak_service._table.encoding import events, stored_pb2
from kosyak_service._table.keys import Keys
from kosyak_service._table.setup import tag_of

_ROWS_A_PAGE = 500
_GAMES = """SELECT id, setup, facts,
        (SELECT events FROM kosyak_events WHERE game_id = g.id ORDER BY sequence DESC LIMIT 1)
    FROM kosyak_games g WHERE id > $1 ORDER BY id LIMIT $2"""
_LIVE_TABLES = """SELECT id, game_id, (SELECT setup FROM kosyak_games WHERE id = t.game_id)
    FROM kosyak_tables t WHERE id > $1 AND active_at + 0 IS NOT NULL ORDER BY id LIMIT $2"""
_SET_PROGRESS = """UPDATE kosyak_tables SET turn = $2, seat = $3, clock_from = $4, has_people = $5,
    waiting_for = $6, position = $7, lane = $8 WHERE id = $1"""
# SQLite uses an index of an expression only if the other side is an expression too.
_EMPTY_TABLES = """SELECT id, access FROM kosyak_tables t WHERE id > $1
    AND (SELECT 1 FROM kosyak_games WHERE substr(id, 1, 24) = t.id || '' LIMIT 1) IS NULL
    ORDER BY id LIMIT $2"""
_RESULTS = """SELECT position, facts, (SELECT facts FROM kosyak_games WHERE id = r.game_id)
    FROM kosyak_results r WHERE position > $1 ORDER BY position LIMIT $2"""


def fill_in() -> Script[None]:
    yield from _rewrite(_GAMES, "", "UPDATE kosyak_games SET facts = $2 WHERE id = $1", _facts)
    sql = "UPDATE kosyak_tables SET access = $2 WHERE id = $1"
    yield from _rewrite(_EMPTY_TABLES, "", sql, Keys.tombstone)
    sql = "UPDATE kosyak_results SET facts = $2 WHERE position = $1"
    yield from _rewrite(_RESULTS, 0, sql, _without_hands)
    yield from _place_waiting_turns()


def _rewrite(select: str, after: object, update: str, edit: Callable[..., bytes]) -> Script[None]:
    while rows := (yield select, (after, _ROWS_A_PAGE)):
        edited = []
        for key, *columns in rows:
            # A damaged game stays as it is, and must not stop the others.
            with suppress(Exception):
                edited.append((key, edit(*columns)))
        yield ForEach(update, edited)
        after = rows[-1][0]


def _facts(setup: bytes, old: bytes, last_events: bytes) -> bytes:
    facts, stored = pb.GameSummary.FromString(old), stored_pb2.Setup.FromString(setup)
    facts.rules.CopyFrom(stored.rules)
    facts.deal_kind = stored.deal_kind
    if facts.state == pb.GAME_STATE_FINISHED:
        facts.turn = _turn_after(events.decoded(last_events))
    return facts.SerializeToString()


def _without_hands(in_feed: bytes, of_game: bytes | None) -> bytes:
    try:
        facts = pb.GameSummary.FromString(of_game or in_feed)
    except DecodeError:
        facts = pb.GameSummary.FromString(in_feed)
    facts.result.ClearField("hands")
    return facts.SerializeToString()


def _turn_after(log: Sequence[pb.Event]) -> int:
    return max(event.turn + _is_move(event) for event in log) or 1


def _is_move(event: pb.Event) -> bool:
    return event.WhichOneof("kind") in ("card_played", "pile_taken")


def _place_waiting_turns() -> Script[None]:
    after, position = "", 0
    while tables := (yield _LIVE_TABLES, (after, _ROWS_A_PAGE // 5)):
        marks = ",".join(f"${number}" for number in range(1, len(tables) + 1))
        sql = f"SELECT game_id, events FROM kosyak_events WHERE game_id IN ({marks})"
        logs: dict[str, list[bytes]] = {game_id: [] for _, game_id, _ in tables}
        for game_id, some in (yield sql, list(logs)):
            logs[game_id].append(some)
        edited = []
        for table_id, game_id, setup in tables:
            position += 1
            with suppress(Exception):
                log = events.decoded(events.joined(logs[game_id]))
                edited.append((table_id, *_progress(setup, log, position)))
        yield ForEach(_SET_PROGRESS, edited)
        after = tables[-1][0]
    yield "UPDATE kosyak_lanes SET position = $1, live_games = $1", (position,)


def _progress(setup: bytes, log: Sequence[pb.Event], position: int) -> Row:
    stored, seat = stored_pb2.Setup.FromString(setup), log[-1].next_seat
    resigned = {event.seat_resigned.seat for event in log if event.HasField("seat_resigned")}
    people = {n for n, player in enumerate(stored.players) if not player.bot} - resigned
    if seat not in people:
        return _turn_after(log), seat, None, int(bool(people)), None, None, None
    clock_from = None
    for event in log:
        if event.HasField("clock_started") or (clock_from and _is_move(event)):
            clock_from = event.time.ToMicroseconds()
    player_id = (stored.host_data.player_ids or [""] * len(stored.players))[seat]
    waiting_for = tag_of("player", player_id) if player_id else None
    return _turn_after(log), seat, clock_from, 1, waiting_for, position, 0
