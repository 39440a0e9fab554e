"""The group commit, and whether the database works."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from kosyak.internal.errors import TryAgain
from kosyak_service import _metrics
from kosyak_service._clock import SECOND, Clock
from kosyak_service._faults import as_refusal
from kosyak_service._logs import logger
from kosyak_service._settings import StartupError
from kosyak_service._signal import Signal
from kosyak_service._store import commit
from kosyak_service._store.batcher import Batcher
from kosyak_service._store.commit import NEW_TURN, Change
from kosyak_service._store.database import Database, Row, Script, Statement, Unavailable
from kosyak_service._store.lanes import READ_LANES, Lane, LaneRow
from kosyak_service._store.notices import RESULTS, Notices
from kosyak_service._store.uptime import Uptime
from kosyak_service._table.pauses import Pauses

# Larger than a change, so that a nearly full disk does not pass for a working one.
_PROBE_BYTES = 65_536
_LANE_ABANDONED_AFTER = 10 * SECOND
_SECONDS_BETWEEN_SCRUBS = 0.2


class _Write(NamedTuple):
    queued_at: int
    change: Change | None = None
    """None for a beat, which may bring `chores`."""
    chores: Sequence[Statement] = ()


class _Beat(NamedTuple):
    live_games: int
    alive_at: int
    recent_pauses: Sequence[Row]


_Transaction = Script[tuple[list[Change], _Beat | None]]


def _database_at(location: str) -> Database:
    if location.startswith(("postgresql://", "postgres://")):
        try:
            from kosyak_service._store.postgres import Postgres
        except ModuleNotFoundError:
            raise StartupError("PostgreSQL needs the postgres extra: kosyak[postgres]") from None
        return Postgres(location)
    if "://" in location or not location.strip():
        raise StartupError("--store must be a SQLite file's path, postgresql://..., or memory")
    from kosyak_service._store.sqlite import Sqlite

    return Sqlite(None if location in ("memory", ":memory:") else location)


class Store:
    def __init__(self, location: str, clock: Clock) -> None:
        self._database = _database_at(location)
        self._clock = clock
        self.shared, self.hex_of_events = self._database.shared, self._database.hex_of_events
        self.healthy = True
        self.live_games = 0
        """Follows this server's commits, and takes in other replicas' at each beat."""
        self.health_changed = Signal[[bool]]()
        self.result_added = Signal[[]]()
        self.turn_may_wait = Signal[[]]()
        self.changed_elsewhere = Signal[[str | None]]()
        """Sends the table that another server changed, or None if it could be any."""
        self.wait_at_the_door: Callable[[], Awaitable[int]] | None = None
        """Waits as a move does before it is read, and returns the ticks at which it began."""
        self._lane, self._uptime = Lane(), Uptime(clock)
        self._notices = Notices()
        self._writes = Batcher(self._write, TryAgain)
        self._scrubs = Batcher(self._scrub, TryAgain)
        self._needs_scrub, self._scrubbed_at = False, 0.0
        self._beating: asyncio.Task[None] | None = None
        _metrics.LIVE_GAMES.set_function(lambda: self.live_games)

    @property
    def pauses(self) -> Pauses:
        return self._uptime.pauses

    async def open(self) -> None:
        if await self._database.open(self._hear):
            self._uptime.note_outage()
        await self.beat()
        self._beating = asyncio.create_task(self._beat_forever())
        _metrics.STORE_UP.set(1)

    async def close(self) -> None:
        if self._beating:
            self._beating.cancel()
            # The pause of a restart begins here.
            with suppress(TryAgain):
                await self.beat()
        await self._scrubs.finish()
        await self._writes.finish()
        await self._database.close()

    def commit(self, change: Change, done: Callable[[bool | Exception], None]) -> None:
        """Tells `done` whether it won. One table must not have two changes under way."""
        self._writes.submit(_Write(self._clock.ticks(), change), done)

    async def beat(self, *chores: Statement) -> None:
        """Shows that this server takes moves, and learns of pauses. `chores` touch no table."""
        queued_at = await self.wait_at_the_door() if self.wait_at_the_door else self._clock.ticks()
        await self._writes.ask(_Write(queued_at, None, chores))

    async def read(self, sql: str, *values: object, urgent: bool = False) -> Sequence[Row]:
        try:
            return await self._database.read((sql, values), urgent=urgent)
        except Unavailable as error:
            # A slow listing says nothing of the store's health. The next beat will tell.
            raise (self._failed(error) if urgent else _down()) from None

    async def learn_pauses(self) -> None:
        sql, values = self._uptime.recent()
        self._uptime.learn(await self.read(sql, *values, urgent=True))

    async def check_notices(self, patience: float) -> None:
        """Sends `changed_elsewhere` for all tables if some commit's notice has not come."""
        try:
            lanes = [LaneRow(*row) for row in await self.read(READ_LANES, urgent=True)]
            await asyncio.sleep(patience)
            has_missed = self._notices.has_missed_any(lanes)
        except TryAgain:
            # Their loads will fail too, which sends the streams on to another replica.
            has_missed = True
        if has_missed:
            self._hear(None)

    async def scrub(self) -> None:
        """Clears what was erased out of the files, or else keeps trying at each beat."""
        await self._scrubs.ask(None)

    async def _scrub(self, asks: Sequence[None]) -> Sequence[None]:
        await asyncio.sleep(self._scrubbed_at + _SECONDS_BETWEEN_SCRUBS - time.monotonic())
        self._needs_scrub = True
        with suppress(Unavailable):
            self._needs_scrub = not await self._database.scrub()
        self._scrubbed_at = time.monotonic()
        return asks

    async def _beat_forever(self) -> None:
        while True:
            await asyncio.sleep(1)
            try:
                await self.beat()
                # In case another server's notice was lost.
                self.turn_may_wait.send()
                if self._needs_scrub:
                    await self.scrub()
            except Exception as error:
                as_refusal(error)

    async def _write(self, writes: Sequence[_Write]) -> list[bool]:
        changes = [write.change for write in writes if write.change]
        chores = [chore for write in writes for chore in write.chores]
        started = time.perf_counter()
        won = await self._transact(changes, chores, must_beat=len(changes) < len(writes))
        stretch = self._lane.run, self._lane.position - len(changes), self._lane.position
        if changes:
            _metrics.COMMIT_SECONDS.observe(time.perf_counter() - started)
            _metrics.CHANGES.inc(len(won))
        if self._uptime.note_commit(min(write.queued_at for write in writes)):
            # Before anyone is told of a turn, so that its deadline leaves the wait out.
            with suppress(TryAgain):
                await self._transact([], [], must_beat=True)
        topics = {change.head.table_id for change in won}
        if any(change.head.position == NEW_TURN for change in won):
            self.turn_may_wait.send()
        if any(change.result for change in won):
            topics.add(RESULTS)
            self.result_added.send()
        if changes and self.shared:
            self._database.announce([*topics, self._notices.stretch(*stretch)])
        return [write.change is None or write.change.head.table_id in topics for write in writes]

    async def _transact(
        self, changes: Sequence[Change], chores: Sequence[Statement], *, must_beat: bool
    ) -> list[Change]:
        is_probe = must_beat and not self.healthy

        def script() -> _Transaction:
            has_lane, beat = (yield from self._lane.advance(len(changes))), None
            if must_beat or not has_lane:
                beat = yield from self._beat(has_lane)
            if not has_lane:
                yield from self._lane.advance(len(changes))
            for chore in chores:  # noqa: UP028 (a list cannot be sent to)
                yield chore
            won = (yield from commit.write(changes, self._lane)) if changes else []
            if is_probe:
                yield "UPDATE kosyak_service SET probe = $1", (os.urandom(_PROBE_BYTES),)
            return won, beat

        try:
            if is_probe:
                await self._database.recover()
            won, beat = await self._database.commit(script())
        except Unavailable as error:
            raise self._failed(error) from None
        if beat:
            self.live_games = beat.live_games
            self._uptime.marked(beat.alive_at, beat.recent_pauses)
        self.live_games += commit.games_gained(won)
        if is_probe:
            logger.info("store works again")
            self._set_health(True)
        return won

    def _beat(self, has_lane: bool) -> Script[_Beat]:
        for check in self._database.lock_checks:  # noqa: UP028 (a list cannot be sent to)
            yield check
        lanes, now = [LaneRow(*row) for row in (yield READ_LANES, ())], self._clock.now()
        if alive_at := max((lane.alive_at for lane in lanes), default=0):
            self._uptime.note_silence(alive_at)
        if not has_lane:
            abandoned_by = now - _LANE_ABANDONED_AFTER if self.shared else math.inf
            yield from self._lane.take(lanes, abandoned_by)
        yield from self._lane.mark_alive(now)
        live_games = sum(lane.live_games for lane in lanes)
        return _Beat(live_games, now, (yield from self._uptime.exchange()))

    def _hear(self, topics: Sequence[str] | None) -> None:
        self.turn_may_wait.send()
        if topics is None:
            self.changed_elsewhere.send(None)
        for topic in [RESULTS] if topics is None else self._notices.hear(topics):
            if topic == RESULTS:
                self.result_added.send()
            else:
                self.changed_elsewhere.send(topic)

    def _failed(self, error: Unavailable) -> TryAgain:
        self._uptime.note_outage()
        if self.healthy:
            logger.error("store failed", cause=str(error))
            self._set_health(False)
        return _down()

    def _set_health(self, healthy: bool) -> None:
        self.healthy = healthy
        _metrics.STORE_UP.set(healthy)
        self.health_changed.send(healthy)


def _down() -> TryAgain:
    return TryAgain("the store is down or full: send the same call again shortly")
