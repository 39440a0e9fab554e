"""The times in which the service could not take moves. No clock counts them."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter

# After a pause, clients need a moment to connect again.
_LEAST_TIME_LEFT = 5_000_000
# Or a short pause every few seconds would keep every clock from running out.
_MOST_TOP_UPS = 3

Span = tuple[int, int]
"""When it began and when it ended, in microseconds."""


@dataclass(frozen=True, slots=True)
class Pauses:
    spans: tuple[Span, ...] = ()
    """In order, with no overlap."""

    @property
    def last_ended_at(self) -> int:
        return self.spans[-1][1] if self.spans else 0

    def including(self, more: Iterable[Span]) -> "Pauses":
        merged: list[Span] = []
        for began, ended in sorted([*self.spans, *more]):
            if merged and began <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(merged[-1][1], ended))
            else:
                merged.append((began, ended))
        return Pauses(tuple(merged))

    def deadline(self, start: int, allowed: int) -> int:
        """When a clock that was started at `start` runs out."""
        deadline, top_ups = start + allowed, 0
        for began, ended in self.spans[bisect_right(self.spans, start, key=itemgetter(1)) :]:
            if began >= deadline:
                break
            deadline += ended - max(began, start)
            least = ended + min(allowed, _LEAST_TIME_LEFT)
            if deadline < least and top_ups < _MOST_TOP_UPS:
                deadline, top_ups = least, top_ups + 1
        return deadline
