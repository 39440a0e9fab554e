"""Finds the times in which no move could be taken, and shares them through the store.

Every server marks its lane once a second, through the same queues as the moves. A stretch in which
no lane was marked is a pause, and so is a long wait at the door or for a commit.
"""

from collections.abc import Sequence

from kosyak_service import _metrics
from kosyak_service._clock import SECOND, Clock
from kosyak_service._store.database import ForEach, Row, Script, Statement
from kosyak_service._table.pauses import Pauses, Span

_LONGEST_SILENCE = 2 * SECOND
_SLOW_COMMIT = SECOND
# Commits time out sooner. A longer wait is this server's own, and the others went on.
_LONGEST_COMMIT = 10 * SECOND
_ADD_PAUSE = "INSERT INTO kosyak_pauses (began_at, ended_at) VALUES ($1, $2) ON CONFLICT DO NOTHING"


class Uptime:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.pauses = Pauses()
        self._unsaved: list[Span] = []
        self._marked_at = clock.ticks()
        self._last_mark = 0
        self._was_down = False
        self._read_up_to = self._paused_until = 0
        self._last_read: set[Span] = set()

    def note_outage(self) -> None:
        """However short the silence before the next mark is, it counts."""
        self._was_down = True

    def note_commit(self, queued_at: int) -> bool:
        """True if it was slow, and so a pause is waiting to be saved."""
        waited = self._clock.ticks() - queued_at
        if waited > _SLOW_COMMIT:
            self._add(min(waited, _LONGEST_COMMIT))
        return waited > _SLOW_COMMIT

    def note_silence(self, since: int) -> None:
        silence = self._clock.now() - since
        if since < self._last_mark:
            # The store went back, although no statement failed: a pooler can hide a failover.
            self.note_outage()
        if not self._was_down:
            # If this server kept its own beat, the other's clock is off, and there was no pause.
            silence = min(silence, self._clock.ticks() - self._marked_at)
        if silence > (0 if self._was_down else _LONGEST_SILENCE):
            self._add(silence)

    def exchange(self) -> Script[Sequence[Row]]:
        """Saves this server's pauses, and gives the recent ones of all, for `marked`."""
        if self._unsaved:
            yield ForEach(_ADD_PAUSE, list(self._unsaved))
        rows: Sequence[Row] = yield self.recent()
        return rows

    def marked(self, alive_at: int, recent: Sequence[Row]) -> None:
        """The transaction with that mark and with `exchange` has been committed."""
        self._unsaved.clear()
        self._last_mark = alive_at
        self._marked_at, self._was_down = self._clock.ticks(), False
        self.learn(recent)

    def recent(self) -> Statement:
        # With a margin for those that another server was slow to save.
        since = self._read_up_to - 60 * SECOND
        return "SELECT began_at, ended_at FROM kosyak_pauses WHERE ended_at > $1", (since,)

    def learn(self, rows: Sequence[Row]) -> None:
        spans = {(began, ended) for began, ended in rows}
        if spans - self._last_read:
            self.pauses = self.pauses.including(spans)
            self._read_up_to, self._last_read = max(ended for _, ended in spans), spans

    def _add(self, length: int) -> None:
        now = self._clock.now()
        self._unsaved.append((now - length, now))
        _metrics.PAUSED.inc(max(0, min(length, now - self._paused_until)) / SECOND)
        self._paused_until = now
