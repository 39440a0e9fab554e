"""Reads and writes tables, and knows whether the database works."""

import os
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kosyak.internal.errors import TryAgain
from kosyak_service import _metrics
from kosyak_service._clock import Clock
from kosyak_service._logs import logger
from kosyak_service._settings import StartupError
from kosyak_service._signal import Signal
from kosyak_service._store.batcher import Batcher
from kosyak_service._store.commit import Change, statements_for
from kosyak_service._store.database import (
    RESULTS_TOPIC,
    Database,
    Row,
    Statement,
    Unavailable,
    with_rows,
)

# Larger than a change, so that a nearly full disk does not pass for a working one.
_PROBE_BYTES = 65_536


class Known(NamedTuple):
    """How much of a table the caller has already."""

    table_id: str
    game_id: str = ""
    sequence: int = 0


class StoredTable(NamedTuple):
    version: int
    game_id: str
    keys: bytes
    setup: bytes | None
    """None if the latest game was deleted."""
    events: bytes
    """Of the latest game, less those already known."""


class ListedGame(NamedTuple):
    position: int
    """Its time of creation in a listing, and its place in the results."""
    game_id: str
    summary: bytes
    setup: bytes | None


def _database_at(location: str) -> Database:
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from kosyak_service._store.postgres import Postgres
        except ModuleNotFoundError:
            raise StartupError("PostgreSQL needs the postgres extra: kosyak[postgres]") from None
        return Postgres(location)
    if "://" in location or not location.strip():
        raise StartupError("--store must be a SQLite file's path, postgresql://..., or memory")
    from kosyak_service._store.sqlite import Sqlite

    return Sqlite(None if location in ("memory", ":memory:") else location)


