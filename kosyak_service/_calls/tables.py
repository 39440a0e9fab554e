"""The one path by which tables are read and changed.

A change is ruled on at once, on the cached table, and is answered from its commit's callback. A
call gets a task only if it must first ask the store. Nothing locks a table: the store takes a
change only if the version before it is still the latest, and the loser of a race is ruled on again.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial

from kosyak.internal.errors import BadToken, GameNotFound, KosyakError, LimitReached
from kosyak_service._base.clock import Clock
from kosyak_service._calls.access import Access
from kosyak_service._calls.commits import Commits
from kosyak_service._calls.presence import Presence
from kosyak_service._queues.batcher import resolve
from kosyak_service._store.cache import TableCache
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.loading import Guard
from kosyak_service._table import referee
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

Ruling = Callable[[Table, GameLog, Role, int], Table]
"""Given a table, one of its games, the caller's role and the time: the next version, or the same
for no change. It may raise a refusal, and may be called more than once."""
Decide = Callable[[Table, GameLog, int], Table]
"""The same, with no role."""
Answer = Callable[[Seen | Exception], None]


@dataclass(slots=True)
class _Call:
    game_id: str
    caller: Credential | None
    ruling: Ruling
    answer: Answer
    guard: Guard | None
    context: Context
    """It has the caller's trace."""
    is_abandoned: Callable[[], bool] = lambda: False
    needed_a_heartbeat: bool = False
    loading: asyncio.Task[None] | None = None


class Tables:
    def __init__(
        self,
        cache: TableCache,
        commits: Commits,
        access: Access,
        presence: Presence,
        heartbeat: Heartbeat,
        clock: Clock,
    ) -> None:
        self._cache, self._commits, self._access = cache, commits, access
        self._presence, self._heartbeat, self._clock = presence, heartbeat, clock
        self._loading: set[asyncio.Task[None]] = set()
        self.committed = commits.committed

    def begin(self, game_id: str, caller: Credential, ruling: Ruling, answer: Answer) -> None:
        """Stores what the ruling gives, and then answers with the table, or with the refusal."""
        self._start(_Call(game_id, caller, ruling, answer, None, copy_context()))

    async def rule(
        self, game_id: str, caller: Credential | None, ruling: Ruling, guard: Guard | None = None
    ) -> Seen:
        """As `begin`, for a caller that waits. With no `caller`, the role is the host's."""
        answer: asyncio.Future[Seen] = asyncio.get_running_loop().create_future()
        tell = partial(resolve, answer)
        call = _Call(game_id, caller, ruling, tell, guard, copy_context(), answer.cancelled)
        self._start(call)
        try:
            return await answer
        finally:
            if call.loading:
                call.loading.cancel()

    async def change(self, game_id: str, decide: Decide, guard: Guard | None = None) -> Seen:
        return await self.rule(game_id, None, lambda t, log, _, now: decide(t, log, now), guard)

    async def deal_if_all_offered(self, game_id: str) -> Table | None:
        """Deals if the only seats without an offer have just been given to bots, or opened.

        If a limit is in the way, the offers stand, and any seat's NextGame deals later.
        """
        with suppress(LimitReached, GameNotFound):
            return (await self.change(game_id, referee.deal_if_all_offered)).table
        return None

    async def create(self, table: Table, address: str | None) -> Table:
        """Stores it, unless there is a table with its id already. Returns the stored one.

        `address` is that of an anonymous creator.
        """
        if self._heartbeat.is_overdue():
            await self._heartbeat.beat()
        table = self._with_present(None, table)
        while True:
            try:
                won: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
                self._commits.store(None, table, partial(resolve, won), address)
                if await won:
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

    def role_of(self, caller: Credential, table: Table, log: GameLog) -> Role:
        self._access.require_current(caller)
        return table.role_of(caller, log)

    def connected(self, table: Table) -> int:
        return self._presence.connected(table)

    def view(self, seen: Seen) -> bytes:
        connected, heartbeat = self._presence.connected(seen.table), self._heartbeat
        return seen.view(connected, heartbeat.uptime, heartbeat.downtime)

    def _start(self, call: _Call, beaten: Table | None = None) -> None:
        """`beaten` is a version that is known not to be the latest."""
        table = self._cache.get(call.game_id.rpartition("-")[0])
        if table and table.log and table.game_id == call.game_id and table is not beaten:
            self._rule(call, table, table.log, is_current=not self._cache.may_be_old)
        else:
            self._load_first(call)

    def _rule(self, call: _Call, table: Table, log: GameLog, *, is_current: bool) -> None:
        if call.is_abandoned():
            return
        outcome: Seen | Exception
        try:
            role = self.role_of(call.caller, table, log) if call.caller else HOST
            changed = call.ruling(table, log, role, self._clock.now())
            if changed is not table:
                self._store(call, table, changed, log, role)
                return
            outcome = Seen(table, log, role)
        except KosyakError as refusal:
            outcome, is_current = refusal, is_current or refusal.code == "UNAVAILABLE"
        except Exception as fault:
            outcome, is_current = fault, True
        # An answer that stores nothing is never given from a cache that may be old.
        if is_current:
            call.answer(outcome)
        else:
            self._load_first(call)

    def _store(self, call: _Call, older: Table, table: Table, log: GameLog, role: Role) -> None:
        if not call.needed_a_heartbeat and self._heartbeat.is_overdue():
            # An outage must be counted as downtime before any clock is set or charged.
            call.needed_a_heartbeat = True
            self._load_first(call, after_a_heartbeat=True)
            return
        table = self._with_present(older, table)
        seen = Seen(table, (table.game_id == call.game_id and table.log) or log, role)

        def done(won: bool | Exception) -> None:
            if won is False:
                # Not at once: new games count twice until their whole batch has been answered.
                asyncio.get_running_loop().call_soon(self._start, call, older, context=call.context)
            else:
                call.answer(seen if won is True else won)

        self._commits.store(older, table, done)

    def _load_first(self, call: _Call, *, after_a_heartbeat: bool = False) -> None:
        async def load() -> None:
            caller = call.caller
            guard = (lambda table: table.keys.admit(caller)) if caller else call.guard
            try:
                if after_a_heartbeat:
                    await self._heartbeat.beat()
                table = await self._load(call.game_id, guard)
                log = await self.game(table, call.game_id, guard)
            except Exception as error:
                call.answer(error)
            else:
                self._rule(call, table, log, is_current=True)

        call.loading = asyncio.create_task(load())
        self._loading.add(call.loading)
        call.loading.add_done_callback(self._loading.remove)

    def _with_present(self, older: Table | None, table: Table) -> Table:
        return table.with_present(older, self._presence.to_record(table), self._heartbeat.uptime())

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
