"""A TCP proxy between a replica and PostgreSQL, which breaks the link at a chosen statement."""

import asyncio
from contextlib import suppress
from functools import partial

from kosyak.v1 import kosyak_pb2 as pb

COMMIT = b"COMMIT\0"
_ENDED = pb.GameSummary(number=1, state=pb.GAME_STATE_FINISHED, create_time={})
RESULTS_LOCK = _ENDED.SerializeToString()[:-1]
"""A part of a first game's result, which is sent along with the lock. That has no text of its own
once it is prepared."""


class Proxy:
    """Each fault waits for the next statement with its marker, and returns once it has struck."""

    def __init__(self, *target_ports):
        self.requests = []
        """While `is_recording`, an entry for each round trip: whether it was the listener's."""
        self.is_recording = False
        self.delay = 0
        """Seconds, each way."""
        self._target_ports = target_ports
        self._links = set()
        self._trap = None
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        self._servers = [
            await asyncio.start_server(partial(self._serve, port), "127.0.0.1", 0)
            for port in self._target_ports
        ]
        self.ports = [server.sockets[0].getsockname()[1] for server in self._servers]
        return self

    async def __aexit__(self, *_):
        for server in self._servers:
            server.close()
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    async def lose_request(self, marker, after=b""):
        """Cuts the connection in place of the statement."""

        async def strike(link, data):
            link.cut()

        await self._set_trap(strike, after, marker)

    async def lose_reply(self, marker, after=b""):
        """Lets the database run the statement, and cuts the connection in place of the reply."""

        async def strike(link, data):
            link.loses_reply = True
            link.database.write(data)

        await self._set_trap(strike, after, marker)

    async def hold(self, marker, after=b""):
        """Holds the statement back, and all else, until `thaw`."""
        await self._set_trap(self._freezing(lambda data: 0), after, marker)

    async def freeze_after(self, marker):
        """Lets the database run the statement, and holds its commit and all else until `thaw`."""
        await self._set_trap(self._freezing(lambda data: data.index(COMMIT)), marker, COMMIT)

    def thaw(self):
        self._flowing.set()

    def _freezing(self, bytes_to_send):
        async def strike(link, data):
            self._flowing.clear()
            link.database.write(data[: bytes_to_send(data)])
            await self._flowing.wait()
            link.database.write(data[bytes_to_send(data) :])

        return strike

    async def _set_trap(self, strike, after, marker):
        self._trap = trap = _Trap(strike, after, marker)
        try:
            await trap.has_struck.wait()
        finally:
            self._trap = None

    async def _serve(self, target_port, from_replica, replica):
        self._links.add(task := asyncio.current_task())
        try:
            with suppress(OSError, asyncio.CancelledError):
                await self._flowing.wait()
                from_database, database = await asyncio.open_connection("127.0.0.1", target_port)
                link = _Link(replica, database)
                await asyncio.gather(
                    self._pump(link, from_replica, self._pass_request),
                    self._pump(link, from_database, self._pass_reply),
                )
        finally:
            replica.close()
            self._links.remove(task)

    async def _pump(self, link, source, pass_on):
        try:
            with suppress(OSError):
                while data := await source.read(2**20):
                    if self.delay:
                        await asyncio.sleep(self.delay)
                    await self._flowing.wait()
                    await pass_on(link, data)
            # A frozen host does not tell of a closed connection either.
            await self._flowing.wait()
        finally:
            link.cut()

    async def _pass_request(self, link, data):
        link.is_listener |= b"kosyak-listener\0" in data
        if self.is_recording and not link.awaits_reply:
            self.requests.append(link.is_listener)
        link.awaits_reply = True
        if self._trap and self._trap.springs(link, data):
            await self._trap.strike(link, data)
        elif not link.database.is_closing():
            link.database.write(data)

    async def _pass_reply(self, link, data):
        link.awaits_reply = False
        if link.loses_reply:
            link.cut()
        elif not link.replica.is_closing():
            link.replica.write(data)


class _Link:
    def __init__(self, replica, database):
        self.replica, self.database = replica, database
        self.loses_reply = self.awaits_reply = self.is_listener = False

    def cut(self):
        self.replica.close()
        self.database.close()


class _Trap:
    """Springs once, at `marker` on a connection that has sent `after`."""

    def __init__(self, strike, after, marker):
        self.strike, self._after, self._marker = strike, after, marker
        self._armed_links = set()
        self.has_struck = asyncio.Event()

    def springs(self, link, data):
        if self._after in data:
            self._armed_links.add(link)
        if self.has_struck.is_set() or link not in self._armed_links or self._marker not in data:
            return False
        self.has_struck.set()
        return True
