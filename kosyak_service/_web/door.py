"""uvicorn as a guest in the server's event loop."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kosyak_service._network.listener import Listener, most_connections
from kosyak_service._network.tls import server_context
from kosyak_service._network.waiting import Warner
from kosyak_service._service import Service
from kosyak_service._settings import Address, Settings
from kosyak_service._web.app import web_app
from kosyak_service._web.connection import CONNECTION_BYTES, Connection, Waits
from kosyak_service._web.health import with_health
from kosyak_service._web.rpc import with_caller_address


class WebDoor:
    def __init__(self, service: Service, settings: Settings) -> None:
        assert settings.http
        self._address = settings.http
        self._tls = server_context(settings)
        self._waits = Waits(settings)
        self._most_connections = most_connections(settings)
        self._full = Warner(f"{self._most_connections} connections (--max-connections, ulimit -n)")
        self._opening: set[asyncio.Task[None]] = set()
        self._running: tuple[asyncio.Task[None], asyncio.Task[None]] | None = None
        app = with_caller_address(web_app(service, settings), settings.trusted_proxy)
        self._server = _Guest(
            uvicorn.Config(
                _after_the_body(with_health(app, service), settings.max_message_bytes),
                http="h11",
                h11_max_incomplete_event_size=settings.max_header_bytes,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
            )
        )
        # Its warnings are about callers' mistakes, so any stranger could fill the log with them.
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)

    async def start(self) -> Address:
        self._server.config.load()
        listener = Listener.open(self._address, "--http")
        # uvicorn gets no listener: it would not count a connection until after its TLS handshake.
        serving = asyncio.create_task(self._server.serve(sockets=[]))
        self._running = serving, asyncio.create_task(self._accept(listener))
        return listener.address

    async def stop(self, grace: float) -> None:
        if not self._running:
            return
        serving, accepting = self._running
        for task in (accepting, *self._opening):
            task.cancel()
        self._server.should_exit = True
        await asyncio.wait([serving], timeout=grace)
        # Their calls end as for any client that went away.
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        serving.cancel()
        await asyncio.wait([serving, accepting])

    async def _accept(self, listener: Listener) -> None:
        async for accepted in listener.connections():
            if self._make_room():
                self._opening.add(task := asyncio.create_task(self._open(accepted)))
                task.add_done_callback(partial(self._on_opened, accepted))
                self._waits.pending.enter(task, CONNECTION_BYTES, partial(self._give_up, task))
            else:
                accepted.close()

    def _make_room(self) -> bool:
        """False if the door is full, and every connection has a call under way."""
        rooms = (self._waits.pending, self._waits.idle)
        connections = self._server.server_state.connections
        while len(self._opening) + len(connections) >= self._most_connections:
            self._full.warn()
            since = {room: place.since for room in rooms if (place := room.oldest())}
            if not since:
                return False
            min(since, key=since.__getitem__).cut_off_oldest()
        return True

    def _give_up(self, opening: "asyncio.Task[None]") -> None:
        self._opening.discard(opening)
        opening.cancel()

    def _on_opened(self, accepted: socket.socket, opening: "asyncio.Task[None]") -> None:
        self._opening.discard(opening)
        self._waits.pending.leave(opening)
        if opening.cancelled():
            accepted.close()

    async def _open(self, accepted: socket.socket) -> None:
        config = self._server.config
        try:
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: Connection(
                    self._waits, config=config, server_state=self._server.server_state, app_state={}
                ),
                accepted,
                ssl=self._tls,
                ssl_handshake_timeout=self._waits.to_send.seconds if self._tls else None,
            )
        except OSError:
            accepted.close()


def _after_the_body(app: ASGIApp, most_bytes: int) -> ASGIApp:
    """Starts `app` once the body is whole, or too large.

    connectrpc would leave each unfinished body to the garbage collector, which runs too seldom.
    """

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        body, has_more = bytearray(), True
        while has_more and len(body) <= most_bytes:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message["body"]
            has_more = message["more_body"]
        received = [{"type": "http.request", "body": bytes(body), "more_body": has_more}]
        del body, message

        async def receive_again() -> Message:
            return received.pop() if received else await receive()

        await app(scope, receive_again, send)

    return serve


class _Guest(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()
