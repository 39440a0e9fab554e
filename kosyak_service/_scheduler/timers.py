"""What falls due at a table: bots' moves, turn clocks and expiry.

Only the server that keeps a table's clock attends to it. That server sets a timer for each version
that it learns of, and a sweep of the store each second finds the tables that have none.
"""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from kosyak.bots import greedy
from kosyak.internal.errors import GameNotFound, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.tables import Tables
from kosyak_service._observe import metrics
from kosyak_service._observe.faults import as_refusal
from kosyak_service._observe.logs import logger
from kosyak_service._scheduler.bots import BotFailed, Bots, MissingBot
from kosyak_service._scheduler.tasks import Backlog, Tasks
from kosyak_service._scheduler.timekeeper import Timekeeper
from kosyak_service._store.cache import TableCache
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.commit import ANY_KEEPER
from kosyak_service._store.queries import Queries
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table
from kosyak_service._table.timing import Timing, handed_over

# What is due later is left to the sweep: a timer stays even if another replica ends its game.
_TIMER_HORIZON = 300 * SECOND
_HOUR = 3600 * SECOND


class Timers:
    def __init__(
        self,
        tables: Tables,
        cache: TableCache,
        queries: Queries,
        presence: Presence,
        timekeeper: Timekeeper,
        clocks: Clocks,
        bots: Bots,
        tasks: Tasks,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._tables, self._cache, self._queries, self._presence = tables, cache, queries, presence
        self._timekeeper, self._clocks, self._clock = timekeeper, clocks, clock
        self._bots, self._tasks, self._idle_timeout = bots, tasks, settings.idle_timeout
        self._attended: dict[str, int] = {}
        """The stamp of each table that has a timer, a task, or a fault that is logged."""
        self._timers: dict[str, asyncio.Handle] = {}
        self._newer_than_the_sweep: set[str] = set()
        self._backlogs: dict[tuple[bool, str], Backlog] = {}
        cache.learned.listen(self._on_version)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def sweep(self) -> None:
        bots_behind = sum(len(each) for (people, _), each in self._backlogs.items() if not people)
        keepers = {lane: self._clocks.read(lane).now for lane in self._clocks.kept}
        for has_people in (True, False) if bots_behind < 1000 else (True,):
            self._newer_than_the_sweep.clear()
            for table_id, stamp, game_id in await self._queries.overdue(
                {**keepers, ANY_KEEPER: 0}, self._idle_timeout, has_people
            ):
                attended = self._attended.get(table_id)
                if attended != stamp and table_id not in self._newer_than_the_sweep:
                    self._release(table_id, attended)
                    self._attended[table_id] = stamp
                    work = partial(self._attend, table_id, stamp, game_id)
                    self._backlog(has_people, "").add(work)

    def _on_version(self, older: Table | None, table: Table) -> None:
        if self._attended.get(table.id) == table.stamp:
            return
        self._newer_than_the_sweep.add(table.id)
        if self._came_late(older, table):
            self._release(table.id, self._attended.get(table.id))
            self._attended[table.id] = table.stamp
            self._backlog(True, "clock").add(partial(self._begin_turn_again, table))
        else:
            self._schedule(table, _TIMER_HORIZON)

    def _came_late(self, older: Table | None, table: Table) -> bool:
        """Whether another server's trouble kept a turn from a seat that was waiting for it here."""
        timing, log = table.timing, table.log
        if not (self._cache.may_be_old and older and older.log and log and timing.deadline):
            return False
        return (
            self._clocks.read(timing.lane).now > timing.deadline - log.setup.turn_timeout + SECOND
            and log.attendance.clock_started
            and older.log.timed() != log.timed()
            and self._presence.is_here(table.id, log.game.seat_to_move)
            and self._cache.is_watched(table.id)
        )

    async def _begin_turn_again(self, table: Table) -> None:
        """On this server's own clock, since it may not know yet that another one has stood."""
        assert table.log
        now = self._clocks.read(lane := self._clocks.own).now
        try:
            await self._retime(table, Timing(lane, now, now + table.log.setup.turn_timeout))
        finally:
            self._release(table.id, table.stamp)

    async def _retime(self, table: Table, timing: Timing) -> None:
        def decide(latest: Table, _log: GameLog, _now: int) -> Table:
            return latest.with_timing(timing) if latest.timing == table.timing else latest

        await self._tables.change(table.game_id, decide)

    def _schedule(self, table: Table, horizon: float) -> None:
        self._release(table.id, self._attended.get(table.id))
        log = table.log
        if not (log and table.is_live and self._clocks.keeps(table.timing.lane)):
            return
        due_at = self._due_at(table, log)
        if due_at - self._clock.now() <= horizon:
            self._attended[table.id] = table.stamp
            # By id: a timer that held its table would keep it in memory past the cache's bound.
            work = partial(self._attend, table.id, table.stamp, table.game_id)
            backlog = self._backlog(log.has_people(), log.bot_to_move() or "clock")
            self._timers[table.id] = self._clock.call_at(due_at, partial(backlog.add, work))

    def _backlog(self, has_people: bool, mover: str) -> Backlog:
        """One for each bot, so that a slow one holds up only its own games."""
        if (has_people, mover) not in self._backlogs:
            # Tables of bots would take all the time there is, so only a few of them move at once.
            at_once = 256 if has_people else 8
            self._backlogs[has_people, mover] = Backlog(self._tasks, at_once=at_once)
        return self._backlogs[has_people, mover]

    def _due_at(self, table: Table, log: GameLog) -> int:
        deadline = table.deadline(self._clocks)
        if not log.bot_to_move():
            return deadline or self._active_at(table) + self._idle_timeout
        # By whichever clock says sooner, so that neither a pause nor a false time holds a bot up.
        began_at = min(log.turn_started_at, self._active_at(table), self._clock.now())
        return min(began_at + log.setup.bot_pace, deadline or 2**63)

    def _active_at(self, table: Table) -> int:
        return table.timing.active_at + self._clocks.read(table.timing.lane).shift

    def _release(self, table_id: str, stamp: int | None) -> None:
        if stamp is not None and self._attended.get(table_id) == stamp:
            del self._attended[table_id]
            if timer := self._timers.pop(table_id, None):
                timer.cancel()

    async def _attend(self, table_id: str, stamp: int, game_id: str) -> None:
        if self._attended.get(table_id) != stamp:
            return
        try:
            table, log = await self._tables.change(game_id, lambda table, *_: table)
            # A later version has been scheduled by itself.
            if table.stamp == stamp and (rest := await self._act(table, log)) is not None:
                if self._attended.get(table_id) == stamp:
                    self._rest(table, rest)
                return
        except (TryAgain, GameNotFound):
            pass
        except Exception as error:
            as_refusal(error, game_id=game_id)
            return
        self._release(table_id, stamp)

    def _rest(self, table: Table, length: int) -> None:
        """Keeps the sweep from a table that it would find each second."""
        if length:
            forget = partial(self._release, table.id, table.stamp)
            self._timers[table.id] = self._clock.call_at(self._clock.now() + length, forget)
        else:
            self._schedule(table, math.inf)

    async def _act(self, table: Table, log: GameLog) -> int | None:
        """Does what is due, or returns how long to leave the table alone: 0 for until it is due."""
        timing, clocks, bot = table.timing, self._clocks, log.bot_to_move()
        if (seat := log.game.seat_to_move) is None:
            return None
        if timing.lacks_bot and bot in self._bots.names:
            claimed = handed_over(timing, log, clocks.own, clocks)._replace(lacks_bot=False)
            await self._retime(table, claimed)
            return None
        if not bot or timing.lane != clocks.own:
            # Nobody may lose a turn to a time in which this server could not take their move.
            # And another server may have taken this lane back since the last beat.
            await self._timekeeper.catch_up()
        now = self._clock.now()
        if not clocks.keeps(timing.lane) or self._is_cut_off(table, seat):
            return _HOUR if timing.lacks_bot else None
        if now < self._due_at(table, log):
            return 0
        deadline = table.deadline(clocks)
        step: Callable[[int], GameLog]
        if timing.is_for_showing_up and deadline and now >= deadline:
            step = log.with_clock_started
        elif bot:
            try:
                step = await self._ask_bot(bot, table, log, seat)
            except MissingBot:
                return await self._leave_to_others(table, bot)
        elif deadline:
            step = partial(log.moved, greedy(log.game.view(seat)), pb.MOVER_CLOCK)
        else:
            step = partial(log.aborted, pb.ABORT_CAUSE_IDLE)

        def decide(latest: Table, latest_log: GameLog, now: int) -> Table:
            is_same = (
                latest_log.events == log.events and latest_log.setup.encoded == log.setup.encoded
            )
            return latest.with_log(step(now)) if is_same and latest.timing == timing else latest

        _, after = await self._tables.change(log.setup.game_id, decide)
        if any(turn.mover == pb.MOVER_CLOCK for turn in after.turns[len(log.turns) :]):
            metrics.CLOCK_MOVES.inc()
        return None

    def _is_cut_off(self, table: Table, seat: int) -> bool:
        """Whether the seat's streams are all on a server that is silent, and may only be frozen."""
        servers = {server for own, server in table.connections if own == seat}
        servers &= self._clocks.servers
        is_timed = table.timing.deadline is not None and not table.timing.is_for_showing_up
        return is_timed and {*map(self._clocks.lane_of, servers)} == {None}

    async def _leave_to_others(self, table: Table, bot: str) -> int | None:
        if table.timing.lacks_bot:
            return min(_HOUR, self._idle_timeout)
        logger.warning(
            "a game waits for a bot that this server lacks", game_id=table.game_id, bot=bot
        )
        await self._retime(table, table.timing._replace(lacks_bot=True))
        return None

    async def _ask_bot(
        self, bot: str, table: Table, log: GameLog, seat: int
    ) -> Callable[[int], GameLog]:
        try:
            move = await self._bots.choose(bot, log.setup.game_id, log.game.view(seat))
        except (TryAgain, MissingBot):
            if self._clock.now() < self._active_at(table) + log.setup.bot_pace + self._idle_timeout:
                raise
            return partial(log.aborted, pb.ABORT_CAUSE_IDLE)
        except BotFailed:
            return partial(log.aborted, pb.ABORT_CAUSE_FAULT)
        return partial(log.moved, move, pb.MOVER_BOT)
