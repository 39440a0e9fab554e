"""Acts on what falls due at a table: a deadline, a bot's turn, or a game's expiry.

The server that commits a version of a table sets its timer. Whatever has no timer, as after a
restart, is found by a sweep of the store each second. If two servers act, only one commit wins.
"""

from functools import partial

from kosyak.bots import greedy
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND, Clock, Timer
from kosyak_service._calls.tables import Tables
from kosyak_service._observe import metrics
from kosyak_service._scheduler.bot_turns import BotTurns
from kosyak_service._scheduler.tasks import Tasks
from kosyak_service._store.cache import TableCache
from kosyak_service._store.heartbeat import Heartbeat
from kosyak_service._store.queries import Queries
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.table import Table

# Later deadlines are left to the sweep, or timers for games that ended elsewhere would pile up.
_TIMER_HORIZON = 300 * SECOND
# A replica's sweep leaves this much time to the replica that may have the timer.
_HEAD_START = 3 * SECOND
# While a backup runs, PostgreSQL's index keeps every deadline that has been met. So a sweep begins
# shortly before where the last one stopped, and looks at all older deadlines only once a minute.
_MARGIN, _BETWEEN_FULL_SWEEPS = 30 * SECOND, 60 * SECOND
_EARLIEST = -(2**62)


class Scheduler:
    def __init__(
        self,
        tables: Tables,
        cache: TableCache,
        queries: Queries,
        heartbeat: Heartbeat,
        bot_turns: BotTurns,
        tasks: Tasks,
        clock: Clock,
        idle_timeout: int,
    ) -> None:
        self._tables, self._cache, self._queries = tables, cache, queries
        self._heartbeat, self._bot_turns, self._tasks = heartbeat, bot_turns, tasks
        self._clock, self._idle_timeout = clock, idle_timeout
        self._timers: dict[str, Timer] = {}
        self._clear_until = self._full_sweep_at = _EARLIEST
        tables.committed.listen(self._on_commit)

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    async def sweep(self) -> None:
        now = self._heartbeat.uptime()
        await self.act_on_overdue(now, due_by=now - (_HEAD_START if self._cache.may_be_old else 0))

    async def act_on_overdue(self, now: int, *, due_by: int) -> None:
        due_from = min(self._clear_until, due_by) - _MARGIN
        if abs(now - self._full_sweep_at) > _BETWEEN_FULL_SWEEPS:
            due_from, self._full_sweep_at = _EARLIEST, now
        found = await self._queries.overdue(due_from, due_by, idle_since=now - self._idle_timeout)
        self._clear_until = min((due.due_at or due_by for due in found), default=due_by)
        for due in found:
            if due.is_bots_turn:
                self._bot_turns.take_over(due.game_id, due.turn, bool(due.has_people))
            else:
                self._enforce(due.game_id, due.turn, due.due_at)

    async def next_due(self, *, after: int) -> int | None:
        return await self._queries.next_due(after, self._idle_timeout)

    def _on_commit(self, older: Table | None, table: Table) -> None:
        self._set_timer(table)
        if older and older.log and table.log and older.clock.deadline:
            for turn in table.log.turns[len(older.log.turns) :]:
                if turn.mover == pb.MOVER_CLOCK:
                    metrics.CLOCK_MOVES.inc()

    def _set_timer(self, table: Table) -> None:
        if earlier := self._timers.pop(table.id, None):
            earlier.cancel()
        deadline = table.clock.deadline
        if table.log and deadline and deadline - self._heartbeat.uptime() <= _TIMER_HORIZON:
            # By id: a timer that held its table would keep it in memory past the cache's bound.
            ring = partial(self._ring, table.id, table.game_id, table.log.game.turn, deadline)
            self._timers[table.id] = self._clock.call_at(deadline + self._heartbeat.downtime, ring)

    def _ring(self, table_id: str, game_id: str, turn: int, deadline: int) -> None:
        del self._timers[table_id]
        # Most often the seat has moved in time, through another replica.
        if not (cached := self._cache.get(table_id)) or cached.clock.deadline == deadline:
            self._enforce(game_id, turn, deadline)

    def _enforce(self, game_id: str, turn: int, deadline: int | None) -> None:
        """With no deadline, the game has been idle for too long, and nobody waits for its end."""

        async def enforce() -> None:
            async with self._tasks.slots("deadlines", has_people=deadline is not None):
                if deadline is not None:
                    await self._heartbeat.wait_until_heard(deadline)
                seen = await self._tables.change(game_id, self._rule)
            # The deadline is still ahead if the heartbeat has just found downtime.
            self._set_timer(seen.table)

        self._tasks.once(game_id, ("deadline", turn), enforce)

    def _rule(self, table: Table, log: GameLog, now: int) -> Table:
        clock, heartbeat, seat = table.clock, self._heartbeat, log.game.seat_to_move
        if seat is None:
            return table
        if clock.deadline is None:
            is_idle = heartbeat.uptime() >= clock.active_at + self._idle_timeout
            return table.with_log(log.aborted(pb.ABORT_CAUSE_IDLE, now)) if is_idle else table
        if clock.deadline > heartbeat.heard_until:
            return table
        if clock.is_for_showing_up:
            return table.with_log(log.with_clock_started(now))
        if extended := clock.extended(heartbeat.uptime(), heartbeat.trouble_at):
            return table.with_clock(extended)
        return table.with_log(log.timed_out(greedy(log.game.view(seat)), now))
