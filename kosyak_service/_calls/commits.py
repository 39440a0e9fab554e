"""Sends a table's next version to the store, one at a time for each table, and caches it."""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import replace
from functools import partial

from kosyak_service._base.signal import Signal
from kosyak_service._calls.limits import GameLimits
from kosyak_service._observe import traces
from kosyak_service._observe.faults import as_refusal
from kosyak_service._observe.logs import logger
from kosyak_service._queues.batcher import resolve
from kosyak_service._store.cache import TableCache
from kosyak_service._store.commit import Change, change_between
from kosyak_service._store.writer import Writer
from kosyak_service._table.keys import Keys
from kosyak_service._table.table import Table

_Done = Callable[[bool | Exception], None]
"""Is told whether the change won."""


class Commits:
    def __init__(self, cache: TableCache, writer: Writer, limits: GameLimits) -> None:
        self._cache, self._writer, self._limits = cache, writer, limits
        self._committing: dict[str, list[_Done]] = {}
        """For each table with a change under way, the rivals that have lost to it."""
        self._games_starting = 0
        self.committed = Signal[[Table | None, Table]]()
        """Sends the old version and the new one, whenever this server has stored a change."""

    def store(
        self, older: Table | None, table: Table, done: _Done, address: str | None = None
    ) -> None:
        """`address` is that of an anonymous creator."""
        change = change_between(older, table)
        if change.starts_game and table.id not in self._committing:
            live_games = self._writer.live_games + self._games_starting
            self._limits.admit(live_games, address=address, table_id=table.id if older else None)
        self._submit(change, done, older, table)

    def edit(self, game_id: str, change: Change, access: bytes) -> asyncio.Future[bool]:
        """Stores a change to one game that no ruling made, and tells whether it won."""
        head, table = change.head, None
        older = self._cache.get(head.table_id)
        # The latest game need not be loaded again for each earlier one that is erased.
        if older and older.stamp == change.parent and older.game_id != game_id:
            table = replace(older, version=head.version, stamp=head.stamp, keys=Keys.of(access))
        won: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._submit(change, partial(resolve, won), older, table)
        return won

    def _submit(
        self, change: Change, done: _Done, older: Table | None, table: Table | None
    ) -> None:
        """Without the new `table`, it evicts the old one."""
        table_id = change.head.table_id
        if (rivals := self._committing.get(table_id)) is not None:
            rivals.append(done)
            return
        span, context = traces.start_commit(), copy_context()

        def committed(outcome: bool | Exception) -> None:
            rivals = self._committing.pop(table_id)
            self._games_starting -= change.starts_game
            if isinstance(outcome, Exception):
                outcome = as_refusal(outcome, game_id=change.head.game_id)
            if span:
                told = getattr(outcome, "reason", "OK" if outcome else "LOST_RACE")
                traces.end(span, told, change.head.game_id)
            try:
                if outcome is True and table:
                    self._cache.put(table)
                    self.committed.send(older, table)
                    if change.starts_game or change.result:
                        context.run(_log_milestone, table)
                elif outcome is not False:
                    # After a failure too, since the change may have been stored all the same.
                    self._cache.drop(table_id)
            finally:
                done(outcome)
                for rival in rivals:
                    rival(False)

        self._writer.commit(change, committed)
        self._committing[table_id] = []
        self._games_starting += change.starts_game


def _log_milestone(table: Table) -> None:
    assert table.log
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
