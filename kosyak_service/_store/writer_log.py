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

# An epoch's position is part of its key. So while a backup keeps PostgreSQL from removing the
# row's old versions, one for each commit, these statements still meet only the latest.
_LATEST = "FROM kosyak_epochs WHERE epoch = w.epoch ORDER BY position DESC LIMIT 1"
COLUMNS = f"""writer, epoch, (SELECT position {_LATEST}), server,
    (SELECT live_games {_LATEST}), alive_at"""
READ_WRITERS = f"SELECT {COLUMNS} FROM kosyak_writers w ORDER BY writer"
_OWN = "epoch = $1 AND position = $2 AND ended_at IS NULL"
HAS_LOG = f"SELECT 1 FROM kosyak_epochs WHERE {_OWN}"
_ADVANCE = f"UPDATE kosyak_epochs SET position = $3 WHERE {_OWN}"
_COUNT = f"UPDATE kosyak_epochs SET live_games = $3 WHERE {_OWN}"
_END_EPOCH = f"UPDATE kosyak_epochs SET ended_at = $3 WHERE {_OWN}"
_ADD_EPOCH = "INSERT INTO kosyak_epochs (epoch, position, live_games) VALUES ($1, $2, $3)"
_ADD = """INSERT INTO kosyak_writers (writer, epoch, server, alive_at) VALUES ($1, $2, $3, $4)
    ON CONFLICT DO NOTHING"""
_TAKE = "UPDATE kosyak_writers SET epoch = $2, server = $3, alive_at = $4 WHERE writer = $1"
# A poll's cursor from an epoch that was pruned gets BAD_CURSOR, and starts again with no loss.
_PRUNE_EPOCHS = """DELETE FROM kosyak_epochs WHERE ended_at < (SELECT ended_at FROM kosyak_epochs
    WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT 1 OFFSET 1000)"""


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
        return _ADVANCE, (self.epoch, self.position - changes, self.position)

    def counting(self, more_games: int) -> Statement:
        self.live_games += more_games
        return _COUNT, (self.epoch, self.position, self.live_games)

    def begin_epoch(self, now: int, *, is_shared: bool) -> Script[None]:
        """In this server's earlier log, or else in an abandoned one, or else in a new one."""
        rows = [WriterRow(*row) for row in (yield READ_WRITERS, ())]
        self.epoch = secrets.randbits(63)
        own = [row for row in rows if row.server == self.server]
        abandoned = [row for row in rows if not is_shared or abs(now - row.alive_at) > GONE_AFTER]
        for row in own or abandoned:
            if (yield _END_EPOCH, (row.epoch, row.position, now)):
                yield _TAKE, (row.writer, self.epoch, self.server, now)
                yield _PRUNE_EPOCHS, ()
                self.number, self.position = row.writer, row.position
                self.live_games = row.live_games
                break
        else:
            self.number, self.position, self.live_games = len(rows), 0, 0
            while not (yield _ADD, (self.number, self.epoch, self.server, now)):
                self.number += 1
        yield _ADD_EPOCH, (self.epoch, self.position, self.live_games)
