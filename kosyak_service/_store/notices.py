"""What replicas tell each other of their commits, and how a lost notice comes to light.

Notices name the tables that changed, and after them the stretch of the sender's run that this
accounts for. A lane that has moved further than its notices say has changes that nobody heard of.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kosyak_service._store.lanes import LaneRow

RESULTS = "results"
"""Sent when a game ends. Every topic but this and the stretches is a table's id."""


class Notices:
    def __init__(self) -> None:
        self._checked: dict[int, LaneRow] = {}
        self._heard: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        """By run, not by lane: a lane's positions come round again after a failover."""

    def stretch(self, run: int, after: int, up_to: int) -> str:
        """The topic for a commit of this server's own."""
        self.hear([topic := f"{run}:{after}:{up_to}"])
        return topic

    def hear(self, topics: Iterable[str]) -> list[str]:
        """Notes the stretches, and returns the other topics."""
        others = []
        for topic in topics:
            if ":" not in topic:
                others.append(topic)
                continue
            run, after, up_to = map(int, topic.split(":"))
            if (heard := self._heard[run]) and heard[-1][1] == after:
                after = heard.pop()[0]
            heard.append((after, up_to))
        return others

    def has_missed_any(self, lanes: Sequence[LaneRow]) -> bool:
        """Since the last call. The lanes were read long enough ago for their notices to be here."""
        before, self._checked = self._checked, {row.lane: row for row in lanes}
        has_missed = before.keys() != self._checked.keys()
        for row in lanes:
            last, heard = before.get(row.lane, row), self._heard[row.run]
            is_covered = row.position == last.position or any(
                after <= last.position < row.position <= up_to for after, up_to in heard
            )
            # A new run may have begun because the store went back.
            has_missed |= row.run != last.run or not is_covered
        self._heard = defaultdict(list, {row.run: self._heard[row.run][-1:] for row in lanes})
        return has_missed
