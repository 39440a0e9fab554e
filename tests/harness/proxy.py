"""A TCP proxy between a replica and PostgreSQL, which breaks the link at a chosen statement."""

import asyncio
from contextlib import suppress

COMMIT = b"COMMIT\0"
RESULTS_LOCK = b"UPDATE kosyak_service SET id = id"
# PostgreSQL's Sync message, without which a statement stays open.
_END_OF_A_STATEMENT = 5


class Proxy:
    """Each fault waits for the next statement with its marker, and returns once it has struck."""

    def __init__(self, target_port):
        self._target_port = target_port
        self._links = set()
        self._trap = None
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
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
        """Sends only a part of the statement that follows, and nothing more until `thaw`."""
        strike = self._freezing(lambda data: len(data) - _END_OF_A_STATEMENT)
        await self._set_trap(strike, marker, b"")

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

    async def _serve(self, from_replica, replica):
        self._links.add(task := asyncio.current_task())
        try:
            with suppress(OSError, asyncio.CancelledError):
                await self._flowing.wait()
                from_database, database = await asyncio.open_connection(
                    "127.0.0.1", self._target_port
                )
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
                    await self._flowing.wait()
                    await pass_on(link, data)
            # A frozen host does not tell of a closed connection either.
            await self._flowing.wait()
        finally:
            link.cut()

    async def _pass_request(self, link, data):
        if self._trap and self._trap.springs(link, data):
            await self._trap.strike(link, data)
        elif not link.database.is_closing():
            link.database.write(data)

    async def _pass_reply(self, link, data):
        if link.loses_reply:
            link.cut()
        elif not link.replica.is_closing():
            link.replica.write(data)


class _Link:
    def __init__(self, replica, database):
        self.replica, self.database = replica, database
        self.loses_reply = False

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
        is_armed = link in self._armed_links or not self._after
        if self._after in data:
            self._armed_links.add(link)
        if self.has_struck.is_set() or not is_armed or self._marker not in data:
            return False
        self.has_struck.set()
        return True
