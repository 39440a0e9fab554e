"""Queries across all games: listings, waiting turns, what is due, and results."""

from collections.abc import Sequence
from typing import NamedTuple

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.commit import LOCK_RESULTS
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.store import Store
from kosyak_service._store.writer import Writer
from kosyak_service._store.writer_log import READ_WRITERS, WriterRow
from kosyak_service._table import reports

# In choosing the rarest filter, matches are counted only up to this many.
_MANY = 1000
_PROGRESS = "t.turn, t.seat, t.present"
_HAS_TAG = """(SELECT 1 FROM kosyak_tags
    WHERE tag = {} AND created_at = g.created_at AND game_id = g.id) IS NOT NULL"""


class Listed(NamedTuple):
    position: int
    """The sort key: the time of creation, or the place in the feed or in a writer log."""
    game_id: str
    facts: bytes
    """Empty in the feed's marker, which stands for the entries that were dropped."""
    setup: bytes | None
    """None if the game was deleted."""
    turn: int | None = None
    seat: int | None = None
    present: bytes | None = None
    stamp: int | None = None
    """Only in the feed, and not in entries of store format 1."""


class Overdue(NamedTuple):
    game_id: str
    turn: int
    due_at: int | None
    """None if the game is idle."""
    is_bots_turn: bool
    has_people: bool


class _Query:
    def __init__(self) -> None:
        self.values: list[object] = []
        self.conditions: list[str] = []

    def value(self, value: object) -> str:
        self.values.append(value)
        return f"${len(self.values)}"

    def where(self, condition: str, *values: object) -> None:
        self.conditions.append(condition.format(*map(self.value, values)))


