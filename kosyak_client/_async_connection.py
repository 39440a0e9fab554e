"""The connection of the asyncio client."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import grpc
from google.protobuf.message import Message

from kosyak.internal.errors import KosyakError
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._connection import Connection, Line, metadata_for
from kosyak_client._seat_stream import SeatStream


@dataclass
class _Channel:
    channel: grpc.aio.Channel
    stub: Any
    seats: SeatStream | None = None


# gRPC's asyncio part has a thread and a pipe for the whole process, which no fork survives.
_first_used_in: int | None = None


class AsyncConnection(Connection):
    @cached_property
    def _channels(self) -> dict[asyncio.AbstractEventLoop, _Channel]:
        """A channel belongs to one event loop."""
        return {}

    @property
    def stub(self) -> Any:
        return self._channel().stub

    def _channel(self) -> _Channel:
        global _first_used_in
        _first_used_in = _first_used_in or os.getpid()
        if _first_used_in != os.getpid():
            raise KosyakError(
                "the asyncio client cannot work in a process that was forked after it was used: "
                'use the blocking Client there, or multiprocessing\'s "spawn" method'
            )
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # `stub` may be asked for before the loop runs.
            loop = asyncio.get_event_loop()
        if loop not in self._channels:
            for ended in [other for other in self._channels if other.is_closed()]:
                del self._channels[ended]
            channel = self.open_channel(grpc.aio)
            self._channels[loop] = _Channel(channel, KosyakServiceStub(channel))
        return self._channels[loop]

    def cannot_connect(self) -> bool:
        # grpc.aio leaks some memory with each call that finds no connection.
        state = None if self.is_closed else self._channel().channel.get_state(try_to_connect=True)
        return state is grpc.ChannelConnectivity.TRANSIENT_FAILURE

    async def call_once(self, request: Message, token: str) -> Any:
        try:
            rpc = self.rpc_for(request)
            return await rpc(
                request, timeout=self.deadline_for(request), metadata=metadata_for(token)
            )
        except grpc.RpcError as error:
            raise self.error_from(error) from None
        except asyncio.CancelledError:
            raise self._unless_this_task_is_cancelled() from None

    async def stream_once(self, request: Message, token: str) -> AsyncGenerator[Any, None]:
        call = self.rpc_for(request)(request, metadata=metadata_for(token))
        try:
            while (message := await self.read(call)) is not None:
                yield message
                self._channel()  # It refuses a process that was forked meanwhile.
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
            raise self._unless_this_task_is_cancelled() from None
        return message if isinstance(message, Message) else None

    def _unless_this_task_is_cancelled(self) -> BaseException:
        task = asyncio.current_task()
        # Otherwise it is the call that was cancelled, as when the client is closed.
        return asyncio.CancelledError() if task and task.cancelling() else self.cut_short()

    @asynccontextmanager
    async def line(self, game_id: str, token: str, after: int) -> AsyncIterator[Line]:
        self.require_open()
        channel = self._channel()
        if channel.seats is None or channel.seats.is_over:
            channel.seats = SeatStream(self, self.read)
        line = channel.seats.attach(game_id, token, after)
        try:
            yield line
        finally:
            line.detach()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        self.is_closed = True
        for loop, each in list(self._channels.items()) if _first_used_in == os.getpid() else ():
            if loop is asyncio.get_running_loop():
                await each.channel.close(None)
            elif loop.is_running():
                asyncio.run_coroutine_threadsafe(each.channel.close(None), loop)
        self._channels.clear()
