"""The group commit: whatever changes arrive during one transaction make up the next."""

from collections.abc import Callable, Sequence

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import HELD_UP, SECOND, Clock
from kosyak_service._observe import metrics
from kosyak_service._queues.batcher import Batcher
from kosyak_service._store import commit
from kosyak_service._store.change_feed import ChangeFeed
from kosyak_service._store.commit import Change
from kosyak_service._store.store import Store
from kosyak_service._store.writer_log import LogLost, WriterLog, WriterRow


class Writer:
    def __init__(self, store: Store, change_feed: ChangeFeed, clock: Clock) -> None:
        self._store, self._change_feed, self._clock = store, change_feed, clock
        self.log = WriterLog()
        self.has_held_up_moves = False
        """The heartbeat reports and clears it."""
        self._batches = Batcher(self._write, TryAgain)
        self._live_here = self._live_elsewhere = 0
        metrics.LIVE_GAMES.set_function(lambda: self.live_games)

    @property
    def live_games(self) -> int:
        """Follows this server's commits, and takes in other replicas' at each heartbeat."""
        return self._live_here + self._live_elsewhere

    def commit(self, change: Change, done: Callable[[bool | Exception], None]) -> None:
        """Tells `done` whether it won. One table must not have two changes under way."""
        self._batches.submit((change, self._clock.ticks()), done)

    async def finish(self) -> None:
        await self._batches.finish()

    async def begin_epoch(self) -> None:
        now = self._clock.unskipped_now()
        await self._store.transact(self.log.begin_epoch(now, is_shared=self._store.shared))
        self._live_here = self.log.live_games

    def count_live_games(self, rows: Sequence[WriterRow]) -> None:
        self._live_elsewhere = sum(row.live_games for row in rows if row.writer != self.log.number)

    async def _write(self, queued: Sequence[tuple[Change, int]]) -> list[bool]:
        changes, began = [change for change, _ in queued], self._clock.ticks()
        while True:
            try:
                won = await self._store.transact(commit.write(changes, self.log))
                break
            except LogLost:
                await self.begin_epoch()
        # Only now: until its commit ends, `Commits` counts a new game, which would count twice.
        self._live_here = self.log.live_games
        now, first_queued_at = self._clock.ticks(), queued[0][1]
        self.has_held_up_moves |= now - first_queued_at > HELD_UP
        metrics.COMMIT_SECONDS.observe((now - began) / SECOND)
        metrics.CHANGES.inc(len(won))
        self._change_feed.publish(won)
        winners = {change.head.table_id for change in won}
        return [change.head.table_id in winners for change in changes]
