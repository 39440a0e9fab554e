"""What falls due at a table: bots' moves, turn clocks and expiry.

The server that commits a change sets a timer for what is due next. A sweep of the store each
second finds what has no timer, as after a restart or another replica's death.
"""

import asyncio
import math
import traceback
from collections.abc import Callable
from functools import partial

from kosyak.bots import greedy
from kosyak.internal.errors import GameNotFound, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service import _metrics
from kosyak_service._clock import SECOND, Clock
from kosyak_service._faults import as_refusal
from kosyak_service._logs import logger
from kosyak_service._scheduler.bots import Bots, MissingBot
from kosyak_service._scheduler.tasks import Backlog, Tasks
from kosyak_service._settings import Settings
from kosyak_service._store.store import Store
from kosyak_service._store.tables import Tables
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table

# What is due later is left to the sweep: a timer stays even if another replica ends its game.
_TIMER_HORIZON = 300 * SECOND
# The replica that has the timer gets this long to use it, and as long again once it is found late.
_GRACE_SECONDS = 0.5
_HOUR = 3600 * SECOND
_OVERDUE = """
    SELECT id, version, game_id FROM kosyak_tables
    WHERE due_at <= $1 AND coalesce(has_people, 1) = $3
    UNION ALL SELECT id, version, game_id FROM kosyak_tables
    WHERE active_at <= $2 AND due_at IS NULL AND $3 = 0 LIMIT $4"""


class Timers:
    def __init__(
        self,
        tables: Tables,
        store: Store,
        bots: Bots,
        tasks: Tasks,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._tables, self._store = tables, store
        self._settings, self._clock = settings, clock
        self._bots = bots
        self._attended: dict[str, int] = {}
        """The version of each table that has a timer, a task, or a fault that is logged."""
        self._timers: dict[str, asyncio.Handle] = {}
        self._tasks = tasks
        self._newer_than_the_sweep: set[str] = set()
        self._backlogs: dict[tuple[bool, str], Backlog] = {}
        tables.committed.listen(self._schedule)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def sweep(self) -> None:
        store, now = self._store, self._clock.now()
        grace = _GRACE_SECONDS if store.shared else 0
        times = now - int(grace * SECOND), now - self._settings.idle_timeout
        loop = asyncio.get_running_loop()
        bots_behind = sum(len(each) for (people, _), each in self._backlogs.items() if not people)
        for has_people in (True, False) if bots_behind < 1000 else (True,):
            backlog = self._backlog(has_people, "")
            self._newer_than_the_sweep.clear()
            limit = 2**31 if has_people else 5000
            for table_id, version, game_id in await store.read(
                _OVERDUE, *times, int(has_people), limit
            ):
                attended = self._attended.get(table_id, 0)
                if attended != version and table_id not in self._newer_than_the_sweep:
                    self._release(table_id, attended)
                    self._attended[table_id] = version
                    # The wait lets a replica whose commit was slow tell of that pause first.
                    work = partial(self._attend, table_id, version, game_id)
                    self._timers[table_id] = loop.call_later(grace, backlog.add, work)

    def _schedule(self, table: Table, horizon: float = _TIMER_HORIZON) -> None:
        self._release(table.id, self._attended.get(table.id, 0))
        self._newer_than_the_sweep.add(table.id)
        if not (table.log and table.is_live):
            return
        due_at = self._due_at(table.log)
        if due_at - self._clock.now() <= horizon:
            self._attended[table.id] = table.version
            # By id: a timer that held its table would keep it in memory past the cache's bound.
            work = partial(self._attend, table.id, table.version, table.game_id)
            backlog = self._backlog(table.log.has_people(), table.log.bot_to_move() or "clock")
            fire = partial(backlog.add, work)
            self._timers[table.id] = self._clock.call_at(due_at, fire)

    def _backlog(self, has_people: bool, mover: str) -> Backlog:
        """One for each bot, so that a slow one holds up only its own games."""
        if (has_people, mover) not in self._backlogs:
            # Tables of bots would take all the time there is, so only a few of them move at once.
            at_once = 256 if has_people else 8
            self._backlogs[has_people, mover] = Backlog(self._tasks, at_once=at_once)
        return self._backlogs[has_people, mover]

    def _due_at(self, log: GameLog) -> int:
        return log.due_at(self._store.pauses) or self._expires_at(log.active_at)

    def _expires_at(self, idle_since: int) -> int:
        return self._store.pauses.deadline(idle_since, self._settings.idle_timeout)

    def _release(self, table_id: str, version: int) -> None:
        if self._attended.get(table_id) == version:
            del self._attended[table_id]
            if timer := self._timers.pop(table_id, None):
                timer.cancel()

    async def _attend(self, table_id: str, version: int, game_id: str) -> None:
        if self._attended.get(table_id) != version:
            return
        try:
            table, log = await self._tables.change(game_id, lambda table, *_: table)
            # At a later version, it is the concern of whoever made that one.
            if table.version == version and not await self._act(log):
                if self._attended.get(table_id) == version:
                    # A pause has moved its deadline, so every sweep would find it again.
                    self._schedule(table, horizon=math.inf)
                return
        except (TryAgain, GameNotFound):
            pass
        except MissingBot as error:
            logger.warning(
                "a game waits for a bot that this server lacks", game_id=game_id, bot=str(error)
            )
            if self._attended.get(table_id) == version:
                # It stays overdue in the store, where any server that has the bot finds it.
                forget = partial(self._release, table_id, version)
                again = self._clock.now() + min(_HOUR, self._settings.idle_timeout)
                self._timers[table_id] = self._clock.call_at(again, forget)
            return
        except Exception as error:
            as_refusal(error, game_id=game_id)
            return
        self._release(table_id, version)

    async def _act(self, log: GameLog) -> bool:
        """Does what is due. False if nothing is."""
        if (seat := log.game.seat_to_move) is None:
            return False
        if not log.bot_to_move():
            # Nobody may lose a turn to a time in which no server could take their move.
            await self._store.beat()
        pauses, now = self._store.pauses, self._clock.now()
        if now < self._due_at(log):
            return False
        step: Callable[[int], GameLog]
        if now >= (log.show_up_deadline(pauses) or math.inf):
            step = log.with_clock_started
        elif bot := log.bot_to_move():
            step = await self._ask_bot(bot, log, seat)
        elif log.deadline(pauses):
            step = partial(log.moved, greedy(log.game.view(seat)), pb.MOVER_CLOCK)
        else:
            step = partial(log.aborted, pb.ABORT_CAUSE_IDLE)

        def decide(table: Table, latest: GameLog, now: int) -> Table:
            is_unchanged = latest.events == log.events and latest.setup.encoded == log.setup.encoded
            return table.with_log(step(now)) if is_unchanged else table

        _, after = await self._tables.change(log.setup.game_id, decide)
        if any(turn.mover == pb.MOVER_CLOCK for turn in after.turns[len(log.turns) :]):
            _metrics.CLOCK_MOVES.inc()
        return True

    async def _ask_bot(self, bot: str, log: GameLog, seat: int) -> Callable[[int], GameLog]:
        try:
            move = await self._bots.choose(bot, log.setup.game_id, log.game.view(seat))
            if move not in log.game.legal_moves:
                raise ValueError("an illegal move")
        except (TryAgain, MissingBot):
            if self._clock.now() < self._expires_at(log.active_at + log.setup.bot_pace):
                raise
            return partial(log.aborted, pb.ABORT_CAUSE_IDLE)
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
