"""How Connect and gRPC-Web frame a message, and how they say that a call was refused."""

import json
from base64 import b64encode
from enum import Enum, auto
from urllib.parse import quote

from kosyak.internal.errors import REASON_TRAILER, InvalidRequest, KosyakError
from kosyak.internal.status import status_of


class Protocol(Enum):
    CONNECT_UNARY = auto()
    CONNECT_STREAM = auto()
    GRPC_WEB = auto()


BY_CONTENT_TYPE = {
    "application/json": Protocol.CONNECT_UNARY,
    "application/proto": Protocol.CONNECT_UNARY,
    "application/connect+json": Protocol.CONNECT_STREAM,
    "application/connect+proto": Protocol.CONNECT_STREAM,
    "application/grpc-web": Protocol.GRPC_WEB,
    "application/grpc-web+json": Protocol.GRPC_WEB,
    "application/grpc-web+proto": Protocol.GRPC_WEB,
}
HTTP_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "OUT_OF_RANGE": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
}
HEAD_BYTES = 5
"""A frame begins with a byte of flags, and its message's length in four bytes."""

_COMPRESSED, _END_OF_STREAM, _TRAILERS = 0x01, 0x02, 0x80


def framed(message: bytes, flags: int = 0) -> bytes:
    return bytes([flags]) + len(message).to_bytes(4) + message


def unframed(body: bytes) -> tuple[bytes, bool]:
    """The message, and whether it is compressed."""
    is_compressed = body[:1] == bytes([_COMPRESSED])
    if framed(message := body[HEAD_BYTES:], _COMPRESSED * is_compressed) != body:
        raise InvalidRequest("the body must be one frame that holds one message")
    return message, is_compressed


def connect_error(refusal: KosyakError) -> dict[str, object]:
    details = [
        {"type": detail.TypeName(), "value": _base64(detail.value)}
        for detail in status_of(refusal).details
    ]
    return {"code": refusal.code.lower(), "message": str(refusal), "details": details}


def last_frame(protocol: Protocol, refusal: KosyakError | None) -> bytes:
    if protocol is Protocol.GRPC_WEB:
        return framed(_grpc_trailers(refusal).encode(), _TRAILERS)
    ending = {}
    if refusal:
        ending = {"error": connect_error(refusal), "metadata": {REASON_TRAILER: [refusal.reason]}}
    return framed(json.dumps(ending).encode(), _END_OF_STREAM)


def unimplemented(protocol: Protocol, message: str) -> bytes:
    """A last frame. The contract has no reason for this code."""
    if protocol is Protocol.GRPC_WEB:
        return framed(f"grpc-status: 12\r\ngrpc-message: {quote(message)}\r\n".encode(), _TRAILERS)
    error = {"code": "unimplemented", "message": message}
    return framed(json.dumps({"error": error}).encode(), _END_OF_STREAM)


def _grpc_trailers(refusal: KosyakError | None) -> str:
    if not refusal:
        return "grpc-status: 0\r\n"
    status = status_of(refusal)
    return (
        f"grpc-status: {status.code}\r\n"
        f"grpc-message: {quote(status.message)}\r\n"
        f"grpc-status-details-bin: {_base64(status.SerializeToString())}\r\n"
        f"{REASON_TRAILER}: {refusal.reason}\r\n"
    )


def _base64(value: bytes) -> str:
    return b64encode(value).decode().rstrip("=")
