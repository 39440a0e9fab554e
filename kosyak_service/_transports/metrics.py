"""The metrics port: prometheus_client's own server, in threads of its own."""

import asyncio
from wsgiref.simple_server import WSGIServer

from prometheus_client import start_http_server

from kosyak_service._base.settings import Address


class MetricsTransport:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._server: WSGIServer | None = None

    async def start(self) -> Address:
        self._server, _ = start_http_server(self._address.port, self._address.host)
        return self._address._replace(port=self._server.server_port)

    async def stop(self, grace: float) -> None:
        if self._server:
            await asyncio.to_thread(self._server.shutdown)
            self._server.server_close()
