"""aiohttp, on as many connections as the transport has room for."""

import asyncio
import logging
import socket
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kosyak_service._base.clock import SECOND
from kosyak_service._base.settings import Address, Settings
from kosyak_service._calls.service import Service
from kosyak_service._observe import metrics
from kosyak_service._transports.http.app import web_app
from kosyak_service._transports.ports import listen_on, most_connections
from kosyak_service._transports.tls import Certificate
from kosyak_service._transports.waiting_room import Warner

_MOST_HEADERS = 100
# Small, since the event loop reads all that has come on every connection before it does more.
_WINDOW_BYTES = 8 * 1024
# So that a busy event loop still keeps up, and a flood of connections does not hold it.
_ACCEPTED_AT_ONCE = 4


class HttpTransport:
    def __init__(
        self, service: Service, settings: Settings, certificate: Certificate | None
    ) -> None:
        self._settings, self._certificate = settings, certificate
        self._most_connections = most_connections(settings)
        self._full = Warner(f"{self._most_connections} connections (--max-connections, ulimit -n)")
        self._opening: set[asyncio.Task[None]] = set()
        self._accepting: asyncio.Task[None] | None = None
        self._runner = web.AppRunner(
            web_app(service, settings),
            access_log=None,
            auto_decompress=False,
            handler_cancellation=True,
            keepalive_timeout=settings.connection_timeout / SECOND,
            lingering_time=settings.request_timeout / SECOND,
            max_field_size=settings.max_header_bytes,
            max_headers=_MOST_HEADERS,
            read_bufsize=_WINDOW_BYTES // 8,
        )
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)

    async def start(self) -> Address:
        address = self._settings.http
        assert address
        listener = listen_on(address, "--http")
        # Connections inherit these options.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _WINDOW_BYTES)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # Linux then drops a caller who has stopped reading.
            milliseconds = min(self._settings.connection_timeout * 1000 // SECOND, 2**31 - 1)
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        await self._runner.setup()
        self._accepting = asyncio.create_task(self._accept(listener))
        return address._replace(port=listener.getsockname()[1])

    async def stop(self, grace: float) -> None:
        if not self._accepting or not (server := self._runner.server):
            return
        for task in (self._accepting, *self._opening):
            task.cancel()
        closing = asyncio.create_task(self._runner.cleanup())
        await asyncio.wait([closing, self._accepting], timeout=grace)
        # Their calls end as for any client that went away.
        for connection in server.connections:
            if connection.transport:
                connection.transport.abort()
        closing.cancel()

    async def _accept(self, listener: socket.socket) -> None:
        """aiohttp's own sites accept without limit, until the store has no descriptor left."""
        loop, no_files = asyncio.get_running_loop(), Warner("file descriptors (ulimit -n)")
        with listener:
            listener.setblocking(False)
            while True:
                try:
                    self._admit((await loop.sock_accept(listener))[0])
                    for _ in range(_ACCEPTED_AT_ONCE - 1):
                        self._admit(listener.accept()[0])
                    await asyncio.sleep(0)
                except (BlockingIOError, ConnectionError):
                    await asyncio.sleep(0)
                except OSError:
                    no_files.warn()
                    await asyncio.sleep(0.1)

    def _admit(self, accepted: socket.socket) -> None:
        server = self._runner.server
        assert server
        if len(self._opening) + len(server.connections) >= self._most_connections:
            self._full.warn()
            accepted.close()
        else:
            self._opening.add(task := asyncio.create_task(self._open(server, accepted)))
            task.add_done_callback(self._opening.discard)

    async def _open(self, server: web.Server, accepted: socket.socket) -> None:
        tls = self._certificate.context if self._certificate else None
        with suppress(OSError):
            await asyncio.get_running_loop().connect_accepted_socket(
                server,
                accepted,
                ssl=tls,
                ssl_handshake_timeout=self._settings.request_timeout / SECOND if tls else None,
            )


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Drops aiohttp's lines on bad requests, which could flood the log and quote tokens."""
    error = record.exc_info and record.exc_info[1]
    if isinstance(error, HttpProcessingError | web.RequestPayloadError):
        metrics.REFUSALS.labels("HTTP_400").inc()
        return False
    return not isinstance(error, ConnectionError)
