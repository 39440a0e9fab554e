"""Tells this server's streams, and the other servers, of what has been committed."""

from collections.abc import Sequence

from kosyak_service._base.signal import Signal
from kosyak_service._store.commit import NEW_TURN, Change
from kosyak_service._store.store import Store

# News begins with #. Every other topic is a table's id.
RESULTS = "#results"


def turns_with(tag: bytes | None) -> str:
    """The news of a turn that waits for the player with this tag, or in a game with this label."""
    return f"#{tag[:4].hex()}" if tag else "#turns"


class ChangeFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.news = Signal[[str | None]]()
        """Sends `RESULTS` or one of `turns_with`, or None if it could be any."""
        self.changed_elsewhere = Signal[[str | None]]()
        """Sends the table that another server changed, or None if it could be any."""

    def publish(self, changes: Sequence[Change]) -> None:
        turns = [change for change in changes if change.head.position == NEW_TURN]
        tags = {tag for each in turns for tag in (None, each.head.waiting_for, *each.label_tags)}
        news = [*map(turns_with, tags), *{RESULTS for change in changes if change.result}]
        for topic in news:
            self.news.send(topic)
        self._store.announce([change.head.table_id for change in changes] + news)

    def hear(self, topics: Sequence[str] | None) -> None:
        """Takes what another server published, or None if some of that may have been lost."""
        if topics is None:
            self.news.send(None)
            self.changed_elsewhere.send(None)
        for topic in topics or ():
            (self.news if topic.startswith("#") else self.changed_elsewhere).send(topic)
