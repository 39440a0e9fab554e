"""What the store needs of a database."""

import re
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

T = TypeVar("T")

Row = Sequence[Any]
Statement = tuple[str, Row]
"""SQL with parameters $1, $2 ..., and their values."""


class ForEach(NamedTuple):
    """One statement, to be run for each row of values."""

    sql: str
    rows: Sequence[Row]


class Together(NamedTuple):
    """Statements that share one round trip. The script gets back a list of their outcomes."""

    statements: Sequence[Statement | ForEach]
    is_last: bool = False
    """The script yields nothing more, so the commit may go along."""


Script: TypeAlias = Generator[Statement | ForEach | Together, Any, T]
"""A transaction, written once for both databases. It yields each statement, and gets back the
rows that it returns, or else the number of rows that changed."""

Hear = Callable[[Sequence[str] | None], None]
"""Gets the topics that another server announced, or None if some may have been lost."""


class Unavailable(Exception):
    """The database is down or full. A write may or may not have happened."""


class Database(Protocol):
    shared: bool
    """Other servers may write to it, so what this one has cached may be old."""
    hex_of_events: str
    """The aggregate that joins the `events` column into one hex string, in any order."""
    lock_checks: Sequence[Statement]
    """They wait, as a move would, while someone else has locked one of our tables."""

    @property
    def hears_the_others(self) -> bool:
        """False while the other servers' announcements cannot reach this one."""

    async def open(self, hear: Hear) -> None:
        """Migrates the store."""

    async def recover(self) -> None:
        """Checks the format again after a failure, since the database may be another by now."""

    async def close(self) -> None: ...

    async def read(self, statement: Statement, *, urgent: bool) -> Sequence[Row]:
        """A read that a move waits for is urgent, and never queues behind one that is not."""

    async def commit(self, script: Script[T]) -> T:
        """Runs the script in one transaction. The store runs only one at a time."""

    def announce(self, topics: Sequence[str]) -> None:
        """Tells the other servers, soon and in order, but not for certain."""


def with_rows(sql: str, rows: Sequence[Row], *values: object) -> Statement:
    """One statement for many rows: each statement costs a round trip, or a wait for the GIL.

    `sql` has `{rows}` in their place, or `{rows text bigint}` where PostgreSQL needs their types.
    `values` are for its own parameters.
    """
    return _expand(sql, len(rows), len(rows[0]), len(values)), [*values, *chain.from_iterable(rows)]


@lru_cache(maxsize=1024)
def _expand(sql: str, height: int, width: int, taken: int) -> str:
    def rows(match: re.Match[str]) -> str:
        casts = [f"::{kind}" for kind in match[1].split()] or [""] * width
        numbers = count(taken + 1)
        values = (",".join(f"${next(numbers)}{cast}" for cast in casts) for _ in range(height))
        return ",".join(f"({row})" for row in values)

    return re.sub(r"\{rows([\w\s]*)\}", rows, sql)
