"""An order of all changes that needs no lock between servers, and that shows lost time.

Each server numbers its changes in a lane of its own. It commits one batch at a time, so the
positions in a lane become visible in order. A run is a stretch of a lane that one server wrote
with nothing unforeseen in between. A server that does not find its lane as it left it, as after a
failover, begins a new run, and the old one keeps the last position that survived. So a run and a
position name one moment for good, even though positions come round again.
"""

import secrets
from typing import NamedTuple

from kosyak_service._base.clock import SECOND
from kosyak_service._store.database import Script, Statement

GONE_AFTER = 25 * SECOND
"""A server that has been silent for this long has gone: its clients have given up on it too."""

COLUMNS = "lane, run, position, server, live_games, alive_at, keeper, clock, shift, resumed_at"
READ_LANES = f"SELECT {COLUMNS} FROM kosyak_lanes ORDER BY lane"
"""Lanes are written in this order too, or replicas would deadlock."""
_ADVANCE = """UPDATE kosyak_lanes SET position = $4
              WHERE lane = $1 AND run = $2 AND position = $3"""
_ADD = f"""INSERT INTO kosyak_lanes ({COLUMNS}) VALUES ($1, $2, 0, $3, 0, $4, $3, $4, 0, 0)
           ON CONFLICT DO NOTHING"""
_TAKE = """UPDATE kosyak_lanes SET run = $4, server = $5, alive_at = $6
           WHERE lane = $1 AND run = $2 AND position = $3"""
_END_RUN = "INSERT INTO kosyak_runs (run, position, ended_at) VALUES ($1, $2, $3)"
# A poll's cursor from a run that is no longer here gets BAD_CURSOR, and starts again with no loss.
_PRUNE_RUNS = """DELETE FROM kosyak_runs WHERE ended_at <
    (SELECT ended_at FROM kosyak_runs ORDER BY ended_at DESC LIMIT 1 OFFSET 1000)"""


class LaneRow(NamedTuple):
    lane: int
    run: int
    position: int
    server: int
    """The one that writes in it."""
    live_games: int = 0
    """Those begun in this lane, less those ended in it. Only the sum of all lanes has a meaning."""
    alive_at: int = 0
    """That server's last beat, or 0 once it has stopped."""
    keeper: int = 0
    """The server that runs the lane's clock: its own, or another once that one is silent."""
    clock: int = 0
    """What that clock showed at the keeper's last beat. The rest is as in `Reading`."""
    shift: int = 0
    resumed_at: int = 0


class LaneLost(Exception):
    """The lane is not as this server left it."""


class Lane:
    """This server's."""

    def __init__(self) -> None:
        self.server = secrets.randbits(62) + 1
        self.number = self.run = self.position = self.live_games = 0

    def advancing(self, changes: int) -> Statement:
        """Reserves that many positions. It changes no row if the lane is lost."""
        self.position += changes
        return _ADVANCE, (self.number, self.run, self.position - changes, self.position)

    def counting(self, more_games: int) -> Statement:
        self.live_games += more_games
        return "UPDATE kosyak_lanes SET live_games = $1 WHERE lane = $2", (
            self.live_games,
            self.number,
        )

    def take(self, now: int) -> Script[None]:
        """Begins a run: in its earlier lane, or else in an abandoned one, or else in a new one."""
        lanes = [LaneRow(*row) for row in (yield READ_LANES, ())]
        self.run = secrets.randbits(63)
        own = [row for row in lanes if row.server == self.server]
        for row in own or [row for row in lanes if abs(now - row.alive_at) > GONE_AFTER]:
            if (yield _TAKE, (row.lane, row.run, row.position, self.run, self.server, now)):
                yield _END_RUN, (row.run, row.position, now)
                yield _PRUNE_RUNS, ()
                self.number, self.position, self.live_games = row.lane, row.position, row.live_games
                return
        self.number, self.position, self.live_games = len(lanes), 0, 0
        while not (yield _ADD, (self.number, self.run, self.server, now)):
            self.number += 1
