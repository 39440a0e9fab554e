"""Each server's heartbeat, once a second. Together they keep two facts in the store.

- **The downtime** is the sum of all gaps in which no server stored a heartbeat, and of all jumps of
  the time. Turn clocks run on *uptime*, which is the store's time less that sum.
- **The last trouble** is when some server last started, stopped, missed a heartbeat, or held moves
  up. A turn that has seen trouble is extended: see `_table/turn_clock.py`.

A heartbeat also brings the server the latest revocations of tokens.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import HELD_UP, SECOND, Clock, system_time
from kosyak_service._observe import metrics
from kosyak_service._observe.logs import logger
from kosyak_service._queues.batcher import Batcher
from kosyak_service._store.database import Statement
from kosyak_service._store.loading import Loader
from kosyak_service._store.revocations import Revocations
from kosyak_service._store.store import Store
from kosyak_service._store.writer import Writer
from kosyak_service._store.writer_log import COLUMNS, GONE_AFTER, WriterRow

MISSED_AFTER = 2 * SECOND

_POSTGRES_TIME = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_SET_ALIVE = "UPDATE kosyak_writers SET alive_at = $3 WHERE writer = $1 AND server = $2"
# Adds the gap before this heartbeat, $1, to the downtime. If the time has been set back, the gap is
# negative, and $3 is the stored heartbeat that now lies in the future. $2 is the present time.
# A turn may have begun in the gap's first two seconds, so the trouble is dated late enough for it.
_COUNT_GAP = f"""UPDATE kosyak_uptime SET beat_at = $1, downtime = downtime + ($1 - beat_at),
        trouble_at = $2 - downtime - ($1 - beat_at) + {MISSED_AFTER}
    WHERE $1 - beat_at > {MISSED_AFTER} OR beat_at = $3"""
# A heartbeat that arrives late must not open a gap behind those of the healthy replicas.
_SET_BEAT = "UPDATE kosyak_uptime SET beat_at = $1 WHERE beat_at IS NULL OR beat_at < $1"
_NOTE_TROUBLE = """UPDATE kosyak_uptime SET trouble_at = $1 - downtime
    WHERE trouble_at < $1 - downtime"""
_READ_UPTIME = "SELECT beat_at, downtime, trouble_at FROM kosyak_uptime"
_TRY_WRITING = "UPDATE kosyak_service SET probe = $1"
# Larger than a move, so that a nearly full disk does not pass for a working one.
_BYTES_TO_TRY = 65_536
_SLOW_ROUND_TRIP = SECOND // 20
_BEATS_BETWEEN_WARNINGS = 300


class Heartbeat:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        loader: Loader,
        revocations: Revocations,
        clock: Clock,
        are_calls_held_up: Callable[[], Awaitable[bool]],
    ) -> None:
        self._store, self._writer, self._loader, self._clock = store, writer, loader, clock
        self._revocations, self._are_calls_held_up = revocations, are_calls_held_up
        self.server = writer.log.server
        self.servers: frozenset[int] = frozenset()
        """The servers that have not been declared gone, this one included."""
        self.downtime = 0
        self.trouble_at = 0
        """In uptime."""
        self.heard_until = 0
        """In uptime. Any trouble up to then is known, since no heartbeat is still to be awaited."""
        self._beats, self._has_beaten = Batcher(self._beat, TryAgain), asyncio.Event()
        self._beat_at = 0
        """The store's latest heartbeat, of any server, as of this server's last one."""
        self._slow_beats = 0
        self._trouble = ""
        """Trouble that was noticed since the last heartbeat, for the next one to report."""
        self._is_stopping = self._was_in_trouble = False

    def uptime(self) -> int:
        return self._clock.now() - self.downtime

    def is_overdue(self) -> bool:
        """Whether a heartbeat is late, so that `uptime` may still include some downtime."""
        return abs(self._clock.unskipped_now() - self._beat_at) > MISSED_AFTER

    async def beat(self) -> None:
        """Returns after a heartbeat that began after this call."""
        await self._beats.ask(None)

    async def catch_up(self) -> None:
        """Returns once this server knows every revocation that is older than `MISSED_AFTER`."""
        if self._store.shared and self.is_overdue():
            await self.beat()

    async def stop(self) -> None:
        """The last heartbeat, after which no server waits for this one."""
        self._is_stopping = True
        await self.beat()

    async def wait_until_heard(self, moment: int) -> None:
        """Returns once every server has had its chance to report trouble up to that uptime."""
        if self.heard_until < moment:
            await self.beat()
        while self.heard_until < moment <= self.uptime():
            await self._has_beaten.wait()

    async def watch_the_loop(self) -> None:
        """Notices an event loop that stands still, even for less than a missed heartbeat."""
        while True:
            due = self._clock.ticks() + SECOND // 4
            await asyncio.sleep(0.25)
            lag = max(0, self._clock.ticks() - due)
            metrics.LOOP_LAG.observe(lag / SECOND)
            if lag > HELD_UP:
                self._trouble = "the server stood still"

    async def _beat(self, asks: Sequence[None]) -> Sequence[None]:
        store, log, was_down = self._store, self._writer.log, not self._store.healthy
        if was_down:
            self._trouble = "the store failed"
            await store.recover()
        elif not self.is_overdue() and await self._are_calls_held_up():
            self._trouble = "calls waited in gRPC's queues"
        last_beat, rows = await self._read_beats()
        while (log.number, log.server) not in [(row.writer, row.server) for row in rows]:
            await self._writer.begin_epoch()
            last_beat, rows = await self._read_beats()
        self._writer.count_live_games(rows)

        now, beat_at = self._clock.now(), self._clock.unskipped_now()
        others = {r.server: abs(beat_at - r.alive_at) for r in rows if r.server != self.server}
        silences = {server: length for server, length in others.items() if length <= GONE_AFTER}
        is_starting, longest_silence = not self._beat_at, max(silences.values(), default=0)
        is_in_trouble = is_starting or self._is_stopping or self._find_trouble(longest_silence)
        alive_at = 0 if self._is_stopping else beat_at
        statements: list[Statement] = [(_SET_ALIVE, (log.number, log.server, alive_at))]
        if was_down:
            statements.append((_TRY_WRITING, (os.urandom(_BYTES_TO_TRY),)))
        ahead = last_beat if last_beat > beat_at + MISSED_AFTER else None
        # Every server writes the uptime, so it comes last, when no other lock is left to wait for.
        statements += [(_COUNT_GAP, (beat_at, now, ahead)), (_SET_BEAT, (beat_at,))]
        if is_in_trouble:
            statements.append((_NOTE_TROUBLE, (now,)))
        # With the lock checks, a table that someone else has locked counts as an outage.
        *_, [(self._beat_at, downtime, self.trouble_at)], revoked = await store.run(
            *store.lock_checks, *statements, (_READ_UPTIME, ()), self._revocations.asking_for_news()
        )
        self._revocations.learn(revoked)

        if not is_starting and downtime > self.downtime:
            metrics.PAUSED.inc((downtime - self.downtime) / SECOND)
        self.downtime = downtime
        self.servers = frozenset([self.server, *silences])
        not_missed = [length for length in silences.values() if length <= MISSED_AFTER]
        self.heard_until = now - downtime - max(not_missed, default=0)
        self._has_beaten.set()
        self._has_beaten.clear()
        if was_down:
            store.note_recovery()
        return asks

    def _find_trouble(self, longest_silence: int) -> bool:
        """Whether there was any since the last heartbeat. A server that is merely busy has none."""
        cause, self._trouble = self._trouble, ""
        if self.is_overdue():
            cause = "this server missed a heartbeat"
        elif self._writer.has_held_up_moves:
            cause = "moves waited for their commit"
        elif self._loader.has_held_up_calls:
            cause = "calls waited for their games to load"
        elif not self._store.hears_the_others:
            cause = "this replica cannot hear the others"
        elif longest_silence > MISSED_AFTER:
            cause = cause or "another replica missed a heartbeat"
        self._writer.has_held_up_moves = self._loader.has_held_up_calls = False
        if cause:
            metrics.TROUBLE.labels(cause).inc()
            if not self._was_in_trouble:
                logger.warning("turns may run long", cause=cause)
        self._was_in_trouble = bool(cause)
        return self._was_in_trouble

    async def _read_beats(self) -> tuple[int, list[WriterRow]]:
        """The latest heartbeat, and each server's. It also sets our clock by the store's."""
        time = _POSTGRES_TIME if self._store.shared else "NULL"
        asked_at = self._clock.ticks()
        sql = f"SELECT {time}, beat_at, {COLUMNS} FROM kosyak_uptime CROSS JOIN kosyak_writers w"
        rows = await self._store.read(sql, urgent=True)
        if abs(step := self._clock.set(rows[0][0] or system_time(), asked_at)) > SECOND:
            logger.warning("set the time by the store's clock", seconds=round(step / SECOND, 1))
        round_trip = self._clock.ticks() - asked_at
        # Several in a row, since a busy server is now and then slow to see an answer.
        self._slow_beats = self._slow_beats + 1 if round_trip > _SLOW_ROUND_TRIP else 0
        if self._slow_beats % _BEATS_BETWEEN_WARNINGS == 5:
            logger.warning(
                "the database is far away or overloaded, and each move waits for it",
                round_trip_ms=round_trip // 1000,
            )
        return rows[0][1] or 0, [WriterRow(*row[2:]) for row in rows]
