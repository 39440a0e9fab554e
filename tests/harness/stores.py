"""Looking into a store, and damaging it, behind the server's back."""

import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psycopg

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.events import decoded

_GARBAGE = b"\xff" * 9
READS_EVENTS = "hex(events)"
# Before format 4, a table's row had no events.
_NO_SUCH_COLUMN = sqlite3.OperationalError, psycopg.errors.UndefinedColumn


async def query(store, sql, *values):
    """`store` is a `--store` value, and the parameters are $1, $2 ..."""
    if not store.startswith("postgresql://"):
        with closing(sqlite3.connect(store, isolation_level=None)) as connection:
            return connection.execute(sql.replace("$", "?"), values).fetchall()
    async with await connect(store) as connection:
        cursor = await connection.execute(sql, values)
        return await cursor.fetchall() if cursor.description is not None else []


async def connect(url):
    options = {"autocommit": True, "cursor_factory": psycopg.AsyncRawCursor}
    return await psycopg.AsyncConnection.connect(url, **options)


def sqlite_steps(instructions):
    """Gives a list that grows as new connections work, which no busy machine can change."""
    return _watching(
        lambda new, seen: new.set_progress_handler(lambda: seen.append(1), instructions)
    )


def sqlite_statements(having):
    """Gives a list of the statements with that text which new connections run."""
    return _watching(
        lambda new, seen: new.set_trace_callback(lambda sql: having in sql and seen.append(sql))
    )


def before_sqlite_replays(action):
    """Calls it whenever a new connection is about to read a page of events for a replay."""
    return _watching(
        lambda new, _: new.set_trace_callback(lambda sql: "sequence >=" in sql and action())
    )


@contextmanager
def _watching(prepare):
    seen, open_database = [], sqlite3.connect

    def connecting(*arguments, **options):
        prepare(connection := open_database(*arguments, **options), seen)
        return connection

    with patch.object(sqlite3, "connect", connecting):
        yield seen


async def copy_to_postgres(file, url):
    """Gives an empty database the format and the rows of a SQLite store."""
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as source:
        [(version,)] = source.execute("PRAGMA user_version")
        schema = Path(__file__).parents[1] / f"data/postgres-{version}.sql"
        async with await connect(url) as target:
            await target.execute(schema.read_text(encoding="utf-8"))
            await target.execute("INSERT INTO kosyak_schema VALUES ($1)", [version])
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != ?"
            for (name,) in source.execute(tables, ["kosyak_checkpoint"]):
                async with target.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                    for row in source.execute(f"SELECT * FROM {name}"):
                        await copy.write_row(row)


def _running(sql, *values):
    return lambda store, game_id: query(store, sql, game_id, *values)


def _with_second_event(instead):
    """It rewrites the events as plain ones, which every format reads."""

    async def damage(store, game_id):
        rows = await query(store, "SELECT events FROM kosyak_events WHERE game_id = $1", game_id)
        with suppress(*_NO_SUCH_COLUMN):
            rows += await query(store, "SELECT tail FROM kosyak_tables WHERE game_id = $1", game_id)
        events = decoded(b"".join(row or b"" for (row,) in rows))
        await _without_events(store, game_id)
        for event in events:
            own = pb.StreamEventsResponse(events=[event]).SerializeToString()
            if stored := instead if event.sequence == 2 else own:
                sql = "INSERT INTO kosyak_events VALUES ($1, $2, $3)"
                await query(store, sql, game_id, event.sequence, stored)

    return damage


async def _without_events(store, game_id):
    await query(store, "DELETE FROM kosyak_events WHERE game_id = $1", game_id)
    with suppress(*_NO_SUCH_COLUMN):
        await query(store, "UPDATE kosyak_tables SET tail = NULL WHERE game_id = $1", game_id)


def _playing_a_card_that_nobody_holds():
    played = {"seat": 0, "card": {"rank": pb.RANK_ACE, "suit": pb.SUIT_SPADES}}
    event = pb.Event(sequence=2, turn=1, next_seat=1, card_played=played)
    return pb.StreamEventsResponse(events=[event]).SerializeToString()


DAMAGE_IN_ANY_FORMAT = {
    "illegal move": _with_second_event(_playing_a_card_that_nobody_holds()),
    "unreadable event": _with_second_event(_GARBAGE),
    "missing event": _with_second_event(None),
    "no events": _without_events,
    "setup": _running("UPDATE kosyak_games SET setup = $2 WHERE id = $1", _GARBAGE),
    "empty setup": _running("UPDATE kosyak_games SET setup = $2 WHERE id = $1", b""),
}
"""Each takes a store, and the id of a game in which a move has been made."""
DAMAGE = {
    **DAMAGE_IN_ANY_FORMAT,
    "summary": _running("UPDATE kosyak_games SET facts = $2 WHERE id = $1", _GARBAGE),
    "keys": _running("UPDATE kosyak_access SET access = $2 WHERE id = substr($1, 1, 24)", _GARBAGE),
}
