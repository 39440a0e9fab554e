"""Lets the SDK, which speaks gRPC, reach a server's web front, which speaks gRPC-Web.

A link from the browser names only the web front, and a friend's server may expose nothing else.
"""

import logging
import socket
import ssl
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import grpc

from kosyak.internal.errors import REASON_TRAILER
from kosyak.internal.terminal import Failure
from kosyak.internal.text_files import read_text
from kosyak.v1 import kosyak_pb2 as pb

_SERVICE = pb.DESCRIPTOR.services_by_name["KosyakService"]
_FRAME = struct.Struct(">BI")
_TRAILERS = 0x80
_LARGEST_FRAME = 2**24
_CONNECT_SECONDS = 10
_CODES = {str(code.value[0]): code for code in grpc.StatusCode}


@contextmanager
def relay_to(page: str, tls_ca: Path | None) -> Iterator[str]:
    """Gives a gRPC address on this machine. It holds no token, so it gives nobody a right."""
    front = _WebFront(page, tls_ca)
    try:
        front.connect().close()
    except (OSError, HTTPException) as error:
        raise Failure(f"cannot reach {page}: {error}") from None
    # On the wire, a single reply is a stream of one.
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        name: grpc.unary_stream_rpc_method_handler(partial(front.call, name))
        for name in _SERVICE.methods_by_name
    }
    server = grpc.server(
        ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"

    def name_the_real_server(record: logging.LogRecord) -> bool:
        record.msg, record.args = record.getMessage().replace(address, page), ()
        return True

    logging.getLogger("kosyak_client").addFilter(name_the_real_server)
    server.start()
    try:
        yield address
    except Failure as error:
        raise Failure(error.message.replace(address, page)) from None
    finally:
        server.stop(0).wait()
        logging.getLogger("kosyak_client").removeFilter(name_the_real_server)


class _WebFront:
    def __init__(self, page: str, tls_ca: Path | None) -> None:
        self._url, self._tls = urlsplit(page), None
        if self._url.scheme == "https":
            self._tls = ssl.create_default_context(cadata=read_text(tls_ca) if tls_ca else None)

    def connect(self) -> HTTPConnection:
        kind = partial(HTTPSConnection, context=self._tls) if self._tls else HTTPConnection
        connection = kind(self._url.netloc, timeout=_CONNECT_SECONDS)
        connection.connect()
        # From here on, the SDK has the deadlines.
        connection.sock.settimeout(None)
        return connection

    def call(self, method: str, request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        headers = {"content-type": "application/grpc-web+proto"}
        headers |= {k: str(v) for k, v in context.invocation_metadata() if k == "authorization"}
        path = f"{quote(self._url.path, '/%').rpartition('/')[0]}/{_SERVICE.full_name}/{method}"
        try:
            with closing(self.connect()) as connection:
                if not context.add_callback(partial(_hang_up, connection.sock)):
                    return
                connection.request("POST", path, _FRAME.pack(0, len(request)) + request, headers)
                with connection.getresponse() as response:
                    trailers = {name.lower(): value for name, value in response.getheaders()}
                    if "grpc-web" not in trailers.get("content-type", ""):
                        # A proxy answers so while the server behind it restarts.
                        code = "UNAVAILABLE" if response.status in (502, 503, 504) else "NOT_FOUND"
                        said = f"HTTP {response.status}, which is not a Kosyak server's reply"
                        context.abort(grpc.StatusCode[code], said)
                    yield from _messages(response, trailers)
        except (OSError, HTTPException, struct.error) as error:
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        if reason := trailers.get(REASON_TRAILER):
            context.set_trailing_metadata(((REASON_TRAILER, reason),))
        context.set_code(_CODES.get(trailers.get("grpc-status", ""), grpc.StatusCode.UNAVAILABLE))
        context.set_details(unquote(trailers.get("grpc-message", "")))


def _messages(response: HTTPResponse, trailers: dict[str, str]) -> Iterator[bytes]:
    """Adds to `trailers` those that follow the messages."""
    while head := response.read(_FRAME.size):
        flags, size = _FRAME.unpack(head)
        if size > _LARGEST_FRAME or len(body := response.read(size)) < size:
            raise HTTPException("the reply was cut off")
        if not flags & _TRAILERS:
            yield body
            continue
        for line in body.decode(errors="replace").splitlines():
            name, _, value = line.partition(":")
            trailers[name.lower()] = value.strip()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
