"""The contract through the HTTP transport, with connectrpc's own client."""

import asyncio
from contextlib import aclosing, contextmanager

from connectrpc.client import ConnectClient, ResponseMetadata
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.protocol import ProtocolType
from google.rpc import error_details_pb2
from pyqwest import Client, HTTPTransport

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import Api, Refused, method_of

HTTP_PROTOCOLS = {
    "connect": (ProtocolType.CONNECT, google_protobuf_json_codec()),
    "connect-binary": (ProtocolType.CONNECT, google_protobuf_binary_codec()),
    "grpc-web": (ProtocolType.GRPC_WEB, google_protobuf_binary_codec()),
}


class ConnectApi(Api):
    def __init__(self, address, transport="connect", authority=None):
        protocol, codec = HTTP_PROTOCOLS[transport]
        self._transport = HTTPTransport(tls_ca_cert=authority)
        self._client = ConnectClient(
            f"{'https' if authority else 'http'}://{address}",
            protocol=protocol,
            codec=codec,
            http_client=Client(self._transport),
        )

    async def close(self):
        await self._transport.aclose()

    async def call(self, request, token="", **headers):
        with ResponseMetadata() as metadata, _as_refused(metadata):
            arguments = _arguments(request, StreamType.UNARY, token, headers)
            return await self._client.execute_unary(**arguments, timeout_ms=60_000)

    async def stream(self, request, token="", **headers):
        arguments = _arguments(request, StreamType.SERVER_STREAM, token, headers)
        async with aclosing(self._client.execute_server_stream(**arguments)) as messages:
            while True:
                # Anew for each message: it sets a context variable, and tasks take turns here.
                with ResponseMetadata() as metadata, _as_refused(metadata):
                    message = await anext(messages, None)
                if message is None:
                    return
                yield message


def _arguments(request, stream_type, token, headers):
    method = MethodInfo(
        name=method_of(request),
        service_name="kosyak.v1.KosyakService",
        input=type(request),
        output=getattr(pb, f"{method_of(request)}Response"),
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=stream_type,
    )
    headers = {"authorization": f"Bearer {token}", **headers} if token else headers
    return {"request": request, "method": method, "headers": headers}


@contextmanager
def _as_refused(metadata):
    try:
        yield
    except ConnectError as error:
        if asyncio.current_task().cancelling():  # connectrpc makes an error of a task's cancelling
            raise asyncio.CancelledError from None
        info = None
        for detail in error.details:
            assert detail.type_name == "google.rpc.ErrorInfo"
            info = error_details_pb2.ErrorInfo.FromString(detail.message_bytes)
        reason = metadata.trailers.get("kosyak-reason")
        raise Refused(error.code.name, error.message, reason, info) from None
