"""What the server does by itself: bots' moves, turn clocks, expiry and retention.

The server that commits a change sets a timer for what is due next. A sweep of the store each
second finds what has no timer, as after a restart or another replica's death.
"""

import asyncio
import math
import traceback
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from kosyak.bots import greedy
from kosyak.internal.errors import GameNotFound, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._clock import SECOND, Clock
from kosyak_service._faults import as_refusal
from kosyak_service._logs import logger
from kosyak_service._scheduler.bots import Bots
from kosyak_service._settings import Settings
from kosyak_service._store.store import Store
from kosyak_service._store.tables import Tables
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table

_ERASED_A_SWEEP = 500
# What is due later is left to the sweep: a timer stays even if another replica ends its game.
_TIMER_HORIZON = 300 * SECOND


class Timers:
    def __init__(self, tables: Tables, store: Store, settings: Settings, clock: Clock) -> None:
        self._tables, self._store = tables, store
        self._settings, self._clock = settings, clock
        self._bots = Bots(settings.bot_workers)
        self._attended: dict[str, int] = {}
        """The version of each table that has a timer, a task, or a fault that is logged."""
        self._timers: dict[str, asyncio.Handle] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._unerasable: set[str] = set()
        self._stopped = False
        tables.committed.listen(self._schedule)

    def start(self) -> None:
        self._spawn(self._sweep_forever())

    async def stop(self) -> None:
        self._stopped = True
        for timer in self._timers.values():
            timer.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._bots.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _schedule(self, table: Table, horizon: float = _TIMER_HORIZON) -> None:
        if attended := self._attended.get(table.id):
            if attended > table.version:
                return
            self._release(table.id, attended)
        due_at = table.log and table.log.due_at(self._store.up_since)
        if due_at and due_at - self._clock.now() <= horizon and not self._stopped:
            self._attended[table.id] = table.version
            # By id: a timer that held its table would keep it in memory past the cache's bound.
            fire = partial(self._fire, table.id, table.version, table.game_id)
            self._timers[table.id] = self._clock.call_at(due_at, fire)

    def _release(self, table_id: str, version: int) -> None:
        if self._attended.get(table_id) == version:
            del self._attended[table_id]
            if timer := self._timers.pop(table_id, None):
                timer.cancel()

    def _fire(self, table_id: str, version: int, game_id: str) -> None:
        self._spawn(self._attend(table_id, version, game_id))

    async def _attend(self, table_id: str, version: int, game_id: str) -> None:
        try:
            table, log = await self._tables.change(game_id, lambda table, *_: table)
            # At a later version, it is the concern of whoever made that one.
            if table.version == version and not await self._act(log):
                self._release(table_id, version)
                # Its deadline has moved since it was stored, so every sweep would find it again.
                self._schedule(table, horizon=math.inf)
                return
        except (TryAgain, GameNotFound):
            pass
        except Exception as error:
            as_refusal(error, game_id=game_id)
            return
        self._release(table_id, version)

    async def _act(self, log: GameLog) -> bool:
        """Does what is due. False if nothing is."""
        seat, now = log.game.seat_to_move, self._clock.now()
        if seat is None:
            return False
        if log.deadline(self._store.up_since):
            # Nobody may lose a turn to a time in which no server could take their move.
            await self._store.check()
        due_at = log.due_at(self._store.up_since)
        if now < (due_at or log.active_at + self._settings.idle_timeout):
            return False
        step: Callable[[int], GameLog]
        if now >= (log.show_up_deadline(self._store.up_since) or math.inf):
            step = log.with_clock_started
        elif bot := log.bot_to_move():
            step = await self._ask_bot(bot, log, seat)
        elif due_at:
            step = partial(log.moved, greedy(log.game.view(seat)), pb.MOVER_CLOCK)
        else:
            step = partial(log.aborted, pb.ABORT_CAUSE_IDLE)

        def decide(table: Table, latest: GameLog, now: int) -> Table:
            is_unchanged = len(latest.events) == len(log.events)
            return table.with_log(step(now)) if is_unchanged else table

        await self._tables.change(log.setup.game_id, decide)
        return True

    async def _ask_bot(self, bot: str, log: GameLog, seat: int) -> Callable[[int], GameLog]:
        try:
            move = await self._bots.choose(bot, log.game.view(seat))
            if move not in log.game.legal_moves:
                raise ValueError("an illegal move")
        except Exception as error:
            # Without the error's own text, which could quote the bot's hand.
            logger.error(
                "bot failed",
                game_id=log.setup.game_id,
                bot=bot,
                error=type(error).__name__,
                where="".join(traceback.format_tb(error.__traceback__)),
            )
            return partial(log.aborted, pb.ABORT_CAUSE_FAULT)
        return partial(log.moved, move, pb.MOVER_BOT)

    async def _sweep_forever(self) -> None:
        while True:
            due = asyncio.Event()
            timer = self._clock.call_at(self._clock.now() + SECOND, due.set)
            try:
                try:
                    await self._sweep()
                except Exception as error:
                    as_refusal(error)
                await due.wait()
            finally:
                timer.cancel()

    async def _sweep(self) -> None:
        store, settings, now = self._store, self._settings, self._clock.now()
        await store.check()
        # The replica that has the timer gets a second to use it.
        due_by = now - SECOND if store.shared else now
        for table_id, version, game_id in await store.overdue_tables(
            due_by, now - settings.idle_timeout
        ):
            if (attended := self._attended.get(table_id, 0)) < version:
                self._release(table_id, attended)
                self._attended[table_id] = version
                self._fire(table_id, version, game_id)
        if settings.retention:
            most = _ERASED_A_SWEEP + len(self._unerasable)
            expired = set(await store.games_ended_by(now - settings.retention, most))
            await asyncio.gather(*map(self._erase, expired - self._unerasable))

    async def _erase(self, game_id: str) -> None:
        try:
            with suppress(GameNotFound, TryAgain):
                await self._tables.erase(game_id)
        except Exception as error:
            as_refusal(error, game_id=game_id)
            self._unerasable.add(game_id)
