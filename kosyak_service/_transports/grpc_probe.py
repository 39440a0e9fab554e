"""Finds out whether moves wait in gRPC's queues, by sending calls of the server's own.

gRPC does not tell when a call arrived, and the event loop looks the same whether its queues are
short or long. So only a call that goes the same way can tell.
"""

import asyncio
import secrets
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import grpc

from kosyak_service._base.clock import HELD_UP, SECOND
from kosyak_service._observe.logs import logger

# Calls cannot pile up while the event loop works for less than this share of the time.
_BUSY = 0.05
# A call that finds its queue full is cancelled.
_NOT_TAKEN = grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED


class Probe:
    def __init__(self) -> None:
        self._channel: grpc.aio.Channel | None = None
        self._paths: Sequence[str] = ()
        self._time, self._work = time.monotonic(), time.thread_time()

    def attach(self, server: grpc.aio.Server, paths: Sequence[str]) -> None:
        """`paths` has one method from each queue that a player depends on."""
        self._paths = paths
        # A socket of its own, since the public port may ask for TLS, or be full.
        if sys.platform == "linux":
            with suppress(RuntimeError):
                server.add_insecure_port(address := f"unix-abstract:kosyak-{secrets.token_hex(8)}")
                self._channel = grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
                return
            logger.warning("Unix sockets are forbidden, so a flood of calls may cost turns")

    async def are_calls_held_up(self) -> bool:
        since, work = self._time, self._work
        self._time, self._work = time.monotonic(), time.thread_time()
        if not self._channel or self._work - work < _BUSY * (self._time - since):
            return False
        methods: list[Any] = [self._channel.stream_unary(path) for path in self._paths]
        calls = [method(iter(()), timeout=HELD_UP / SECOND) for method in methods]
        codes = await asyncio.gather(*(call.code() for call in calls))
        # Closing the probe cancels its calls too.
        return self._channel is not None and any(code in _NOT_TAKEN for code in codes)

    async def close(self) -> None:
        if channel := self._channel:
            self._channel = None
            await channel.close(None)


async def end_if_probe(context: "grpc.aio.ServicerContext[Any, Any]") -> None:
    """Any process on this machine can reach the probe's socket, so it must serve nothing."""
    if context.peer().startswith("unix"):
        await context.abort(grpc.StatusCode.UNIMPLEMENTED, "this socket serves nothing")
