"""Tells this server's streams, and the other servers, of what has been committed."""

import asyncio
from collections.abc import Sequence

from kosyak.internal.errors import TryAgain
from kosyak_service._base.signal import Signal
from kosyak_service._store.commit import NEW_TURN, Change
from kosyak_service._store.lanes import READ_LANES, LaneRow
from kosyak_service._store.notices import RESULTS, Notices
from kosyak_service._store.store import Store


class ChangeFeed:
    def __init__(self, store: Store) -> None:
        self._store, self._notices = store, Notices()
        self.result_added = Signal[[]]()
        self.turn_may_wait = Signal[[]]()
        self.changed_elsewhere = Signal[[str | None]]()
        """Sends the table that another server changed, or None if it could be any."""

    def tell(self, changes: Sequence[Change], stretch: tuple[int, int, int]) -> None:
        """They were committed in that stretch of this server's run."""
        topics = [change.head.table_id for change in changes]
        if any(change.head.position == NEW_TURN for change in changes):
            self.turn_may_wait.send()
        if any(change.result for change in changes):
            topics.append(RESULTS)
            self.result_added.send()
        if self._store.shared:
            self._store.announce([*topics, self._notices.stretch(*stretch)])

    def hear(self, topics: Sequence[str] | None) -> None:
        self.turn_may_wait.send()
        if topics is None:
            self.changed_elsewhere.send(None)
        for topic in [RESULTS] if topics is None else self._notices.hear(topics):
            if topic == RESULTS:
                self.result_added.send()
            else:
                self.changed_elsewhere.send(topic)

    async def check(self, patience: float) -> None:
        """Sends `changed_elsewhere` for all tables if some commit's notice has not come."""
        try:
            lanes = [LaneRow(*row) for row in await self._store.read(READ_LANES, urgent=True)]
            await asyncio.sleep(patience)
            has_missed = self._notices.has_missed_any(lanes)
        except TryAgain:
            # Their loads will fail too, which sends the streams on to another replica.
            has_missed = True
        if has_missed:
            self.hear(None)
