"""What the store needs of a database."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Protocol

Row = Sequence[Any]
Statement = tuple[str, Row]
"""SQL with parameters $1, $2 ..., and their values."""
Write = Callable[[Collection[str]], Sequence[Statement]]
"""Gives the statements for those tables whose claims won."""


class Unavailable(Exception):
    """The database is down or full. A write may or may not have happened."""


class Database(Protocol):
    shared: bool
    """Other servers may write to it, so what this one has cached may be old."""
    hex_of_events: str
    """The aggregate that joins the `events` column into one hex string, in any order."""

    async def open(self, now: int, hear: Callable[[Sequence[str] | None], None]) -> None:
        """Migrates, and sets `up_since` to `now` if no other server is up.

        `hear` gets the topics that other servers announce, or None if some may have been lost.
        """

    async def close(self) -> None: ...

    async def run(self, statement: Statement) -> Sequence[Row]:
        """Runs one statement in a transaction of its own."""

    async def commit(self, heads: Sequence[Row], write: Write, ends_games: bool) -> Collection[str]:
        """In one transaction, claims `heads` and writes for the ids that won, which it returns."""

    async def scrub(self) -> None:
        """Clears what was deleted out of the files, where the database allows it."""


CLAIM = """
    INSERT INTO kosyak_tables AS old (id, version, game_id, keys, due_at, active_at) VALUES {rows}
    ON CONFLICT (id) DO UPDATE SET
        version = excluded.version, game_id = excluded.game_id, keys = excluded.keys,
        due_at = excluded.due_at, active_at = excluded.active_at
    WHERE old.version = excluded.version - 1
"""

RESULTS_TOPIC = "results"
"""Announced when a game ends. Every other topic is a table's id."""


def with_rows(sql: str, rows: Sequence[Row]) -> Statement:
    """One statement for many rows: each statement costs a round trip, or a wait for the GIL."""
    return _expand(sql, len(rows), len(rows[0])), list(chain.from_iterable(rows))


@lru_cache(maxsize=1024)
def _expand(sql: str, height: int, width: int) -> str:
    rows = (
        ",".join(f"${row * width + column + 1}" for column in range(width)) for row in range(height)
    )
    return sql.replace("{rows}", ",".join(f"({row})" for row in rows))
