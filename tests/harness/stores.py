"""Looking into a store, and damaging it, behind the server's back."""

import sqlite3
from contextlib import closing

import asyncpg

from kosyak.v1 import kosyak_pb2 as pb

_GARBAGE = b"\xff" * 9


async def query(store, sql, *values):
    """`store` is a `--store` value, and the parameters are $1, $2 ..."""
    if not store.startswith("postgresql://"):
        with closing(sqlite3.connect(store, isolation_level=None)) as connection:
            return connection.execute(sql.replace("$", "?"), values).fetchall()
    connection = await asyncpg.connect(store)
    try:
        return [tuple(row) for row in await connection.fetch(sql, *values)]
    finally:
        await connection.close()


def _running(sql, *values):
    return lambda store, game_id: query(store, sql, game_id, *values)


def _playing_a_card_that_nobody_holds():
    played = {"seat": 0, "card": {"rank": pb.RANK_ACE, "suit": pb.SUIT_SPADES}}
    event = pb.Event(sequence=2, turn=1, next_seat=1, card_played=played)
    return pb.StreamEventsResponse(events=[event]).SerializeToString()


_SET_EVENT = "UPDATE kosyak_events SET events = $2 WHERE game_id = $1 AND sequence = 2"
DAMAGE_IN_ANY_FORMAT = {
    "illegal move": _running(_SET_EVENT, _playing_a_card_that_nobody_holds()),
    "unreadable event": _running(_SET_EVENT, _GARBAGE),
    "missing event": _running("DELETE FROM kosyak_events WHERE game_id = $1 AND sequence = 2"),
    "no events": _running("DELETE FROM kosyak_events WHERE game_id = $1"),
    "setup": _running("UPDATE kosyak_games SET setup = $2 WHERE id = $1", _GARBAGE),
    "empty setup": _running("UPDATE kosyak_games SET setup = $2 WHERE id = $1", b""),
}
"""Each takes a store, and the id of a game in which a move has been made."""
DAMAGE = {
    **DAMAGE_IN_ANY_FORMAT,
    "summary": _running("UPDATE kosyak_games SET facts = $2 WHERE id = $1", _GARBAGE),
    "keys": _running("UPDATE kosyak_tables SET access = $2 WHERE game_id = $1", _GARBAGE),
}
