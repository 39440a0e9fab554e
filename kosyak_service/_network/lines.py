"""Finds out how long a move waits in gRPC's lines, by sending a call of the server's own.

gRPC hands calls over in the order of their arrival, and does not tell when one arrived.
"""

import asyncio
import secrets
import sys
from collections.abc import Sequence
from typing import Any

import grpc

from kosyak_service._clock import Clock
from kosyak_service._logs import logger

PROBE = ("kosyak-probe", "1")
"""The header of such a call, which has no request."""

# A line that is long hands over far more than this between two beats.
_CALLS_BETWEEN_PROBES = 100
# Just long enough to count as a pause, which other replicas must hear of while it lasts.
_PATIENCE_SECONDS = 1.1


class Lines:
    def __init__(self, server: grpc.aio.Server, paths: Sequence[str], clock: Clock) -> None:
        """`paths` has a method of each line that a player depends on."""
        self._paths, self._clock = paths, clock
        self.calls_since_probe = 0
        self._probes: set[asyncio.Future[Any]] = set()
        self._short_at, self._are_long = clock.ticks(), False
        # The public port may ask for TLS, or have no room for another connection.
        if sys.platform == "linux":
            server.add_insecure_port(address := f"unix-abstract:kosyak-{secrets.token_hex(8)}")
        else:
            address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        self._channel = grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)])

    async def wait(self) -> int:
        """Waits as a move would, but not for long. Returns the ticks since which moves wait."""
        began = self._clock.ticks()
        if self.calls_since_probe >= _CALLS_BETWEEN_PROBES:
            self.calls_since_probe = 0
            probe = asyncio.gather(*map(self._send, self._paths), return_exceptions=True)
            self._probes.add(probe)
            probe.add_done_callback(self._probes.remove)
        if self._probes and (await asyncio.wait(self._probes, timeout=_PATIENCE_SECONDS))[1]:
            if not self._are_long:
                logger.warning("moves wait behind other calls", limit="--max-calls-per-connection")
            self._are_long = True
        else:
            self._short_at, self._are_long = began, False
        return self._short_at

    async def close(self) -> None:
        await self._channel.close(None)

    async def _send(self, path: str) -> None:
        await self._channel.stream_unary(path)(iter(()), metadata=[PROBE])