class Queries:
    def __init__(self, store: Store, writer: Writer, heartbeat: Heartbeat) -> None:
        self._store, self._writer, self._heartbeat = store, writer, heartbeat

    def summary(self, row: Listed) -> pb.GameSummary:
        progress, downtime = (row.turn, row.seat, row.present), self._heartbeat.downtime
        return reports.summary(row.game_id, row.facts, row.setup, *progress, downtime)

    async def games(
        self,
        tags: Sequence[bytes],
        live: bool | None,
        table_id: str,
        before: tuple[int, str],
        limit: int,
    ) -> list[Listed]:
        """Newest first. It walks the rarest filter, and tests the others."""
        query, source, order = _Query(), "kosyak_games g", "g.created_at, g.id"
        rarest = None
        if table_id:
            query.where("substr(g.id, 1, 24) = {}", table_id)
        elif tags:
            rarest = tags[0] if len(tags) == 1 and not live else (await self._rarest(tags, live))[1]
        if rarest:
            source, order = "kosyak_tags s CROSS JOIN kosyak_games g", "s.created_at, s.game_id"
            query.where("s.tag = {} AND g.id = s.game_id", rarest)
        if live is not None:
            # Adding 0 keeps the planner off the index of live games, where another is better.
            ended_at = "g.ended_at + 0" if rarest or table_id else "g.ended_at"
            query.where(f"{ended_at} IS {'' if live else 'NOT '}NULL")
        for tag in tags:
            if tag != rarest:
                query.where(_HAS_TAG, tag)
        query.where(f"({order}) < ({{}}, {{}})", *before)
        sql = f"""
            SELECT g.created_at, g.id, g.facts, g.setup, {_PROGRESS} FROM {source}
            LEFT JOIN kosyak_tables t ON g.ended_at IS NULL AND t.id = substr(g.id, 1, 24)
            WHERE {" AND ".join(query.conditions)}
            ORDER BY {order.replace(",", " DESC,")} DESC LIMIT {query.value(limit)}"""
        return [Listed(*row) for row in await self._store.read(sql, *query.values)]

    async def games_with(self, tag: bytes, limit: int) -> list[str]:
        """Newest first."""
        sql = "SELECT game_id FROM kosyak_tags WHERE tag = $1 ORDER BY created_at DESC LIMIT $2"
        return [game_id for (game_id,) in await self._store.read(sql, tag, limit)]

    async def games_ended_by(self, when: int, limit: int) -> list[str]:
        sql = "SELECT id FROM kosyak_games WHERE ended_at <= $1 ORDER BY ended_at LIMIT $2"
        return [game_id for (game_id,) in await self._store.read(sql, when, limit)]

    async def overdue(self, due_from: int, due_by: int, *, idle_since: int) -> list[Overdue]:
        """What is due in those uptimes. Idle games and tables of bots come only so many at once."""
        # Only a turn that waits for a client has a position.
        select = """SELECT game_id, turn, due_at, due_at IS NOT NULL AND position IS NULL,
            coalesce(has_people, 1) = 1 FROM kosyak_tables WHERE"""
        due = f"{select} due_at BETWEEN $1 AND $2"
        sql = f"""{due} AND coalesce(has_people, 1) = 1
            UNION ALL SELECT * FROM ({due} AND has_people = 0 LIMIT 5000) AS bots
            UNION ALL SELECT * FROM ({select} due_at IS NULL AND active_at <= $3 LIMIT 1000) AS idle
        """
        return [Overdue(*row) for row in await self._store.read(sql, due_from, due_by, idle_since)]

    async def next_due(self, after: int, idle_timeout: int) -> int | None:
        """When something is next due after that uptime, unpaced bots aside."""
        sql = """SELECT
            (SELECT min(due_at) FROM kosyak_tables WHERE due_at > $1 AND due_at > active_at),
            (SELECT min(active_at) FROM kosyak_tables WHERE due_at IS NULL AND active_at > $2)"""
        [(due_at, active_at)] = await self._store.read(sql, after, after - idle_timeout)
        return min(filter(None, [due_at, active_at and active_at + idle_timeout]), default=None)

    async def writers(self) -> dict[int, WriterRow]:
        return {row[0]: WriterRow(*row) for row in await self._store.read_together(READ_WRITERS)}

    async def has_kept(self, row: WriterRow, epoch: int, position: int) -> bool:
        """Whether that writer log still has an epoch of its own up to the position."""
        if row.epoch == epoch:
            return position <= row.position
        sql = "SELECT position FROM kosyak_epochs WHERE epoch = $1 ORDER BY position DESC LIMIT 1"
        return any(position <= kept for (kept,) in await self._store.read(sql, epoch))

    async def waiting(
        self,
        writer: int,
        after: int,
        up_to: int,
        labels: Sequence[bytes],
        player: bytes | None,
        limit: int,
    ) -> list[Listed]:
        """The turns that began in a stretch of one writer log and are still waiting, in order."""
        query, source, column = _Query(), "kosyak_tables t", "t.writer"
        tags = [*labels, player] if player else labels
        if tags and up_to - after > _MANY and (rarest := await self._rarest(tags))[0] < _MANY:
            source, column = "kosyak_tags s CROSS JOIN kosyak_tables t", "t.writer + 0"
            joins = "t.id = substr(s.game_id, 1, 24) AND t.game_id = s.game_id"
            query.where(f"s.tag = {{}} AND {joins}", rarest[1])
        query.where(f"{column} = {{}} AND g.id = t.game_id", writer)
        query.where("t.position > {} AND t.position <= {}", after, up_to)
        if player:
            query.where("t.waiting_for = {}", player)
        for tag in labels:
            query.where(_HAS_TAG, tag)
        sql = f"""
            SELECT t.position, g.id, g.facts, g.setup, {_PROGRESS}
            FROM {source} CROSS JOIN kosyak_games g WHERE {" AND ".join(query.conditions)}
            ORDER BY t.position LIMIT {query.value(limit)}"""
        return [Listed(*row) for row in await self._store.read(sql, *query.values)]

    async def results_from(self, position: int, limit: int) -> list[Listed]:
        # The feed has no hands of its own, so that they go with the game.
        sql = """
            SELECT r.position, r.game_id,
                CASE length(r.facts) WHEN 0 THEN r.facts ELSE coalesce(g.facts, r.facts) END,
                g.setup, NULL, NULL, NULL, r.stamp
            FROM kosyak_results r LEFT JOIN kosyak_games g ON g.id = r.game_id
            WHERE r.position >= $1 ORDER BY r.position LIMIT $2"""
        return [Listed(*row) for row in await self._store.read_together(sql, position, limit)]

    async def drop_results(self, ended_by: int) -> bool:
        """Drops old feed entries, and blanks the last one to mark the gap. False if none is due."""
        sql = """SELECT position, game_id, facts FROM kosyak_results WHERE length(facts) > 0
                 ORDER BY position LIMIT $1"""
        last = None
        # Most of the time even the first is too young.
        for limit in (1, 200):
            for position, game_id, facts in await self._store.read(sql, limit):
                if reports.read_facts(game_id, facts).end_time.ToMicroseconds() > ended_by:
                    break
                last = position, game_id
            if last is None:
                return False
        assert last
        entry = "kosyak_results WHERE position = $1 AND game_id = $2"
        await self._store.run(
            # A DELETE takes its rows in any order, so two at once could deadlock.
            (LOCK_RESULTS, ()),
            (f"DELETE FROM kosyak_results WHERE position < (SELECT position FROM {entry})", last),
            (f"UPDATE {entry.replace('WHERE', 'SET facts = $3 WHERE')}", (*last, b"")),
        )
        return True

    async def _rarest(
        self, tags: Sequence[bytes], or_live: bool | None = False
    ) -> tuple[int, bytes | None]:
        """The smallest count, up to `_MANY`, and its tag. None stands for the live games."""
        sources = [f"kosyak_tags WHERE tag = ${number}" for number in range(1, len(tags) + 1)]
        counts = ", ".join(
            f"(SELECT count(*) FROM (SELECT 1 FROM {source} LIMIT {_MANY}) AS few)"
            for source in sources
        )
        [row] = await self._store.read(f"SELECT {counts}", *tags)
        choices: list[tuple[int, bytes | None]] = list(zip(row, tags, strict=True))
        if or_live:
            choices.insert(0, (min(self._writer.live_games, _MANY), None))
        return min(choices, key=lambda choice: choice[0])
