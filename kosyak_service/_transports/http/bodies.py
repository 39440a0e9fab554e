"""Reads and writes bodies, within the time and the memory that slow callers may take."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from kosyak.internal.errors import InvalidRequest
from kosyak_service._base.clock import SECOND
from kosyak_service._base.settings import Settings
from kosyak_service._transports.waiting_room import WaitingRoom

# Up to this size, a body counts as part of what any connection costs.
_SHORT_BYTES = 16 * 1024
_SECONDS_A_TURN = 0.001


class Bodies:
    def __init__(self, settings: Settings) -> None:
        self._room = WaitingRoom.for_requests(settings)
        self._turn = asyncio.Lock()
        self._seconds_to_send = settings.request_timeout / SECOND
        self._seconds_to_read = settings.connection_timeout / SECOND

    async def read(self, request: web.Request, most_bytes: int) -> bytes | None:
        """None if it is too long."""
        if (request.content_length or 0) > most_bytes:
            return None
        if request.content.is_eof():
            body = request.content.read_nowait()
            return body if len(body) <= most_bytes else None
        received = bytearray()
        size = request.content_length or most_bytes
        if size > _SHORT_BYTES:
            await self._take_turn()
        async with self._waiting_for(request, size, self._seconds_to_send):
            try:
                async for piece in request.content.iter_any():
                    received += piece
                    if len(received) > most_bytes:
                        return None
                    if len(received) > _SHORT_BYTES:
                        await self._take_turn()
                return bytes(received)
            finally:
                # An error's traceback would keep it until the garbage collector comes.
                received.clear()

    async def unzipped(self, packed: bytes, most_bytes: int) -> bytes | None:
        """None if it is too long. It never unpacks more than that."""
        gzip = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16)
        with suppress(zlib.error):
            body = gzip.decompress(packed, _SHORT_BYTES)
            if not gzip.eof:
                await self._take_turn()
                body += gzip.decompress(gzip.unconsumed_tail, max(1, most_bytes + 1 - len(body)))
            if len(body) > most_bytes:
                return None
            if gzip.eof and not gzip.unused_data:
                return body
        raise InvalidRequest("the body is not one whole gzip stream: use gzip, or no compression")

    async def whole(self, request: web.Request, body: bytes) -> web.StreamResponse:
        """An answer of the request's own content type."""
        if len(body) <= _SHORT_BYTES:
            return web.Response(body=body, content_type=request.content_type)
        response = web.StreamResponse(headers={"content-type": request.content_type})
        response.content_length = len(body)
        await self.write(request, response, body)
        return response

    async def write(self, request: web.Request, response: web.StreamResponse, part: bytes) -> None:
        await response.prepare(request)
        if len(part) <= _SHORT_BYTES:
            await response.write(part)
        else:
            async with self._waiting_for(request, len(part), self._seconds_to_read):
                await response.write(part)

    async def _take_turn(self) -> None:
        """Long bodies are read by turns, or a crowd of them would hold up every move."""
        async with self._turn:
            await asyncio.sleep(_SECONDS_A_TURN)

    @asynccontextmanager
    async def _waiting_for(
        self, request: web.Request, size: int, seconds: float
    ) -> AsyncIterator[None]:
        try:
            async with self._room.stay(size, seconds):
                yield
        except TimeoutError:
            if request.transport:
                request.transport.abort()
            raise ConnectionAbortedError from None
