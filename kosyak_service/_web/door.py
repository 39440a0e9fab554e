"""uvicorn as a guest in the server's event loop."""

import asyncio
import socket
from contextlib import AbstractContextManager, nullcontext

import uvicorn

from kosyak_service._service import Service
from kosyak_service._settings import Address, Settings, StartupError
from kosyak_service._web.app import web_app


class WebDoor:
    def __init__(self, service: Service, settings: Settings) -> None:
        assert settings.http
        self._address = settings.http
        self._serving: asyncio.Task[None] | None = None
        self._server = _Guest(
            uvicorn.Config(
                web_app(service, settings),
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                # Longer than a proxy's usual 60 s, or it would reuse a connection as we close it.
                timeout_keep_alive=75,
                ssl_certfile=settings.tls_cert,
                ssl_keyfile=settings.tls_key,
            )
        )

    async def start(self) -> Address:
        self._server.config.load()
        listener = _listen(self._address)
        self._serving = asyncio.create_task(self._server.serve([listener]))
        return self._address._replace(port=listener.getsockname()[1])

    async def stop(self, grace: float) -> None:
        if not self._serving:
            return
        self._server.should_exit = True
        await asyncio.wait([self._serving], timeout=grace)
        # Their calls end as for any client that went away.
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        self._serving.cancel()
        await asyncio.wait([self._serving])


class _Guest(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


def _listen(where: Address) -> socket.socket:
    try:
        listener = socket.create_server(
            where,
            family=socket.AF_INET6 if ":" in where.host else socket.AF_INET,
            dualstack_ipv6=where.host == "::" and socket.has_dualstack_ipv6(),
        )
    except OSError as error:
        raise StartupError(f"cannot listen on {where} (--http): {error.strerror}") from None
    # Connections inherit it. Plain asyncio sets it only on sockets of its own making.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
