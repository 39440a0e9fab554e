"""Plays the turns of the server's bots.

The server whose commit begins a bot's turn asks the bot. If that takes long, it claims the turn
for a few seconds at a time, so that the other replicas' sweeps do not ask the bot too.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from kosyak.engine import Move
from kosyak.internal.errors import KosyakError, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._calls.tables import Tables
from kosyak_service._observe.logs import logger
from kosyak_service._scheduler.bots import BotFailed, Bots
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table

_OVERDUE = "overdue bots"
_CLAIM = 3 * SECOND
# Longer than a claim and a sweep's delay together, so that another replica gets the next try.
_REST_AFTER_A_TRY = 8 * SECOND
_REST_WITHOUT_THE_BOT = 60 * SECOND

_Step = Callable[[GameLog, int], GameLog]
"""What a bot's turn does to its game, at a given time."""


class _MissingBot(Exception):
    """A stored game has a bot that this server was not given."""


class BotTurns:
    def __init__(
        self,
        tables: Tables,
        bots: Bots,
        heartbeat: Heartbeat,
        tasks: Tasks,
        clock: Clock,
        idle_timeout: int,
        *,
        is_shared: bool,
    ) -> None:
        self._tables, self._bots, self._heartbeat, self._tasks = tables, bots, heartbeat, tasks
        self._clock, self._idle_timeout, self._is_shared = clock, idle_timeout, is_shared
        self._missing: set[str] = set()
        tables.committed.listen(self._on_commit)

    def take_over(self, game_id: str, turn: int, has_people: bool) -> None:
        """For a turn that is overdue, which every replica may have found."""
        play = partial(self._play, game_id, turn, _OVERDUE, has_people)
        self._tasks.once(game_id, ("bot", turn), play)

    def _on_commit(self, older: Table | None, table: Table) -> None:
        if not ((log := table.log) and (bot := log.bot_to_move())):
            return
        game_id, turn = table.game_id, log.game.turn
        if older and older.log and older.game_id == game_id and _is_bots_turn(older.log, turn):
            return
        # Each bot has a queue of its own, so that a slow one holds up only its own games.
        play = partial(self._play, game_id, turn, f"bot {bot}", log.has_people())
        self._tasks.once(game_id, ("bot", turn), play)

    async def _play(self, game_id: str, turn: int, queue: str, has_people: bool) -> None:
        """The bot thinks first and waits afterwards, so its pace hides how long it thought."""
        try:
            async with self._tasks.slots(queue, has_people=has_people):
                thought = await self._think(game_id, turn, is_overdue=queue == _OVERDUE)
        except _MissingBot:
            # Another replica may have the bot. Meanwhile the sweep must not load the game again.
            await self._clock.sleep(min(_REST_WITHOUT_THE_BOT, self._idle_timeout))
            return
        except TryAgain:
            await self._clock.sleep(_REST_AFTER_A_TRY if self._is_shared else 0)
            return
        if not thought:
            return
        step, wait = thought

        def decide(table: Table, log: GameLog, now: int) -> Table:
            return table.with_log(step(log, now)) if _is_bots_turn(log, turn) else table

        if wait > 0:
            await self._clock.sleep(wait)
        async with self._tasks.slots("bots' moves", has_people=has_people):
            await self._tables.change(game_id, decide)

    async def _think(self, game_id: str, turn: int, is_overdue: bool) -> tuple[_Step, int] | None:
        """What to do, and after how long. None if the turn is over, or is another replica's."""
        seen = await self._tables.change(game_id, lambda table, *_: table)
        table, log = seen.table, seen.log
        now, pace = self._heartbeat.uptime(), log.setup.bot_pace
        if not _is_bots_turn(log, turn) or table.clock.bot_claimed_until > now:
            return None
        idle_at = table.clock.active_at + pace + self._idle_timeout
        is_idle = now >= idle_at and not self._heartbeat.is_overdue()
        try:
            if (move := await self._ask(log, is_overdue)) is None:
                return None
            step = partial(_make, move)
        except BotFailed:
            step = partial(_abort, pb.ABORT_CAUSE_FAULT)
        except (TryAgain, _MissingBot):
            if not is_idle:
                raise
            step = partial(_abort, pb.ABORT_CAUSE_IDLE)
        return step, min(pace, table.clock.bot_moves_at(pace) - self._heartbeat.uptime())

    async def _ask(self, log: GameLog, is_overdue: bool) -> Move | None:
        """None if another replica has claimed the turn first."""
        game_id, game, bot = log.setup.game_id, log.game, log.bot_to_move()
        assert bot and game.seat_to_move is not None
        if bot not in self._bots.names:
            if bot not in self._missing:
                self._missing.add(bot)
                event = "a game waits for a bot that this server lacks"
                logger.warning(event, game_id=game_id, bot=bot)
            raise _MissingBot
        choose = partial(self._bots.choose, bot, game_id, game.view(game.seat_to_move))
        if not self._is_shared:
            return await choose()
        if is_overdue and not await self._claim(game_id, game.turn, is_renewal=False):
            return None
        renewing = asyncio.create_task(self._keep_claiming(game_id, game.turn))
        try:
            return await choose()
        finally:
            renewing.cancel()

    async def _keep_claiming(self, game_id: str, turn: int) -> None:
        while True:
            await asyncio.sleep(1)
            with suppress(KosyakError):
                await self._claim(game_id, turn, is_renewal=True)

    async def _claim(self, game_id: str, turn: int, *, is_renewal: bool) -> bool:
        has_claimed = False

        def decide(table: Table, log: GameLog, _now: int) -> Table:
            nonlocal has_claimed
            now = self._heartbeat.uptime()
            is_free = is_renewal or table.clock.bot_claimed_until <= now
            has_claimed = is_free and _is_bots_turn(log, turn)
            claimed = replace(table.clock, bot_claimed_until=now + _CLAIM)
            return table.with_clock(claimed) if has_claimed else table

        await self._tables.change(game_id, decide)
        return has_claimed


def _is_bots_turn(log: GameLog, turn: int) -> bool:
    return log.game.turn == turn and log.bot_to_move() is not None


def _make(move: Move, log: GameLog, now: int) -> GameLog:
    # After a failover, the same turn may have another position.
    return log.moved(move, pb.MOVER_BOT, now) if move in log.game.legal_moves else log


def _abort(cause: pb.AbortCause.ValueType, log: GameLog, now: int) -> GameLog:
    return log.aborted(cause, now)
