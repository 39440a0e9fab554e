"""The gRPC transport."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from itertools import starmap
from typing import Any, NoReturn
from urllib.parse import unquote
from weakref import WeakValueDictionary

import grpc
from google.protobuf.descriptor import MethodDescriptor
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from kosyak.internal.errors import REASON_TRAILER, InvalidRequest, KosyakError, TryAgain
from kosyak.internal.status import status_of
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import SECOND
from kosyak_service._base.settings import Address, Settings, StartupError
from kosyak_service._calls.service import METHODS, Caller, Service
from kosyak_service._transports.addresses import caller_of
from kosyak_service._transports.grpc_probe import Probe, end_if_probe
from kosyak_service._transports.ports import most_connections
from kosyak_service._transports.refusals import note_refusal
from kosyak_service._transports.tls import Certificate
from kosyak_service._transports.waiting_room import WaitingRoom

_SERVICE = "kosyak.v1.KosyakService"
_LIVENESS = "liveness"
"""A health service name that stays SERVING while the store is down, when a restart is no help."""

# gRPC takes in this much more than --max-message-bytes, so that the core can refuse with a reason.
_MARGIN_BYTES = 64 * 1024
# What a caller may send before the server starts to read its request.
_WINDOW_BYTES = 16 * 1024
# From far away, a burst's headers arrive long before its messages, and would use up the memory
# for pending requests.
# So once this many requests are being read, each connection may add only as many again.
_READ_AT_ONCE = 32
# A proxy's connection is shared, so a stranger's silent calls must not hold a move up for long.
_LONGEST_WAIT_FOR_A_TURN = 1.0
# How much larger a StreamSeats request can be in memory than on the wire.
_GROWTH_WHEN_PARSED = 25
# gRPC hands calls over in order, with one queue for each registered method and one for the rest.
# So a move never waits behind a burst of something else. Each queue adds to the cost of every call.
_WITH_A_QUEUE_OF_THEIR_OWN = "Play", "Pass", "GetGame", "CreateGame"
_NEEDED_TO_PLAY = "Play", "Pass", "GetGame", "StreamEvents"
_TOO_SLOW = (
    "the server stopped waiting for this call's request (--request-timeout, "
    "--connection-timeout, --max-pending-bytes): send it again"
)

Context = grpc.aio.ServicerContext[Any, Any]


class GrpcTransport:
    """It starts before the store opens, so that a liveness check passes during a migration."""

    def __init__(
        self, service: Service, settings: Settings, certificate: Certificate | None, probe: Probe
    ) -> None:
        self._settings, self._certificate = settings, certificate
        self._server = grpc.aio.server(options=_options(settings))
        self._health = health.aio.HealthServicer()
        self._probe = probe
        probe.attach(self._server, [f"/{_SERVICE}/{n}" for n in _NEEDED_TO_PLAY])
        handlers = self._handlers = _Handlers(service, settings)
        services = {
            _SERVICE: {name: handlers.contract(method) for name, method in METHODS.items()},
            health.SERVICE_NAME: handlers.health(self._health),
            reflection.SERVICE_NAME: handlers.reflection(),
        }
        self._server.add_generic_rpc_handlers(
            [*starmap(grpc.method_handlers_generic_handler, services.items())]
        )
        own_queues = {name: services[_SERVICE][name] for name in _WITH_A_QUEUE_OF_THEIR_OWN}
        self._server.add_registered_method_handlers(_SERVICE, own_queues)

    async def start(self) -> Address:
        listen = self._settings.listen
        try:
            if self._certificate:
                credentials = self._certificate.grpc_credentials()
                port = self._server.add_secure_port(str(listen), credentials)
            else:
                port = self._server.add_insecure_port(str(listen))
        except RuntimeError:
            # gRPC gives no cause.
            files = " with this --tls-cert and --tls-key" if self._certificate else ""
            raise StartupError(f"cannot listen on {listen} (--listen){files}") from None
        await self._health.set(_LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        await self.set_health(False)
        await self._server.start()
        return listen._replace(port=port)

    def let_calls_in(self) -> None:
        self._handlers.is_starting = False

    async def set_health(self, healthy: bool) -> None:
        response = health_pb2.HealthCheckResponse
        for name in ("", _SERVICE):
            await self._health.set(name, response.SERVING if healthy else response.NOT_SERVING)

    async def stop(self, grace: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._probe.close()
        await self._server.stop(grace)


def _options(settings: Settings) -> list[tuple[str, int]]:
    def milliseconds(time: int) -> int:
        return min(time * 1000 // SECOND, 2**31 - 1)

    # By default, enough for every stream to come back at once after a restart.
    most_waiting = settings.max_waiting_calls or settings.max_streams + 10_000
    return [
        # With SO_REUSEPORT, a second server could bind the same port and take some of the calls.
        ("grpc.so_reuseport", 0),
        ("grpc.max_receive_message_length", settings.max_message_bytes + _MARGIN_BYTES),
        ("grpc.max_metadata_size", settings.max_header_bytes),
        ("grpc.absolute_max_metadata_size", settings.max_header_bytes),
        ("grpc.max_allowed_incoming_connections", most_connections(settings)),
        ("grpc.max_concurrent_streams", settings.max_calls_per_connection or 2**31 - 1),
        ("grpc.server_handshake_timeout_ms", milliseconds(settings.request_timeout)),
        ("grpc.max_connection_idle_ms", milliseconds(settings.connection_timeout)),
        # Left to itself, gRPC widens the window until it buffers megabytes for each waiting call.
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", _WINDOW_BYTES),
        ("grpc.http2.min_ping_interval_without_data_ms", 5000),
        ("grpc.keepalive_permit_without_calls", 1),
        # Frees the streams of a client that vanished.
        ("grpc.keepalive_time_ms", 30_000),
        ("grpc.keepalive_timeout_ms", 20_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.ping_timeout_ms", 20_000),
        # Calls wait here for the event loop. By default, a burst past 1,000 is cancelled.
        ("grpc.server.max_pending_requests", most_waiting),
        ("grpc.server.max_pending_requests_hard_limit", most_waiting),
        ("grpc.enable_channelz", 0),
    ]


class _Handlers:
    """Each handler reads its request as a stream, since gRPC's own read has no timeout."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._proxies = service, settings.trusted_proxy
        self._request_seconds = settings.request_timeout / SECOND
        self._stream_seconds = settings.connection_timeout / SECOND
        self.is_starting = True
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._watchers = WaitingRoom(settings.max_connections, "--max-connections")
        # gRPC does not tell how much of a message has come, so each counts as the largest.
        largest = settings.max_message_bytes + _MARGIN_BYTES
        self._room = WaitingRoom.for_requests(settings)
        self._pending = partial(self._room.stay, largest)

    def contract(self, method: MethodDescriptor) -> "grpc.RpcMethodHandler[Any, Any]":
        name, service = method.name, self._service

        async def unary(_: object, context: Context) -> bytes:
            request = await self._request(context)
            return await service.call(name, request, self._caller(context))

        async def streaming(_: object, context: Context) -> None:
            request = await self._request(context)
            async with aclosing(service.stream(name, request, self._caller(context))) as messages:
                async for message in messages:
                    await context.write(message)

        async def seats(requests: AsyncIterator[bytes], context: Context) -> None:
            async def counted() -> AsyncIterator[bytes]:
                async for request in requests:
                    self._room.grow(unattached, len(request) * _GROWTH_WHEN_PARSED)
                    yield request

            async with aclosing(service.stream(name, counted(), self._caller(context))) as messages:
                # Until a seat is attached, the caller has shown no token and fills no other limit.
                async with self._pending(self._stream_seconds) as unattached:
                    async for message in messages:
                        if _has_update(message):
                            break
                        await context.write(message)
                    else:
                        return
                await context.write(message)
                async for message in messages:
                    await context.write(message)

        if not method.server_streaming:
            return grpc.stream_unary_rpc_method_handler(self._refusing(unary))
        handler = seats if method.client_streaming else streaming
        return grpc.stream_stream_rpc_method_handler(self._refusing(handler))

    def health(self, servicer: Any) -> dict[str, "grpc.RpcMethodHandler[Any, Any]"]:
        async def check(_: object, context: Context) -> Any:
            return await servicer.Check(await self._request(context), context)

        async def watch(_: object, context: Context) -> None:
            # Cut short: the name is kept as long as the stream, and no known one is as long.
            name = (await self._request(context)).service[:100]
            async with self._watchers.stay(1, None):
                await servicer.Watch(health_pb2.HealthCheckRequest(service=name), context)

        codec = (
            health_pb2.HealthCheckRequest.FromString,
            health_pb2.HealthCheckResponse.SerializeToString,
        )
        return {
            "Check": grpc.stream_unary_rpc_method_handler(self._refusing(check), *codec),
            "Watch": grpc.stream_stream_rpc_method_handler(self._refusing(watch), *codec),
        }

    def reflection(self) -> dict[str, "grpc.RpcMethodHandler[Any, Any]"]:
        names = [_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME]
        servicer: Any = reflection.aio.ReflectionServicer(names)

        async def describe(requests: object, context: Context) -> None:
            async with self._pending(self._stream_seconds):
                async for response in servicer.ServerReflectionInfo(requests, context):
                    await context.write(response)

        return {
            "ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(
                self._refusing(describe),
                reflection_pb2.ServerReflectionRequest.FromString,
                reflection_pb2.ServerReflectionResponse.SerializeToString,
            )
        }

    def _refusing(self, handler: Callable[[Any, Context], Awaitable[Any]]) -> Any:
        async def handle(requests: object, context: Context) -> Any:
            try:
                try:
                    await end_if_probe(context)
                    return await handler(requests, context)
                except KosyakError as refusal:
                    await _refuse(context, refusal)
                except TimeoutError:
                    await _refuse(context, TryAgain(_TOO_SLOW))
            except grpc.aio.AbortError:
                raise
            except grpc.aio.BaseError:
                # The caller went away, or was cut off, during a write.
                # To return would make gRPC log an error.
                raise asyncio.CancelledError from None

        return handle

    async def _request(self, context: Context) -> Any:
        turns = await self._take_turn(context) if len(self._room) >= _READ_AT_ONCE else None
        try:
            async with self._pending(self._request_seconds):
                request = await context.read()
        finally:
            if turns:
                turns.release()
        if request is grpc.aio.EOF:
            raise InvalidRequest("the call has no request message")
        return request

    async def _take_turn(self, context: Context) -> asyncio.Semaphore | None:
        """Waits for the connection's turn to read. None if that took too long, so it just reads."""
        turns = self._turns.setdefault(context.peer(), asyncio.Semaphore(_READ_AT_ONCE))
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_FOR_A_TURN):
                await turns.acquire()
            return turns
        return None

    def _caller(self, context: Context) -> Caller:
        if self.is_starting:
            raise TryAgain("the server is starting, and may be migrating its store")
        metadata: Any = context.invocation_metadata() or ()
        # The peer is such as ipv4:127.0.0.1:5000 or ipv6:%5B::1%5D:5000.
        return caller_of(metadata, lambda: unquote(context.peer().partition(":")[2]), self._proxies)


def _has_update(message: bytes) -> bool:
    notices = pb.StreamSeatsResponse.FromString(message).notices
    return any(notice.HasField("update") for notice in notices)


async def _refuse(context: Context, refusal: KosyakError) -> NoReturn:
    note_refusal(refusal)
    trailers = (
        (REASON_TRAILER, refusal.reason),
        ("grpc-status-details-bin", status_of(refusal).SerializeToString()),
    )
    await context.abort(grpc.StatusCode[refusal.code], str(refusal), trailers)
