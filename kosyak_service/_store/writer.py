"""The group commit: whatever changes arrive during one transaction make up the next."""

from collections.abc import Callable, Sequence

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._observe import metrics
from kosyak_service._queues.batcher import Batcher
from kosyak_service._store import commit
from kosyak_service._store.change_feed import ChangeFeed
from kosyak_service._store.clocks import Clocks
from kosyak_service._store.commit import Change
from kosyak_service._store.lanes import Lane, LaneLost, LaneRow
from kosyak_service._store.store import Store


class Writer:
    def __init__(
        self, store: Store, lane: Lane, clocks: Clocks, change_feed: ChangeFeed, clock: Clock
    ) -> None:
        self._store, self._lane, self._change_feed = store, lane, change_feed
        self._clocks, self._clock = clocks, clock
        self._batches = Batcher(self._write, TryAgain)
        self._live_here = self._live_elsewhere = 0
        metrics.LIVE_GAMES.set_function(lambda: self.live_games)

    @property
    def live_games(self) -> int:
        """Follows this server's commits, and takes in other replicas' at each beat."""
        return self._live_here + self._live_elsewhere

    def commit(self, change: Change, done: Callable[[bool | Exception], None]) -> None:
        """Tells `done` whether it won. One table must not have two changes under way."""
        self._batches.submit((change, self._clock.ticks()), done)

    async def finish(self) -> None:
        await self._batches.finish()

    async def take_lane(self) -> None:
        await self._store.transact(self._lane.take(self._clock.now()))
        self._live_here = self._lane.live_games

    def count_live_games(self, lanes: Sequence[LaneRow]) -> None:
        self._live_elsewhere = sum(row.live_games for row in lanes if row.lane != self._lane.number)

    async def _write(self, queued: Sequence[tuple[Change, int]]) -> list[bool]:
        changes, began = [change for change, _ in queued], self._clock.ticks()
        while True:
            try:
                won, stretch = await self._store.transact(commit.write(changes, self._lane))
                break
            except LaneLost:
                await self.take_lane()
        # Not sooner: until now, callers count the games that they are starting themselves.
        self._live_here = self._lane.live_games
        now, queued_at = self._clock.ticks(), queued[0][1]
        if now - queued_at > SECOND:
            # Before anyone is told of a turn, so that its deadline leaves the wait out.
            self._clocks.pause(queued_at)
        metrics.COMMIT_SECONDS.observe((now - began) / SECOND)
        metrics.CHANGES.inc(len(won))
        self._change_feed.tell(won, stretch)
        winners = {change.head.table_id for change in won}
        return [change.head.table_id in winners for change in changes]
