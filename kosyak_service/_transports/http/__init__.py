"""The HTTP transport: Connect, gRPC-Web and the browser table."""

from kosyak_service._transports.http.server import HttpTransport

__all__ = ["HttpTransport"]
