"""The one path by which tables are read and changed.

Nothing here locks a table. A change is decided on the cached version, and the store takes it only
if that version is still the latest. Otherwise the table is loaded, and the change decided again.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from kosyak.internal.errors import BadCursor, KosyakError, LimitReached
from kosyak_service._clock import Clock
from kosyak_service._faults import as_refusal
from kosyak_service._limits import GameLimits
from kosyak_service._logs import logger, traceparent
from kosyak_service._signal import Signal
from kosyak_service._store.cache import TableCache
from kosyak_service._store.commit import change_between
from kosyak_service._store.store import Known, Store, StoredTable
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import (
    game_id_of,
    no_such_game,
    no_such_table,
    split_game_id,
    split_table_id,
)
from kosyak_service._table.keys import HOST, Credential, Keys, Role
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Seen, Table

T = TypeVar("T")

Decide = Callable[[Table, GameLog, int], Table]
"""Given a table, one of its games and the time: the next version, or the same for no change. It
may raise a refusal, and may be called more than once."""
Ruling = Callable[[Table, GameLog, Role, int], Table]
"""The same, for a caller in a role."""
Watcher = Callable[[Table | KosyakError], None]


class Tables:
    def __init__(self, store: Store, limits: GameLimits, clock: Clock, cached_tables: int) -> None:
        self._store, self._limits, self._clock = store, limits, clock
        self._cache = TableCache(cached_tables)
        self._watchers: dict[str, list[Watcher]] = {}
        self._committing: dict[str, list[asyncio.Future[bool]]] = {}
        self._games_starting = 0
        self.committed = Signal[[Table]]()
        store.changed_elsewhere.listen(self.catch_up)

    async def rule(self, game_id: str, caller: Credential, ruling: Ruling) -> Seen:
        """As `change`, after finding the caller's role."""
        role = HOST

        def decide(table: Table, log: GameLog, now: int) -> Table:
            nonlocal role
            role = table.role_of(caller, log)
            return ruling(table, log, role, now)

        table, log = await self.change(game_id, decide)
        return Seen(table, log, role)

    async def find(self, table_or_game_id: str) -> Table:
        table_id, number = split_table_id(table_or_game_id)
        table = None if self._store.shared else self._cache.get(table_id)
        table = table or await self.load(table_id)
        if table is None or not table.has_had(game_id_of(table_id, number)):
            raise no_such_table(table_or_game_id)
        return table

    def view(self, seen: Seen) -> bytes:
        return seen.view(self._store.up_since)

    async def erase(self, game_id: str) -> None:
        await self.change(game_id, lambda table, *_: table.without(game_id), erase=True)

    async def change(
        self, game_id: str, decide: Decide, *, erase: bool = False
    ) -> tuple[Table, GameLog]:
        """Stores what `decide` gives, and returns the table and the game afterwards.

        An answer that stores nothing, be it a read or a refusal, is never given from a cache that
        may be old. With `erase`, the same commit erases the game.
        """
        table = self._cache.get(game_id.rpartition("-")[0])
        is_current = not self._store.shared
        while True:
            if table is None:
                table, is_current = await self.load(split_game_id(game_id)[0]), True
                if table is None:
                    raise no_such_game(game_id)
            try:
                log = table.log if table.game_id == game_id else None
                log = log or await self.game(table, game_id)
                changed = decide(table, log, self._clock.now())
                if changed is table:
                    is_done = is_current
                else:
                    is_done = await self._commit(table, changed, log if erase else None)
            except KosyakError as refusal:
                if is_current or refusal.code in ("UNAVAILABLE", "INTERNAL"):
                    raise
            else:
                if is_done:
                    return changed, (changed.log if changed.game_id == game_id else None) or log
            table = None

    async def create(self, table: Table) -> Table:
        """Stores it, unless there is a table with its id already. Returns the stored one."""
        while True:
            try:
                if await self._commit(None, table, None):
                    return table
            except LimitReached:
                if existing := await self.load(table.id):
                    return existing
                raise
            if existing := await self.load(table.id):
                return existing

    async def game(self, table: Table, game_id: str) -> GameLog:
        """Any game of the table. Earlier ones are over, so they cannot be newer than `table`."""
        if table.game_id == game_id:
            if table.log:
                return table.log
        elif table.has_had(game_id) and (stored := await self._store.load_game(game_id)):
            return GameLog.load(Setup.of(game_id, stored[0]), stored[1])
        raise no_such_game(game_id)

    async def load(self, table_id: str) -> Table | None:
        """The table as the store has it now."""
        loaded: asyncio.Future[Table | None] = asyncio.get_running_loop().create_future()
        self._load(table_id, partial(_resolve, loaded))
        return await loaded

    def watch(self, table_id: str, watcher: Watcher) -> None:
        """From now on, `watcher` hears of each new version, and if one cannot be loaded."""
        self._watchers.setdefault(table_id, []).append(watcher)

    def unwatch(self, table_id: str, watcher: Watcher) -> None:
        self._watchers[table_id].remove(watcher)
        if not self._watchers[table_id]:
            del self._watchers[table_id]

    def catch_up(self, table_id: str | None) -> None:
        """Brings the watchers of this table, or of all, up to date with the store."""
        for watched in self._watchers if table_id is None else [table_id]:
            if watched in self._watchers:
                self._load(watched, partial(self._tell_failure, watched))

    def _tell_failure(self, table_id: str, outcome: Table | KosyakError | None) -> None:
        if isinstance(outcome, KosyakError):
            self._tell(table_id, outcome)

    def _tell(self, table_id: str, news: Table | KosyakError) -> None:
        for watcher in self._watchers.get(table_id, ()):
            watcher(news)

    def _remember(self, table: Table) -> Table:
        cached = self._cache.get(table.id)
        if cached is not None and cached.version >= table.version:
            table = cached
        else:
            self._cache.put(table)
        self._tell(table.id, table)
        return table

    def _load(self, table_id: str, done: Callable[[Table | KosyakError | None], None]) -> None:
        older = self._cache.get(table_id)

        def loaded(stored: StoredTable | Exception | None) -> None:
            outcome: Table | KosyakError | None
            try:
                if isinstance(stored, Exception):
                    raise stored
                if older and (stored is None or stored.version < older.version):
                    # The database has lost commits, as after a failover. It is still the truth.
                    self._cache.drop(table_id)
                    self._tell(table_id, BadCursor("the store has lost events: start again from 0"))
                    self._load(table_id, done)
                    return
                if older and stored and stored.version == older.version:
                    outcome = self._remember(older)
                else:
                    outcome = stored and self._remember(_table_from(stored, older))
            except Exception as error:
                outcome = as_refusal(error, table_id=table_id)
            done(outcome)

        log = older and older.log
        known = Known(table_id, log.setup.game_id, len(log.events)) if log else Known(table_id)
        self._store.loads.submit(known, loaded)

    def _commit(
        self, older: Table | None, table: Table, erased: GameLog | None
    ) -> asyncio.Future[bool]:
        won: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        if (rivals := self._committing.get(table.id)) is not None:
            rivals.append(won)
            return won
        change = change_between(older, table, erased, self._store.up_since)
        if change.starts_game:
            self._limits.admit(self._store.live_games + self._games_starting)
            self._games_starting += 1
        self._committing[table.id] = []
        trace = traceparent.get()

        def committed(outcome: bool | Exception) -> None:
            for rival in self._committing.pop(table.id):
                _resolve(rival, False)
            self._games_starting -= change.starts_game
            if isinstance(outcome, Exception):
                # It may have been stored all the same.
                self._cache.drop(table.id)
                self.catch_up(table.id)
                _resolve(won, as_refusal(outcome, game_id=table.game_id))
                return
            _resolve(won, outcome)
            if outcome:
                self._remember(table)
                self.committed.send(table)
                if change.starts_game or change.result or erased:
                    _log_milestone(table, erased, trace)

        self._store.commits.submit(change, committed)
        return won


