"""The contract's methods over Connect and gRPC-Web."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from connectrpc.code import Code
from connectrpc.errors import ConnectError, ErrorDetail
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from protobuf import wkt
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from kosyak.internal.errors import REASON_TRAILER, InvalidRequest, KosyakError
from kosyak.internal.status import status_of
from kosyak_service import _metrics
from kosyak_service._fair_queue import FairQueue
from kosyak_service._network.addresses import Network, caller_address
from kosyak_service._network.refusals import drop_traceback
from kosyak_service._service import METHODS, Caller, Service
from kosyak_service._web.codecs import BinaryCodec, JsonCodec, Reply, with_json

_SERVICE = "kosyak.v1.KosyakService"
_MOST_QUOTED = 500
_LONG_REPLY_BYTES = 8192

Context = RequestContext[Any, Any]

_address: ContextVar[Callable[[], str]] = ContextVar("address")


def with_caller_address(app: ASGIApp, proxies: Sequence[Network]) -> ASGIApp:
    """Lets the calls that `app` serves find out whose they are."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        def address() -> str:
            peer = scope["client"][0] if scope["client"] else ""
            return caller_address(peer, Headers(scope=scope).getlist("x-forwarded-for"), proxies)

        token = _address.set(address)
        try:
            await app(scope, receive, send)
        finally:
            _address.reset(token)

    return serve


class RpcApp(ConnectASGIApplication[Service]):
    def __init__(self, service: Service, max_message_bytes: int) -> None:
        conversions = FairQueue("long JSON replies", at_once=1, most_a_caller=16, most=256)
        super().__init__(
            service=service,
            endpoints=lambda _: {
                f"{self.path}/{name}": _endpoint(service, method, conversions)
                for name, method in METHODS.items()
            },
            interceptors=[_Refusals(service)],
            read_max_bytes=max_message_bytes,
            # Messages are small, and a compressed reply's length would say something of a hand.
            compressions=[],
            codecs=[BinaryCodec(), JsonCodec()],
        )

    @property
    def path(self) -> str:
        return f"/{_SERVICE}"


def _endpoint(service: Service, method: MethodDescriptor, conversions: FairQueue) -> Any:
    name, reply = method.name, GetMessageClass(method.output_type)

    def info(stream_type: StreamType) -> MethodInfo[Any, Any]:
        return MethodInfo(
            name=name,
            service_name=_SERVICE,
            input=GetMessageClass(method.input_type),
            output=reply,
            idempotency_level=IdempotencyLevel.UNKNOWN,
            stream_type=stream_type,
        )

    async def ready(encoded: bytes, context: Context) -> Reply:
        headers = context.request_headers
        if len(encoded) < _LONG_REPLY_BYTES or "json" not in headers.get("content-type", ""):
            return Reply(reply, encoded)
        async with conversions.turn(headers.get("authorization", "")):
            return await with_json(Reply(reply, encoded))

    async def unary(request: bytes, context: Context) -> Reply:
        return await ready(await service.call(name, request, _caller(context)), context)

    async def streaming(request: bytes, context: Context) -> AsyncIterator[Reply]:
        async with aclosing(service.stream(name, request, _caller(context))) as messages:
            async for message in messages:
                yield await ready(message, context)

    def two_way(_requests: object, _context: Context) -> AsyncIterator[Reply]:
        raise ConnectError(Code.UNIMPLEMENTED, f"{name} needs HTTP/2: call it over gRPC")

    if method.client_streaming:
        return Endpoint.bidi_stream(info(StreamType.BIDI_STREAM), two_way)
    if method.server_streaming:
        return Endpoint.server_stream(info(StreamType.SERVER_STREAM), streaming)
    return Endpoint.unary(info(StreamType.UNARY), unary)


def _caller(context: Context) -> Caller:
    headers = context.request_headers
    return Caller(headers.get("authorization", ""), headers.get("traceparent", ""), _address.get())


class _Refusals:
    """Gives the contract's form to the core's refusals, and to connectrpc's own."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def on_start(self, ctx: Context) -> None:
        pass

    async def on_end(self, token: None, ctx: Context, error: Exception | None) -> None:
        if error and (refusal := self._refusal_for(error, ctx.method.name)):
            drop_traceback(error)
            _metrics.REFUSALS.labels(refusal.reason).inc()
            ctx.response_trailers[REASON_TRAILER] = refusal.reason
            details = [
                ErrorDetail(wkt.Any(type_url=detail.type_url, value=detail.value))
                for detail in status_of(refusal).details
            ]
            raise ConnectError(Code[refusal.code], str(refusal), details)

    def _refusal_for(self, error: Exception, method: str) -> KosyakError | None:
        match error:
            case KosyakError():
                return error
            case ConnectError(code=Code.RESOURCE_EXHAUSTED):
                return self._service.too_large()
            case ConnectError(code=Code.INVALID_ARGUMENT):
                # It quotes the request, which may be long, or hold half a surrogate pair.
                cause = " ".join(str(error.__cause__ or error).split())[:_MOST_QUOTED]
                cause = cause.encode(errors="backslashreplace").decode()
                return InvalidRequest(f"the request is not a valid {method}Request: {cause}")
        return None
