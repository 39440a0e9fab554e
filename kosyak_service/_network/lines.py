"""Finds out how long a move waits in gRPC's lines, by sending a call of the server's own.

gRPC hands calls over in the order of their arrival, and does not tell when one arrived.
"""

import asyncio
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import grpc

from kosyak_service._clock import SECOND, Clock
from kosyak_service._logs import logger

# A line that is long hands over far more than this between two beats.
_CALLS_BETWEEN_PROBES = 100
# Just long enough to count as a pause, which other replicas must hear of while it lasts.
_PATIENCE_SECONDS = 1.1
_BETWEEN_WARNINGS = 60 * SECOND
_GOT_THROUGH = grpc.StatusCode.UNIMPLEMENTED


class Lines(grpc.GenericRpcHandler):
    def __init__(self, server: grpc.aio.Server, paths: Sequence[str], clock: Clock) -> None:
        """`paths` has a method of each line that a player depends on."""
        self._paths, self._clock = paths, clock
        self._calls_since_probe = 0
        self._probes: set[asyncio.Future[Any]] = set()
        self._was_turned_away = False
        self._short_at = self._quiet_until = clock.ticks()
        self._channel = _private_channel(server)

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> None:
        """gRPC asks this last, so it sees the calls of unknown methods. They fill a line too."""
        self._calls_since_probe += 1

    async def note_arrival(self, context: "grpc.aio.ServicerContext[Any, Any]") -> None:
        """Ends a call on the private socket, which any process on this machine can reach."""
        self._calls_since_probe += 1
        if context.peer().startswith("unix"):
            await context.abort(_GOT_THROUGH, "this socket serves nothing")

    async def wait(self) -> int:
        """Waits as a move would, but not for long. Returns the ticks since which moves wait."""
        began = self._clock.ticks()
        if self._channel and self._calls_since_probe >= _CALLS_BETWEEN_PROBES:
            self._calls_since_probe = 0
            for path in self._paths:
                self._probes.add(probe := asyncio.create_task(self._send(self._channel, path)))
                probe.add_done_callback(self._probes.remove)
        if self._probes:
            await asyncio.wait(self._probes, timeout=_PATIENCE_SECONDS)
        if not self._probes and not self._was_turned_away:
            self._short_at = began
        elif began >= self._quiet_until:
            self._quiet_until = began + _BETWEEN_WARNINGS
            logger.warning("moves wait behind other calls", limit="--max-calls-per-connection")
        self._was_turned_away = False
        return self._short_at

    async def close(self) -> None:
        if channel := self._channel:
            self._channel = None
            await channel.close(None)

    async def _send(self, channel: grpc.aio.Channel, path: str) -> None:
        try:
            await channel.stream_unary(path)(iter(()))
        except grpc.aio.AioRpcError as error:
            # So ends a call that finds its line full, and so would a move.
            self._was_turned_away |= error.code() == grpc.StatusCode.CANCELLED


def _private_channel(server: grpc.aio.Server) -> grpc.aio.Channel | None:
    """The public port may ask for TLS, or have no room for another connection."""
    if sys.platform == "linux":
        with suppress(RuntimeError):
            server.add_insecure_port(address := f"unix-abstract:kosyak-{secrets.token_hex(8)}")
            return grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        logger.warning("Unix sockets are forbidden, so a flood of calls will not pause the clocks")
    return None
