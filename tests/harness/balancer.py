"""A proxy in front of the page, which counts what passes."""

import asyncio
import re
from contextlib import suppress

_REQUEST = re.compile(rb"^(GET|POST) (\S+) HTTP/1.1\r\n", re.MULTILINE)


class Balancer:
    """Serves the page under `/cards/`. Like a Kubernetes service, it chooses once a connection."""

    def __init__(self, *servers):
        self.servers = servers
        self.paths, self.bytes_sent = [], 0
        self._links, self._count = set(), 0

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}/cards/"
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        await self.start_over()

    async def start_over(self):
        """Closes the connections, as time does between visits, and forgets the counts."""
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)
        self.paths, self.bytes_sent = [], 0

    async def _serve(self, from_browser, browser):
        self._links.add(link := asyncio.current_task())
        link.add_done_callback(self._links.discard)
        server = self.servers[self._count % len(self.servers)]
        self._count += 1
        with suppress(asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(*server.http_address.split(":"))
            await asyncio.gather(
                _pump(from_browser, to_server, self._request),
                _pump(from_server, browser, self._reply),
            )

    def _request(self, data):
        return _REQUEST.sub(self._without_prefix, data)

    def _without_prefix(self, line):
        self.paths.append(line[2].decode())
        path = line[2].removeprefix(b"/cards") if line[2].startswith(b"/cards/") else b"/outside"
        return b"%s %s HTTP/1.1\r\n" % (line[1], path)

    def _reply(self, data):
        self.bytes_sent += len(data)
        return data


async def _pump(source, target, edit):
    try:
        with suppress(OSError):
            while data := await source.read(2**20):
                target.write(edit(data))
    finally:
        target.close()
