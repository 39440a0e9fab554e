"""The changes that erase or blank a stored game. They replay nothing, so a damaged one can go."""

from contextlib import suppress
from typing import NamedTuple

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import Clock
from kosyak_service._store.commit import ERASE_TAG, SAME_TURN, SET_ACCESS, Change, Head, rewriting
from kosyak_service._store.database import Statement
from kosyak_service._store.store import Store
from kosyak_service._table import reports, seating
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.ids import no_such_game, split_game_id
from kosyak_service._table.keys import Keys
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import new_stamp

_READ = """
    SELECT g.created_at, g.ended_at, g.setup, g.facts,
        (SELECT 1 FROM kosyak_games WHERE substr(id, 1, 24) = $1 AND id <> $2 LIMIT 1),
        (SELECT access FROM kosyak_access WHERE id = $1),
        t.id, t.version, t.stamp, t.game_id, t.present, t.tail, t.due_at, t.active_at,
        t.turn, t.seat, t.has_people, t.waiting_for
    FROM kosyak_tables t LEFT JOIN kosyak_games g ON g.id = $2 WHERE t.id = $1"""
_ERASE_GAME = "DELETE FROM kosyak_games WHERE id = $1"
_ERASE_EVENTS = "DELETE FROM kosyak_events WHERE game_id = $1"
_ERASE_ALL_TAGS = "DELETE FROM kosyak_tags WHERE game_id = $1"


class Stored(NamedTuple):
    created_at: int
    ended_at: int | None
    setup: bytes | None
    """None if the game was deleted."""
    facts: bytes
    has_other_games: bool
    access: bytes
    head: Head

    @property
    def is_live(self) -> bool:
        return self.setup is not None and self.ended_at is None

    @property
    def has_offers(self) -> bool:
        return bool(stored_pb2.Setup.FromString(self.setup or b"").wants_next)


class Edit(NamedTuple):
    change: Change
    access: bytes
    """The table's keys afterwards."""


class Erasure:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock

    def blanking(self, player_id: str, game_id: str, stored: Stored) -> Edit:
        assert stored.setup is not None
        old, head = Setup.of(game_id, stored.setup), stored.head
        is_latest = head.game_id == game_id
        keys, new = seating.forget(player_id, Keys.of(stored.access), old, is_latest=is_latest)
        rows = [
            (SET_ACCESS, (head.table_id, keys.encoded)),
            *rewriting(old, new, stored.created_at),
        ]
        return Edit(Change(head.stamp, _next(head), rows), keys.encoded)

    async def read(self, game_id: str) -> Stored:
        for row in await self._store.read(_READ, split_game_id(game_id)[0], game_id):
            stored = Stored(row[0], row[1], row[2], row[3], bool(row[4]), row[5], Head(*row[6:]))
            if split_game_id(game_id) <= split_game_id(stored.head.game_id):
                return stored
        raise no_such_game(game_id)

    def deletion(self, game_id: str, stored: Stored) -> Edit:
        head, now, result = _next(stored.head), self._clock.now(), None
        rows: list[Statement] = [(_ERASE_GAME, (game_id,)), (_ERASE_EVENTS, (game_id,))]
        rows += _untagging(game_id, stored)
        if stored.ended_at is None:
            result = _result_of_damaged(game_id, stored, now)
        if head.game_id == game_id:
            head = Head(*head[:4])
        access = stored.access
        if not stored.has_other_games:
            rows.append((SET_ACCESS, (head.table_id, access := Keys.tombstone(access))))
        return Edit(Change(stored.head.stamp, head, rows, result), access)


def _next(head: Head) -> Head:
    return head._replace(version=head.version + 1, stamp=new_stamp(), position=SAME_TURN)


def _untagging(game_id: str, stored: Stored) -> list[Statement]:
    # Damage can show as any error. Without its setup, a game's tags take a scan to find.
    with suppress(Exception):
        if (setup := Setup.of(game_id, stored.setup or b"")).bots:
            return [(ERASE_TAG, (tag, stored.created_at, game_id)) for tag in setup.tags()]
    return [(_ERASE_ALL_TAGS, (game_id,))]


def _result_of_damaged(game_id: str, stored: Stored, now: int) -> bytes:
    facts = reports.read_facts(game_id, stored.facts)
    facts.state, facts.turn = pb.GAME_STATE_FINISHED, stored.head.turn or 0
    facts.end_time.FromMicroseconds(now)
    facts.result.reason, facts.result.abort_cause = pb.END_REASON_ABORTED, pb.ABORT_CAUSE_FAULT
    return reports.for_the_feed(facts)
