"""A failover to a standby that lacks the last moves."""

import sqlite3
from contextlib import closing

from kosyak_client import Client
from kosyak_service.testing import running_server


class Standby:
    """A copy of a server's SQLite store, as it is now."""

    def __init__(self, server, store):
        self._server, self._store = server, store
        self._copy = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(sqlite3.connect(store)) as database:
            database.backup(self._copy)

    def take_over(self, meanwhile=None):
        """`meanwhile` gets a client, and acts before anyone else can reconnect."""
        self._server.kill()
        with closing(sqlite3.connect(self._store)) as database, closing(self._copy):
            self._copy.backup(database)
        if meanwhile:
            with running_server("--store", self._store) as other, Client(other.address) as client:
                meanwhile(client)
        self._server.restart()
