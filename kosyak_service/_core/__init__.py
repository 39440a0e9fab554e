"""The service without a transport: requests in and replies out, both as protobuf bytes."""

from kosyak_service._core.service import METHODS, Caller, Service

__all__ = ["METHODS", "Caller", "Service"]
