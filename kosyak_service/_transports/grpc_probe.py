"""Waits in gRPC's queues as a move does, by sending calls of the server's own.

gRPC hands calls over in the order of their arrival, and does not tell when one arrived.
"""

import asyncio
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import grpc

from kosyak_service._observe.logs import logger


class Probe:
    def __init__(self, server: grpc.aio.Server, paths: Sequence[str]) -> None:
        """`paths` has a method of each queue that a player depends on."""
        self._paths, self._channel = paths, _private_channel(server)

    async def wait(self) -> None:
        """Returns once every move that had arrived has been handed over."""
        await asyncio.gather(*map(self._send, self._paths))

    async def close(self) -> None:
        if channel := self._channel:
            self._channel = None
            await channel.close(None)

    async def _send(self, path: str) -> None:
        while self._channel:
            try:
                await self._channel.stream_unary(path)(iter(()))
            except grpc.aio.AioRpcError as error:
                # So ends a call that finds its queue full, and so would a move.
                if error.code() != grpc.StatusCode.CANCELLED:
                    return
                await asyncio.sleep(0.1)


async def end_if_probe(context: "grpc.aio.ServicerContext[Any, Any]") -> None:
    """Any process on this machine can reach the private socket."""
    if context.peer().startswith("unix"):
        await context.abort(grpc.StatusCode.UNIMPLEMENTED, "this socket serves nothing")


def _private_channel(server: grpc.aio.Server) -> grpc.aio.Channel | None:
    """The public port may ask for TLS, or have no room for another connection."""
    if sys.platform == "linux":
        with suppress(RuntimeError):
            server.add_insecure_port(address := f"unix-abstract:kosyak-{secrets.token_hex(8)}")
            return grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        logger.warning("Unix sockets are forbidden, so a flood of calls will not pause the clocks")
    return None