def _table_from(stored: StoredTable, older: Table | None) -> Table:
    """`stored` leaves out the events that `older` knew."""
    log = older.log if older and older.game_id == stored.game_id else None
    if stored.setup is None:
        log = None
    elif log is None:
        log = GameLog.load(Setup.of(stored.game_id, stored.setup), stored.events)
    else:
        log = log.caught_up(stored.events)
        if log.setup.encoded != stored.setup:
            log = log.with_setup(Setup.of(stored.game_id, stored.setup))
    keys = older.keys if older and older.keys.encoded == stored.keys else Keys.of(stored.keys)
    return Table(split_game_id(stored.game_id)[0], stored.version, keys, stored.game_id, log)


def _resolve(future: asyncio.Future[T], outcome: T | KosyakError) -> None:
    if future.done():
        return
    if isinstance(outcome, KosyakError):
        # A copy: one failure is raised to a whole batch, and each raise grows its traceback.
        future.set_exception(type(outcome)(*outcome.args))
    else:
        future.set_result(outcome)


def _log_milestone(table: Table, erased: GameLog | None, trace: str) -> None:
    token = traceparent.set(trace)
    if erased:
        logger.info("game deleted", game_id=erased.setup.game_id)
    elif table.log and (result := table.log.game.result):
        logger.info(
            "game ended",
            game_id=table.game_id,
            reason=str(result.reason),
            winners=result.winners,
            turns=table.log.game.turn - 1,
        )
    elif table.log:
        logger.info("game started", game_id=table.game_id, seats=len(table.log.setup.bots))
    traceparent.reset(token)
