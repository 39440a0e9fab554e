"""The connection of the asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

import grpc
from google.protobuf.message import Message

from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._connection import CHANNEL_OPTIONS, Connection, Line, metadata_for
from kosyak_client._seat_stream import SeatStream


class AsyncConnection(Connection):
    _channel: grpc.aio.Channel | None = None
    _seats: SeatStream | None = None

    @cached_property
    def stub(self) -> Any:
        # On first use, because a channel belongs to the event loop that is running.
        self._channel = (
            grpc.aio.secure_channel(self.address, self.credentials, CHANNEL_OPTIONS)
            if self.credentials
            else grpc.aio.insecure_channel(self.address, CHANNEL_OPTIONS)
        )
        return KosyakServiceStub(self._channel)

    async def call_once(self, request: Message, token: str) -> Any:
        try:
            rpc = self.rpc_for(request)
            return await rpc(
                request, timeout=self.deadline_for(request), metadata=metadata_for(token)
            )
        except grpc.RpcError as error:
            raise self.error_from(error) from None

    async def stream_once(self, request: Message, token: str) -> AsyncGenerator[Any, None]:
        call = self.rpc_for(request)(request, metadata=metadata_for(token))
        try:
            while (message := await self.read(call)) is not None:
                yield message
        finally:
            # An abandoned grpc.aio call would stay open.
            call.cancel()

    async def read(self, call: Any) -> Any:
        """The stream's next message, or None at its end."""
        try:
            async with asyncio.timeout(self.silence):
                message = await call.read()
        except TimeoutError:
            raise self.fell_silent() from None
        except grpc.RpcError as error:
            raise self.error_from(error) from None
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            # Not this task but the call was cancelled, as when the client is closed.
            raise self.cut_short() from None
        return message if isinstance(message, Message) else None

    @asynccontextmanager
    async def line(self, game_id: str, token: str, after: int) -> AsyncIterator[Line]:
        self.require_open()
        if self._seats is None or self._seats.is_over:
            self._seats = SeatStream(self, self.read)
        line = self._seats.attach(game_id, token, after)
        try:
            yield line
        finally:
            line.detach()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        self.is_closed = True
        if self._channel:
            await self._channel.close(None)
