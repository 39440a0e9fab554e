"""The clock of a server in a test. It can skip ahead, which is neither trouble nor downtime."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._process.wiring import Wiring
from kosyak_service._table.table import Table


class SkippingClock(Clock):
    loop: asyncio.AbstractEventLoop
    """That of its servers, once one has started."""

    def __init__(self) -> None:
        super().__init__()
        self._skipped = 0
        self._servers: list[Wiring] = []
        self._timers: dict[_Timer, None] = {}
        self._asleep_until: dict[object, int] = {}
        self._in_play: set[str] | None = None
        """In an `advance`, the games that clients move in or create, which could go on for ever."""
        self._has_changed = False

    def now(self) -> int:
        return self.unskipped_now() + self._skipped

    def unskipped_now(self) -> int:
        return self.ticks() + self._offset

    def call_at(self, when: int, callback: Callable[[], None]) -> "_Timer":
        return _Timer(self, when, callback)

    async def sleep(self, length: int) -> None:
        self._asleep_until[sleeper := asyncio.current_task()] = self.now() + length
        try:
            await super().sleep(length)
        finally:
            del self._asleep_until[sleeper]

    @contextmanager
    def driving(self, server: Wiring) -> Iterator[None]:
        self.loop = asyncio.get_running_loop()
        self._servers.append(server)
        server.tables.committed.listen(self._on_commit)
        try:
            yield
        finally:
            self._servers.remove(server)

    async def advance(self, seconds: float) -> None:
        """Skips from each deadline to the next, since meeting one may set another."""
        left, self._in_play = round(seconds * SECOND), set()
        while True:
            waits = [await self._settle(server) for server in list(self._servers)]
            if not left:
                break
            # A paced bot wakes a moment after its deadline, when the store has nothing more due.
            naps = (until - self.now() for until in self._asleep_until.values())
            waits += [max(nap, 0) for nap in naps if nap < SECOND]
            step = min([left, *(wait for wait in waits if wait is not None)])
            self.skip(step / SECOND)
            left -= step
        self._in_play = None

    def skip(self, seconds: float) -> None:
        """One jump, with no wait for what follows from it."""
        self._skipped += round(seconds * SECOND)
        for timer in list(self._timers):
            timer.set_again()

    async def _settle(self, server: Wiring) -> int | None:
        """Lets all that is due happen. Returns the time until more is, if anything ever is."""
        while True:
            now, self._has_changed = server.heartbeat.uptime(), False
            await server.scheduler.act_on_overdue(now, due_by=now)
            await server.housekeeping.tidy()
            due_at = await server.scheduler.next_due(after=now)
            while self._is_busy(server):
                await asyncio.sleep(0.001)
            if not self._has_changed:
                return None if due_at is None else max(0, due_at - server.heartbeat.uptime())

    def _is_busy(self, server: Wiring) -> bool:
        return any(
            game_id not in (self._in_play or ()) and self._asleep_until.get(task, 0) <= self.now()
            for (game_id, _), task in server.tasks.under_way.items()
        )

    def _on_commit(self, older: Table | None, table: Table) -> None:
        if self._in_play is None or table.game_id in self._in_play or not table.log:
            return
        before = older.log if older and older.game_id == table.game_id else None
        if before and all(t.mover != pb.MOVER_CLIENT for t in table.log.turns[len(before.turns) :]):
            self._has_changed = True
        else:
            self._in_play.add(table.game_id)


class _Timer:
    def __init__(self, clock: SkippingClock, when: int, callback: Callable[[], None]) -> None:
        self._clock, self._when, self._callback = clock, when, callback
        self._handle = Clock.call_at(clock, when, self._ring)
        clock._timers[self] = None

    def cancel(self) -> None:
        self._handle.cancel()
        self._clock._timers.pop(self, None)

    def set_again(self) -> None:
        self._handle.cancel()
        self._handle = Clock.call_at(self._clock, self._when, self._ring)

    def _ring(self) -> None:
        if self._clock.now() < self._when:
            self.set_again()
        else:
            self.cancel()
            self._callback()
