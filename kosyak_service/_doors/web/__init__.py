"""The web door: Connect, gRPC-Web and the browser table."""

from kosyak_service._doors.web.door import WebDoor

__all__ = ["WebDoor"]
