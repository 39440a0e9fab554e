"""The one path by which tables are read and changed.

Nothing here locks a table. A change is decided on the cached version, and the store takes it only
if that version is still the latest. Otherwise the table is loaded, and the change decided again.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from kosyak.internal.errors import BadToken, KosyakError, LimitReached
from kosyak_service._base.clock import Clock
from kosyak_service._base.signal import Signal
from kosyak_service._calls.access import Access
from kosyak_service._calls.limits import GameLimits
from kosyak_service._calls.presence import Presence
from kosyak_service._observe import traces
from kosyak_service._observe.faults import as_refusal
from kosyak_service._observe.logs import logger, traceparent
from kosyak_service._queues.batcher import resolve
from kosyak_service._store.cache import TableCache
from kosyak_service._store.commit import Change, change_between
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.loading import Guard
from kosyak_service._store.writer import Writer
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import (
    game_id_of,
    no_such_game,
    no_such_table,
    split_game_id,
    split_table_id,
)
from kosyak_service._table.keys import HOST, Credential, Role
from kosyak_service._table.table import Seen, Table

Decide = Callable[[Table, GameLog, int], Table]
"""Given a table, one of its games and the time: the next version, or the same for no change. It
may raise a refusal, and may be called more than once."""
Ruling = Callable[[Table, GameLog, Role, int], Table]
"""The same, for a caller in a role."""


class Tables:
    def __init__(
        self,
        cache: TableCache,
        writer: Writer,
        access: Access,
        limits: GameLimits,
        presence: Presence,
        heartbeat: Heartbeat,
        clock: Clock,
    ) -> None:
        self._cache, self._writer, self._access, self._limits = cache, writer, access, limits
        self._presence, self._heartbeat, self._clock = presence, heartbeat, clock
        self._committing: dict[str, list[asyncio.Future[bool]]] = {}
        self._games_starting = 0
        self.committed = Signal[[Table | None, Table]]()
        """Sends the old version and the new one, whenever this server has stored a change."""

    async def rule(self, game_id: str, caller: Credential, ruling: Ruling) -> Seen:
        """As `change`, after finding the caller's role."""
        role = HOST

        def decide(table: Table, log: GameLog, now: int) -> Table:
            nonlocal role
            self._access.require_current(caller)
            role = table.role_of(caller, log)
            return ruling(table, log, role, now)

        table, log = await self.change(game_id, decide, lambda table: table.keys.admit(caller))
        return Seen(table, log, role)

    async def change(
        self, game_id: str, decide: Decide, guard: Guard | None = None
    ) -> tuple[Table, GameLog]:
        """Stores what `decide` gives, and returns the table and the game afterwards.

        An answer that stores nothing, be it a read or a refusal, is never given from a cache that
        may be old.
        """
        table = self._cache.get(game_id.rpartition("-")[0])
        is_current, has_beaten = not self._cache.may_be_old, False
        while True:
            if table is None or not (is_current or table.game_id == game_id):
                table, is_current = await self._load(game_id, guard), True
            try:
                log = table.log if table.game_id == game_id else None
                log = log or await self.game(table, game_id, guard)
                changed = decide(table, log, self._clock.now())
                is_done = is_current
                if changed is not table and not has_beaten and self._heartbeat.is_overdue():
                    # An outage must be counted as downtime before any clock is set or charged.
                    await self._heartbeat.beat()
                    is_done, has_beaten = False, True
                elif changed is not table:
                    changed = self._with_present(table, changed)
                    is_done = await self._commit(table, changed)
            except KosyakError as refusal:
                if is_current or refusal.code in ("UNAVAILABLE", "INTERNAL"):
                    raise
            else:
                if is_done:
                    return changed, (changed.log if changed.game_id == game_id else None) or log
            table = None

    async def create(self, table: Table, address: str | None) -> Table:
        """Stores it, unless there is a table with its id already. Returns the stored one.

        `address` is that of an anonymous creator.
        """
        if self._heartbeat.is_overdue():
            await self._heartbeat.beat()
        table = self._with_present(None, table)
        while True:
            try:
                if await self._commit(None, table, address):
                    return table
            except LimitReached:
                if existing := await self._cache.load(table.id):
                    return existing
                raise
            if existing := await self._cache.load(table.id):
                return existing

    async def find(self, table_or_game_id: str, caller: Credential) -> Table:
        table_id, number = split_table_id(table_or_game_id)

        def guard(table: Table | None) -> Table:
            if table is None or not table.has_had(game_id_of(table_id, number)):
                raise no_such_table(table_or_game_id)
            self._access.require_current(caller)
            table.keys.admit(caller)
            return table

        cached = None if self._cache.may_be_old else self._cache.get(table_id)
        return guard(cached or await self._cache.load(table_id, guard))

    async def game(self, table: Table, game_id: str, guard: Guard | None = None) -> GameLog:
        """Any game of the table. Earlier ones are over, so they cannot be newer than `table`."""
        if table.game_id != game_id and table.has_had(game_id):
            return await self._cache.loader.earlier_game(game_id, guard and partial(guard, table))
        if table.game_id == game_id and table.log:
            return table.log
        raise no_such_game(game_id)

    def view(self, seen: Seen) -> bytes:
        connected, heartbeat = self._presence.connected(seen.table), self._heartbeat
        return seen.view(connected, heartbeat.uptime(), heartbeat.downtime)

    def submit(
        self, change: Change, older: Table | None = None, table: Table | None = None
    ) -> asyncio.Future[bool]:
        """Tells whether the change won. Without the new `table`, it evicts the old one."""
        table_id, trace = change.head.table_id, traceparent.get()
        won: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        if (rivals := self._committing.get(table_id)) is not None:
            rivals.append(won)
            return won

        span = traces.start_commit()

        def committed(outcome: bool | Exception) -> None:
            for rival in self._committing.pop(table_id):
                resolve(rival, False)
            self._games_starting -= change.starts_game
            if isinstance(outcome, Exception):
                outcome = as_refusal(outcome, game_id=change.head.game_id)
            if span:
                told = getattr(outcome, "reason", "OK" if outcome else "LOST_RACE")
                traces.end(span, told, change.head.game_id)
            resolve(won, outcome)
            if outcome is True and table:
                self._cache.put(table)
                self.committed.send(older, table)
                if change.starts_game or change.result:
                    _log_milestone(table, trace)
            elif outcome is not False:
                # After a failure too, since the change may have been stored all the same.
                self._cache.drop(table_id)

        self._writer.commit(change, committed)
        self._committing[table_id] = []
        self._games_starting += change.starts_game
        return won

    def _with_present(self, older: Table | None, table: Table) -> Table:
        return table.with_present(older, self._presence.to_record(table), self._heartbeat.uptime())

    def _commit(
        self, older: Table | None, table: Table, address: str | None = None
    ) -> asyncio.Future[bool]:
        change = change_between(older, table)
        if change.starts_game and table.id not in self._committing:
            live_games = self._writer.live_games + self._games_starting
            self._limits.admit(live_games, address=address, table_id=table.id if older else None)
        return self.submit(change, older, table)

    async def _load(self, game_id: str, guard: Guard | None) -> Table:
        try:
            table = await self._cache.load(split_game_id(game_id)[0], guard)
        except BadToken:
            # A missing game comes first in the order of errors.
            await self._cache.loader.require_game(game_id)
            raise
        if table is None:
            raise no_such_game(game_id)
        return table


def _log_milestone(table: Table, trace: str) -> None:
    assert table.log
    token = traceparent.set(trace)
    if result := table.log.game.result:
        logger.info(
            "game ended",
            game_id=table.game_id,
            reason=str(result.reason),
            winners=result.winners,
            turns=table.log.game.turn - 1,
        )
    else:
        logger.info("game started", game_id=table.game_id, seats=len(table.log.setup.bots))
    traceparent.reset(token)
