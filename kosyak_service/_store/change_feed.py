"""Tells this server's streams, and the other servers, of what has been committed."""

from collections.abc import Sequence

from kosyak_service._base.signal import Signal
from kosyak_service._store.commit import NEW_TURN, Change
from kosyak_service._store.store import Store

# Sent when a game ends. Every other topic is a table's id.
_RESULTS = "results"


class ChangeFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.result_added = Signal[[]]()
        self.turn_may_wait = Signal[[]]()
        self.changed_elsewhere = Signal[[str | None]]()
        """Sends the table that another server changed, or None if it could be any."""

    def publish(self, changes: Sequence[Change]) -> None:
        topics = [change.head.table_id for change in changes]
        if any(change.head.position == NEW_TURN for change in changes):
            self.turn_may_wait.send()
        if any(change.result for change in changes):
            topics.append(_RESULTS)
            self.result_added.send()
        self._store.announce(topics)

    def hear(self, topics: Sequence[str] | None) -> None:
        """Takes what another server published, or None if some of that may have been lost."""
        self.turn_may_wait.send()
        for topic in [_RESULTS, None] if topics is None else topics:
            if topic == _RESULTS:
                self.result_added.send()
            else:
                self.changed_elsewhere.send(topic)
