"""The lanes' clocks, as `_table/timing.py` uses them.

A server keeps its own lane's clock, and those of lanes whose servers are silent. They run only
while it has fresh proof that it takes moves: a beat that was stored, and no crowd at the port. Each
beat saves them, so whoever keeps them next goes on from there, whatever the time of day.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._observe import metrics
from kosyak_service._store.lanes import GONE_AFTER, Lane, LaneRow
from kosyak_service._table.timing import Reading

# Each proof is renewed once a second.
_PROOF_LASTS = 2 * SECOND
_SILENT_AFTER = 3 * SECOND


@dataclass(slots=True)
class _Kept:
    shift: int
    resumed_at: int
    saved: int
    """What the store has for this clock, or more if it has lost time."""


class Clocks:
    def __init__(self, clock: Clock, lane: Lane) -> None:
        self._clock, self._lane = clock, lane
        self._kept: dict[int, _Kept] = {}
        self._others: dict[int, Reading] = {}
        self._lanes_of_servers: dict[int, int] = {}
        self.server = lane.server
        self.servers: frozenset[int] = frozenset()
        """Those that have not gone, though they may be silent."""
        self._beat_at = self._clear_at = self.paused_until = clock.ticks()
        self._has_failed = False

    @property
    def own(self) -> int:
        return self._lane.number

    @property
    def kept(self) -> Sequence[int]:
        return list(self._kept)

    def keeps(self, lane: int) -> bool:
        return lane in self._kept

    def lane_of(self, server: int) -> int | None:
        return self.own if server == self.server else self._lanes_of_servers.get(server)

    def read(self, lane: int) -> Reading:
        self._stand_without_proof()
        now = self._clock.now()
        if kept := self._kept.get(lane):
            return Reading(now - kept.shift, kept.shift, kept.resumed_at)
        # A new lane's clock begins at the store's time.
        last = self._others.get(lane) or Reading(now, 0, 0)
        return last._replace(now=now - last.shift)

    def shifts(self) -> dict[int, int]:
        return {lane: self.read(lane).shift for lane in self._others}

    def pause(self, since: int) -> None:
        """Takes back the time from those ticks until now."""
        ticks = self._clock.ticks()
        length, self.paused_until = ticks - max(since, self.paused_until), ticks
        metrics.PAUSED.inc(length / SECOND)
        for kept in self._kept.values():
            kept.shift += length
            kept.resumed_at = self._clock.now() - kept.shift

    def note_failure(self) -> None:
        """However soon the next beat succeeds, the time until then is a pause."""
        self._has_failed = True

    def note_clear(self) -> None:
        """No move waits at the transport, or for its game to be loaded."""
        self._stand_without_proof()
        self._clear_at = self._clock.ticks()

    def note_step(self, step: int) -> None:
        for kept in self._kept.values():
            kept.shift += step

    def learn(self, rows: Sequence[LaneRow]) -> list[tuple[LaneRow, Reading]]:
        """Returns the lanes that this server is to keep, and what their clocks show."""
        self._stand_without_proof()
        now, claims = self._clock.now(), []
        self._others = {}
        silences = [(abs(now - row.alive_at), row) for row in rows]
        self.servers = frozenset(row.server for time, row in silences if time < GONE_AFTER)
        self._lanes_of_servers = {r.server: r.lane for time, r in silences if time < _SILENT_AFTER}
        for row in rows:
            is_running = row.keeper and abs(now - row.clock - row.shift) < _SILENT_AFTER
            resumed = Reading(row.clock, now - row.clock, row.clock)
            # Every server claims a clock that stands, so it runs from now whichever of them wins.
            saved = Reading(row.clock, row.shift, row.resumed_at)
            self._others[row.lane] = saved if is_running else resumed
            if row.lane == self.own or row.keeper == self.server or not is_running:
                kept = self._kept.get(row.lane)
                is_as_left = kept and row.clock >= kept.saved
                claims.append((row, self.read(row.lane) if is_as_left else resumed))
        return claims

    def note_beat(self, won: Sequence[tuple[LaneRow, Reading]], learned_at: int) -> None:
        """The claims that `learn` gave at those ticks are stored, as far as they were won."""
        self._stand_without_proof()
        self._beat_at, self._has_failed = self._clock.ticks(), False
        before, self._kept = self._kept, {}
        for row, reading in won:
            kept = before.get(row.lane)
            if not kept or row.clock < kept.saved:
                kept = _Kept(reading.shift + self._beat_at - learned_at, reading.resumed_at, 0)
            kept.saved, self._kept[row.lane] = reading.now, kept

    def _stand_without_proof(self) -> None:
        proven_at = min(self._beat_at, self._clear_at)
        if self._has_failed or self._clock.ticks() - proven_at > _PROOF_LASTS:
            self.pause(proven_at)