class Store:
    def __init__(self, location: str, clock: Clock) -> None:
        self._database = _database_at(location)
        self._clock = clock
        self.shared = self._database.shared
        self.healthy = True
        self.up_since = 0
        """Since when some server has been able to take moves."""
        self.commits = Batcher(self._commit, TryAgain)
        """Tells whether each change won. One table must not have two changes under way."""
        self.loads = Batcher(self._load, TryAgain)
        self.live_games = 0
        """Follows this server's commits, and is recounted each second for other replicas'."""
        self.health_changed = Signal[[bool]]()
        self.result_added = Signal[[]]()
        self.changed_elsewhere = Signal[[str | None]]()
        """Sends the table that another server changed, or None if it could be any."""
        _metrics.LIVE_GAMES.set_function(lambda: self.live_games)

    async def open(self) -> None:
        await self._database.open(self._clock.now(), self._hear)
        await self.check()
        _metrics.STORE_UP.set(1)

    async def close(self) -> None:
        await self.commits.finish()
        await self.loads.finish()
        await self._database.close()

    async def check(self) -> None:
        """Refreshes the two figures. After a failure, only a write that works restores health."""
        if probing := not self.healthy:
            sql = "UPDATE kosyak_service SET up_since = $1, probe = $2"
            await self._run(sql, self._clock.now(), os.urandom(_PROBE_BYTES))
        [(self.up_since, self.live_games)] = await self._run(
            """SELECT up_since, (SELECT count(*) FROM kosyak_tables WHERE active_at IS NOT NULL)
               FROM kosyak_service"""
        )
        if probing and not self.healthy:
            logger.info("store works again")
            self._set_health(True)

    async def load_game(self, game_id: str) -> tuple[bytes, bytes] | None:
        """Its setup and its events."""
        rows = await self._run(
            f"""SELECT setup, (SELECT {self._database.hex_of_events} FROM kosyak_events
                WHERE game_id = $1) FROM kosyak_games WHERE id = $1""",
            game_id,
        )
        return (rows[0][0], bytes.fromhex(rows[0][1])) if rows else None

    async def overdue_tables(self, due_by: int, idle_since: int) -> Sequence[Row]:
        """The id, version and latest game of each."""
        return await self._run(
            """SELECT id, version, game_id FROM kosyak_tables WHERE due_at <= $1
               UNION ALL SELECT id, version, game_id FROM kosyak_tables
               WHERE active_at <= $2 AND due_at IS NULL""",
            due_by,
            idle_since,
        )

    async def games_ended_by(self, when: int, limit: int) -> list[str]:
        sql = "SELECT id FROM kosyak_games WHERE ended_at <= $1 ORDER BY ended_at LIMIT $2"
        return [game_id for (game_id,) in await self._run(sql, when, limit)]

    async def list_games(
        self, tags: Sequence[bytes], live: bool | None, before: tuple[int, str], limit: int
    ) -> list[ListedGame]:
        """Newest first. Walks the live games if it can, as they are few, or else the first tag."""
        source, order = "kosyak_games g", "g.created_at, g.id"
        conditions = [] if live is None else [f"g.ended_at IS {'' if live else 'NOT '}NULL"]
        for number in range(4, 4 + len(tags)):
            if number == 4 and not live:
                source = "kosyak_tags t JOIN kosyak_games g ON g.id = t.game_id"
                order = "t.created_at, t.game_id"
                conditions.append("t.tag = $4")
            else:
                conditions.append(
                    f"""EXISTS (SELECT 1 FROM kosyak_tags WHERE tag = ${number}
                        AND created_at = g.created_at AND game_id = g.id)"""
                )
        sql = f"""
            SELECT g.created_at, g.id, g.summary, g.setup FROM {source}
            WHERE {" AND ".join([f"({order}) < ($1, $2)", *conditions])}
            ORDER BY {order.replace(",", " DESC,")} DESC LIMIT $3"""
        return [ListedGame(*row) for row in await self._run(sql, *before, limit, *tags)]

    async def results_after(self, position: int, limit: int) -> list[ListedGame]:
        sql = """
            SELECT r.position, r.game_id, r.summary, g.setup
            FROM kosyak_results r LEFT JOIN kosyak_games g ON g.id = r.game_id
            WHERE r.position > $1 ORDER BY r.position LIMIT $2"""
        return [ListedGame(*row) for row in await self._run(sql, position, limit)]

    async def _load(self, wanted: Sequence[Known]) -> list[StoredTable | None]:
        # One statement, so that a table, its game and the events are of one moment.
        sql = f"""
            WITH known (place, id, game_id, sequence) AS (VALUES {{rows}})
            SELECT k.place, t.version, t.game_id, t.keys,
                (SELECT setup FROM kosyak_games WHERE id = t.game_id),
                (SELECT {self._database.hex_of_events} FROM kosyak_events
                 WHERE game_id = t.game_id AND sequence >
                    CASE WHEN k.game_id = t.game_id THEN CAST(k.sequence AS INTEGER) ELSE 0 END)
            FROM known k JOIN kosyak_tables t ON t.id = k.id"""
        # As text, which is what PostgreSQL takes the parameters of a bare VALUES for.
        known = [(str(n), k.table_id, k.game_id, str(k.sequence)) for n, k in enumerate(wanted)]
        sql, values = with_rows(sql, known)
        found: list[StoredTable | None] = [None] * len(wanted)
        for place, version, game_id, keys, setup, events in await self._run(sql, *values):
            found[int(place)] = StoredTable(
                version, game_id, keys, setup, bytes.fromhex(events or "")
            )
        return found

    async def _commit(self, changes: Sequence[Change]) -> list[bool]:
        def write(winners: Collection[str]) -> list[Statement]:
            return statements_for(c for c in changes if c.head.table_id in winners)

        ends_games = any(change.result for change in changes)
        started = time.perf_counter()
        try:
            # Sorted, so that replicas lock rows in one order and cannot deadlock.
            heads = sorted(change.head for change in changes)
            winners = await self._database.commit(heads, write, ends_games)
            if any(change.erases for change in changes):
                await self._database.scrub()
        except Unavailable as error:
            raise self._failed(error) from None
        _metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
        _metrics.CHANGES.inc(len(winners))
        self.live_games += sum(
            c.starts_game - bool(c.result) for c in changes if c.head.table_id in winners
        )
        if ends_games:
            self.result_added.send()
        return [change.head.table_id in winners for change in changes]

    async def _run(self, sql: str, *values: object) -> Sequence[Row]:
        try:
            return await self._database.run((sql, values))
        except Unavailable as error:
            raise self._failed(error) from None

    def _hear(self, topics: Sequence[str] | None) -> None:
        if topics is None:
            self.changed_elsewhere.send(None)
        for topic in topics or [RESULTS_TOPIC]:
            if topic == RESULTS_TOPIC:
                self.result_added.send()
            else:
                self.changed_elsewhere.send(topic)

    def _failed(self, error: Unavailable) -> TryAgain:
        if self.healthy:
            logger.error("store failed", cause=str(error))
            self._set_health(False)
        return TryAgain("the store is down or full: send the same call again shortly")

    def _set_health(self, healthy: bool) -> None:
        self.healthy = healthy
        _metrics.STORE_UP.set(healthy)
        self.health_changed.send(healthy)
