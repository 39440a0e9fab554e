"""An order of all changes that needs no lock between servers, and that shows lost commits.

Each server numbers its changes in a writer log of its own. It commits one batch at a time, so the
positions in a log become visible in order. A server that starts, or does not find its log as it
left it, as after a failover, begins a new epoch. The old epoch keeps the last position that
survived. So an epoch and a position name one moment for good, even if positions come round again.
"""

import secrets
from typing import NamedTuple

from kosyak_service._base.clock import SECOND
from kosyak_service._store.database import Script, Statement

GONE_AFTER = 25 * SECOND
"""A server that has been silent for this long has gone: its clients have given up on it too."""

COLUMNS = "writer, epoch, position, server, live_games, alive_at"
READ_WRITERS = f"SELECT {COLUMNS} FROM kosyak_writers ORDER BY writer"
"""Rows are written in this order too, or replicas would deadlock."""
_ADVANCE = """UPDATE kosyak_writers SET position = $4
              WHERE writer = $1 AND epoch = $2 AND position = $3"""
_COUNT = "UPDATE kosyak_writers SET live_games = $1 WHERE writer = $2"
_ADD = f"""INSERT INTO kosyak_writers ({COLUMNS}) VALUES ($1, $2, 0, $3, 0, $4)
           ON CONFLICT DO NOTHING"""
_TAKE = """UPDATE kosyak_writers SET epoch = $4, server = $5, alive_at = $6
           WHERE writer = $1 AND epoch = $2 AND position = $3"""
_END_EPOCH = "INSERT INTO kosyak_epochs (epoch, position, ended_at) VALUES ($1, $2, $3)"
# A poll's cursor from an epoch that was pruned gets BAD_CURSOR, and starts again with no loss.
_PRUNE_EPOCHS = """DELETE FROM kosyak_epochs WHERE ended_at <
    (SELECT ended_at FROM kosyak_epochs ORDER BY ended_at DESC LIMIT 1 OFFSET 1000)"""


class WriterRow(NamedTuple):
    writer: int
    """The log's number."""
    epoch: int
    position: int
    server: int
    """The random id of the server that writes in this log."""
    live_games: int
    """Games begun in this log, less those ended in it. Only the sum of all logs has a meaning."""
    alive_at: int
    """The server's last heartbeat, or 0 once it has stopped."""


class LogLost(Exception):
    """The writer log is not as this server left it."""


class WriterLog:
    """This server's place in its writer log."""

    def __init__(self) -> None:
        self.server = secrets.randbits(62) + 1
        self.number = self.epoch = self.position = self.live_games = 0

    def advancing(self, changes: int) -> Statement:
        """Reserves that many positions. It changes no row if the log is lost."""
        self.position += changes
        return _ADVANCE, (self.number, self.epoch, self.position - changes, self.position)

    def counting(self, more_games: int) -> Statement:
        self.live_games += more_games
        return _COUNT, (self.live_games, self.number)

    def begin_epoch(self, now: int, *, is_shared: bool) -> Script[None]:
        """In this server's earlier log, or else in an abandoned one, or else in a new one."""
        rows = [WriterRow(*row) for row in (yield READ_WRITERS, ())]
        self.epoch = secrets.randbits(63)
        own = [row for row in rows if row.server == self.server]
        abandoned = [row for row in rows if not is_shared or abs(now - row.alive_at) > GONE_AFTER]
        for row in own or abandoned:
            if (yield _TAKE, (row.writer, row.epoch, row.position, self.epoch, self.server, now)):
                yield _END_EPOCH, (row.epoch, row.position, now)
                yield _PRUNE_EPOCHS, ()
                self.number, self.position = row.writer, row.position
                self.live_games = row.live_games
                return
        self.number, self.position, self.live_games = len(rows), 0, 0
        while not (yield _ADD, (self.number, self.epoch, self.server, now)):
            self.number += 1
