"""An order of all changes that needs no lock between servers, and that shows lost time.

Each server numbers its changes in a lane of its own. It commits one batch at a time, so the
positions in a lane become visible in order. A run is a stretch of a lane that one server wrote
with nothing unforeseen in between. A server that does not find its lane as it left it, as after a
failover, begins a new run, and the old one keeps the last position that survived. So a run and a
position name one moment for good, even though positions come round again.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from kosyak_service._store.database import Script

READ_LANES = "SELECT lane, run, position, server, live_games, alive_at FROM kosyak_lanes"
_ADVANCE = "UPDATE kosyak_lanes SET position = $4 WHERE lane = $1 AND run = $2 AND position = $3"
_ADD = "INSERT INTO kosyak_lanes VALUES ($1, $2, 0, $3, 0, 0) ON CONFLICT DO NOTHING"
_TAKE = """UPDATE kosyak_lanes SET run = $4, server = $5
           WHERE lane = $1 AND run = $2 AND position = $3"""
_END_RUN = "INSERT INTO kosyak_runs (run, position) VALUES ($1, $2)"


class LaneRow(NamedTuple):
    lane: int
    run: int
    position: int
    server: int
    live_games: int
    """Those begun in this lane, less those ended in it. Only the sum of all lanes has a meaning."""
    alive_at: int


class Lane:
    """This server's."""

    def __init__(self) -> None:
        self._server = secrets.randbits(63)
        self.number = self.run = self.position = 0

    def advance(self, changes: int) -> Script[bool]:
        """Reserves that many positions. False if the lane is not as this server left it."""
        position = self.position + changes
        if not (yield _ADVANCE, (self.number, self.run, self.position, position)):
            return False
        self.position = position
        return True

    def take(self, lanes: Sequence[LaneRow], abandoned_by: float) -> Script[None]:
        """Begins a run: in its earlier lane, or else in an abandoned one, or else in a new one."""
        self.run = secrets.randbits(63)
        own = [row for row in lanes if row.server == self._server]
        for row in own + [row for row in lanes if row.alive_at <= abandoned_by]:
            if (yield _TAKE, (row.lane, row.run, row.position, self.run, self._server)):
                yield _END_RUN, (row.run, row.position)
                self.number, self.position = row.lane, row.position
                return
        self.number, self.position = len(lanes), 0
        while not (yield _ADD, (self.number, self.run, self._server)):
            self.number += 1

    def count_games(self, more: int) -> Script[None]:
        sql = "UPDATE kosyak_lanes SET live_games = live_games + $1 WHERE lane = $2"
        yield sql, (more, self.number)

    def mark_alive(self, now: int) -> Script[None]:
        yield "UPDATE kosyak_lanes SET alive_at = $1 WHERE lane = $2", (now, self.number)
