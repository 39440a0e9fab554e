"""The contract's methods over Connect and gRPC-Web."""

from contextlib import aclosing

from aiohttp import web
from google.protobuf.descriptor import MethodDescriptor

from kosyak.internal.errors import REASON_TRAILER, KosyakError
from kosyak_service._base.settings import Settings
from kosyak_service._calls.service import Caller, Service
from kosyak_service._queues.fair import FairQueue
from kosyak_service._transports.addresses import caller_of
from kosyak_service._transports.http import protocols
from kosyak_service._transports.http.bodies import Bodies
from kosyak_service._transports.http.codecs import from_json, to_json, to_json_in_slices
from kosyak_service._transports.http.protocols import Protocol, framed
from kosyak_service._transports.refusals import note_refusal

_LONG_REPLY_BYTES = 8192


class Rpc:
    def __init__(self, service: Service, settings: Settings, bodies: Bodies) -> None:
        self._service, self._bodies = service, bodies
        self._proxies = settings.trusted_proxy
        self._most_bytes = settings.max_message_bytes + protocols.HEAD_BYTES
        self._conversions = FairQueue("long JSON replies", at_once=1, most_a_caller=16, most=256)

    async def answer(self, method: MethodDescriptor, request: web.Request) -> web.StreamResponse:
        protocol = protocols.BY_CONTENT_TYPE.get(request.content_type)
        connect = Protocol.CONNECT_STREAM if method.server_streaming else Protocol.CONNECT_UNARY
        if protocol not in (connect, Protocol.GRPC_WEB):
            usual = "application/connect+json" if method.server_streaming else "application/json"
            raise web.HTTPUnsupportedMediaType(
                text=f"Call {method.name} over Connect or gRPC-Web, with a type such as {usual}. "
                "gRPC itself is served at --listen, not at --http.\n"
            )
        assert protocol
        if protocol is Protocol.CONNECT_UNARY:
            return await self._unframed(method, request)
        response = web.StreamResponse(headers={"content-type": request.content_type})
        if method.client_streaming:
            last = protocols.unimplemented(protocol, f"call {method.name} over gRPC")
        else:
            last = protocols.last_frame(protocol, await self._frames(method, request, response))
        await self._bodies.write(request, response, last)
        return response

    async def _unframed(self, method: MethodDescriptor, request: web.Request) -> web.StreamResponse:
        try:
            message = await self._message(method, request, is_framed=False)
            reply = await self._service.call(method.name, message, self._caller(request))
            body = await self._encoded(method, request, reply)
        except KosyakError as refusal:
            note_refusal(refusal)
            return web.json_response(
                protocols.connect_error(refusal),
                status=protocols.HTTP_STATUSES[refusal.code],
                headers={f"trailer-{REASON_TRAILER}": refusal.reason},
            )
        return await self._bodies.whole(request, body)

    async def _frames(
        self, method: MethodDescriptor, request: web.Request, response: web.StreamResponse
    ) -> KosyakError | None:
        """Writes all frames but the last, and returns the refusal that belongs in that one."""

        async def send(reply: bytes) -> None:
            frame = framed(await self._encoded(method, request, reply))
            await self._bodies.write(request, response, frame)

        try:
            message = await self._message(method, request, is_framed=True)
            call = method.name, message, self._caller(request)
            if method.server_streaming:
                async with aclosing(self._service.stream(*call)) as replies:
                    async for reply in replies:
                        await send(reply)
            else:
                await send(await self._service.call(*call))
        except KosyakError as refusal:
            note_refusal(refusal)
            return refusal
        return None

    async def _message(
        self, method: MethodDescriptor, request: web.Request, *, is_framed: bool
    ) -> bytes:
        body = await self._bodies.read(request, self._most_bytes)
        if body and request.headers.get("content-encoding", "identity") != "identity":
            body = await self._bodies.unzipped(body, self._most_bytes)
        if body is not None and is_framed:
            body, is_compressed = protocols.unframed(body)
            if is_compressed:
                body = await self._bodies.unzipped(body, self._most_bytes)
        if body is None:
            raise self._service.too_large()
        is_json = request.content_type.endswith("json")
        return from_json(method.input_type, body) if is_json else body

    async def _encoded(self, method: MethodDescriptor, request: web.Request, reply: bytes) -> bytes:
        if not request.content_type.endswith("json"):
            return reply
        if len(reply) < _LONG_REPLY_BYTES:
            return to_json(method.output_type, reply)
        async with self._conversions.turn(request.headers.get("authorization", "")):
            return await to_json_in_slices(method.output_type, reply)

    def _caller(self, request: web.Request) -> Caller:
        headers = [(name.lower(), value) for name, value in request.headers.items()]
        return caller_of(headers, lambda: request.remote or "", self._proxies)
