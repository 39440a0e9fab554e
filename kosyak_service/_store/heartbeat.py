"""Once a second: sets the time, reads the lanes, saves the clocks, and so tests the store."""

import os
from collections.abc import Sequence

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import SECOND, Clock, system_time
from kosyak_service._observe.logs import logger
from kosyak_service._queues.batcher import Batcher
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.database import Hear, Statement
from kosyak_service._store.lanes import COLUMNS, LaneRow
from kosyak_service._store.store import Store
from kosyak_service._store.writer import Writer

_POSTGRES_TIME = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
# A frozen server may hold its lane's row, and must not hold up the others' beats.
_KEEP = """UPDATE kosyak_lanes SET keeper = $4, clock = $5, shift = $6, resumed_at = $7
    WHERE lane IN
        (SELECT lane FROM kosyak_lanes WHERE lane = $1 AND keeper = $2 AND clock = $3 {})"""
_KEEP_OWN = """UPDATE kosyak_lanes SET keeper = $2, clock = $3, shift = $4, resumed_at = $5,
    alive_at = $6 WHERE lane = $1 AND server = $2"""
_LET_GO = "UPDATE kosyak_lanes SET keeper = 0, alive_at = 0 WHERE lane = $1 AND keeper = $2"
_FREE = """UPDATE kosyak_lanes SET keeper = 0, alive_at = 0
    WHERE lane = $1 AND alive_at < $2 AND clock + shift < $2"""
# Larger than a change, so that a nearly full disk does not pass for a working one.
_PROBE_BYTES = 65_536
_FAR = SECOND // 20
_BEATS_BETWEEN_WARNINGS = 300


class Heartbeat:
    def __init__(self, store: Store, writer: Writer, clocks: Clocks, clock: Clock) -> None:
        self._store, self._writer, self._clocks, self._clock = store, writer, clocks, clock
        self._beats = Batcher(self._beat_for, TryAgain)
        self._slow_beats = 0
        store.health_changed.listen(self._on_health)

    async def start(self, hear: Hear) -> None:
        """Opens the store. A server that finds no other there frees the lanes that they left."""
        began = self._clock.ticks()
        if await self._store.open(hear):
            rows = await self._read_lanes()
            # Replicas may have started since, and their time is not quite this one's.
            since = self._clock.now() - (self._clock.ticks() - began) - SECOND // 10
            until = since if self._store.shared else 2**62
            await self._store.run(*((_FREE, (row.lane, until)) for row in rows))
        await self.beat()

    async def beat(self) -> None:
        """Returns after one that began after this call."""
        await self._beats.ask(None)

    async def stop(self) -> None:
        """So that another server keeps these clocks at once, from where they stand."""
        await self.beat()
        clocks = self._clocks
        await self._store.run(*((_LET_GO, (lane, clocks.server)) for lane in sorted(clocks.kept)))

    def _on_health(self, healthy: bool) -> None:
        if not healthy:
            self._clocks.note_failure()

    async def _beat_for(self, asks: Sequence[None]) -> Sequence[None]:
        store, clocks, is_probe = self._store, self._clocks, not self._store.healthy
        if is_probe:
            await store.recover()
        rows = await self._read_lanes()
        while (clocks.own, clocks.server) not in [(row.lane, row.server) for row in rows]:
            await self._writer.take_lane()
            rows = await self._read_lanes()
        self._writer.count_live_games(rows)
        claims, learned_at = clocks.learn(rows), self._clock.ticks()
        keep = _KEEP.format("FOR UPDATE SKIP LOCKED" if store.shared else "")
        statements: list[Statement] = [
            (_KEEP_OWN, (row.lane, clocks.server, *reading, self._clock.now()))
            if row.lane == clocks.own
            else (keep, (row.lane, row.keeper, row.clock, clocks.server, *reading))
            for row, reading in claims
        ]
        if is_probe:
            statements.append(("UPDATE kosyak_service SET probe = $1", (os.urandom(_PROBE_BYTES),)))
        outcomes = (await store.run(*store.lock_checks, *statements))[len(store.lock_checks) :]
        clocks.note_beat(
            [claim for claim, won in zip(claims, outcomes, strict=False) if won], learned_at
        )
        if is_probe:
            store.note_recovery()
        return asks

    async def _read_lanes(self) -> list[LaneRow]:
        time = _POSTGRES_TIME if self._store.shared else "NULL"
        # The beat writes them in this order, as every replica must.
        sql = f"SELECT {time}, {COLUMNS} FROM kosyak_lanes ORDER BY lane"
        asked_at = self._clock.ticks()
        rows = await self._store.read(sql, urgent=True)
        if step := self._clock.set(rows[0][0] or system_time(), asked_at):
            self._clocks.note_step(step)
            if abs(step) > SECOND:
                logger.warning("set the time by the store's clock", seconds=round(step / SECOND, 1))
        self._note_round_trip(self._clock.ticks() - asked_at)
        return [LaneRow(*row[1:]) for row in rows]

    def _note_round_trip(self, length: int) -> None:
        # Several in a row, since a busy server is now and then slow to see an answer.
        self._slow_beats = self._slow_beats + 1 if length > _FAR else 0
        if self._slow_beats % _BEATS_BETWEEN_WARNINGS == 5:
            logger.warning(
                "the database is far away or overloaded, and each move waits for two round trips",
                round_trip_ms=length // 1000,
            )
