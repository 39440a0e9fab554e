"""The metrics port. prometheus_client's own server gives any connection a thread, for ever."""

import asyncio
import http.client
import io
import socket
from contextlib import suppress
from functools import partial
from wsgiref.handlers import SimpleHandler

from prometheus_client import make_wsgi_app

from kosyak_service._clock import SECOND
from kosyak_service._network.listener import Listener
from kosyak_service._network.waiting import WaitingRoom
from kosyak_service._settings import Address, Settings

_MOST_CONNECTIONS = 64


class MetricsDoor:
    """Answers one request on each connection."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._room = WaitingRoom(_MOST_CONNECTIONS, "connections to --metrics")
        self._tasks: set[asyncio.Task[None]] = set()
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> Address:
        assert self._settings.metrics
        listener = Listener.open(self._settings.metrics, "--metrics")
        self._tasks.add(asyncio.create_task(self._accept(listener)))
        return listener.address

    async def stop(self, grace: float) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _accept(self, listener: Listener) -> None:
        async for accepted in listener.connections():
            self._tasks.add(task := asyncio.create_task(self._answer(accepted)))
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(self._room.leave)
            # It may be cancelled before it starts.
            task.add_done_callback(partial(_close, accepted))
            self._room.enter(task, 1, task.cancel)

    async def _answer(self, accepted: socket.socket) -> None:
        most_bytes = self._settings.max_header_bytes
        bad_request = (asyncio.LimitOverrunError, EOFError, ValueError, http.client.HTTPException)
        with suppress(OSError, *bad_request):
            reader, writer = await asyncio.open_connection(sock=accepted, limit=most_bytes)
            writer.transport.set_write_buffer_limits(0)
            try:
                async with asyncio.timeout(self._settings.request_timeout / SECOND):
                    head = await reader.readuntil(b"\r\n\r\n")
                    async with self._one_at_a_time:
                        writer.write(await asyncio.to_thread(_response_to, head))
                    await writer.drain()
            finally:
                writer.transport.abort()


def _close(accepted: socket.socket, _task: object) -> None:
    accepted.close()


def _response_to(head: bytes) -> bytes:
    request, response = io.BytesIO(head), io.BytesIO()
    method, target, _ = request.readline().decode("latin-1").split()
    path, _, query = target.partition("?")
    environment = {"REQUEST_METHOD": method, "PATH_INFO": path, "QUERY_STRING": query}
    environment["SERVER_PROTOCOL"] = "HTTP/1.0"
    for name, value in http.client.parse_headers(request).items():
        environment[f"HTTP_{name.upper().replace('-', '_')}"] = value
    SimpleHandler(request, response, io.StringIO(), environment).run(make_wsgi_app())
    return response.getvalue()
