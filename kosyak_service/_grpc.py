"""The gRPC door."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from kosyak.internal.errors import REASON_TRAILER, KosyakError
from kosyak.internal.status import status_of
from kosyak_service._service import METHODS, Caller, Service
from kosyak_service._settings import Address, Settings, StartupError

_SERVICE = "kosyak.v1.KosyakService"
_LIVENESS = "liveness"
"""A health service name that stays SERVING while the store is down, when a restart is no help."""

Context = grpc.aio.ServicerContext[Any, bytes]


class GrpcDoor:
    def __init__(self, service: Service, settings: Settings) -> None:
        self._settings = settings
        self._server = grpc.aio.server(
            options=[
                # Or a second server could bind the same port, and take some of the calls.
                ("grpc.so_reuseport", 0),
                # Above the setting, so that the core can refuse with a reason.
                ("grpc.max_receive_message_length", settings.max_message_bytes + 2**23),
                ("grpc.http2.min_ping_interval_without_data_ms", 5000),
                ("grpc.keepalive_permit_without_calls", 1),
                # Frees the streams of a client that vanished.
                ("grpc.keepalive_time_ms", 30_000),
                ("grpc.keepalive_timeout_ms", 20_000),
                ("grpc.http2.max_pings_without_data", 0),
                ("grpc.http2.ping_timeout_ms", 20_000),
                # Calls wait here for the event loop. By default, a burst past 1,000 is cancelled.
                ("grpc.server.max_pending_requests", settings.max_streams + 10_000),
                ("grpc.server.max_pending_requests_hard_limit", settings.max_streams + 20_000),
                ("grpc.enable_channelz", 0),
            ]
        )
        handlers = {name: _handler(service, method) for name, method in METHODS.items()}
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(_SERVICE, handlers)]
        )
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)

    async def start(self) -> Address:
        listen, certificate, key = (
            self._settings.listen,
            self._settings.tls_cert,
            self._settings.tls_key,
        )
        try:
            if certificate and key:
                pair = (key.read_bytes(), certificate.read_bytes())
                port = self._server.add_secure_port(
                    str(listen), grpc.ssl_server_credentials([pair])
                )
            else:
                port = self._server.add_insecure_port(str(listen))
        except RuntimeError:
            raise StartupError(f"cannot listen on {listen} (--listen)") from None
        await self._health.set(_LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        await self.set_health(True)
        await self._server.start()
        return listen._replace(port=port)

    async def set_health(self, healthy: bool) -> None:
        response = health_pb2.HealthCheckResponse
        for name in ("", _SERVICE):
            await self._health.set(name, response.SERVING if healthy else response.NOT_SERVING)

    async def stop(self, grace: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace)


def _handler(service: Service, method: MethodDescriptor) -> "grpc.RpcMethodHandler[Any, Any]":
    name = method.name

    async def unary(request: bytes, context: Context) -> bytes:
        try:
            return await service.call(name, request, _caller(context))
        except KosyakError as refusal:
            await _refuse(context, refusal)

    async def streaming(request: bytes | AsyncIterator[bytes], context: Context) -> None:
        try:
            async with aclosing(service.stream(name, request, _caller(context))) as messages:
                async for message in messages:
                    await context.write(message)
        except KosyakError as refusal:
            await _refuse(context, refusal)
        except grpc.aio.BaseError:
            # The caller went away during a write. To return would make gRPC log an error.
            raise asyncio.CancelledError from None

    if method.client_streaming:
        return grpc.stream_stream_rpc_method_handler(streaming)
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(streaming)
    return grpc.unary_unary_rpc_method_handler(unary)


def _caller(context: Context) -> Caller:
    headers: dict[str, Any] = dict(context.invocation_metadata() or ())
    return Caller(headers.get("authorization", ""), headers.get("traceparent", ""))


async def _refuse(context: Context, refusal: KosyakError) -> NoReturn:
    trailers = (
        (REASON_TRAILER, refusal.reason),
        ("grpc-status-details-bin", status_of(refusal).SerializeToString()),
    )
    await context.abort(grpc.StatusCode[refusal.code], str(refusal), trailers)
