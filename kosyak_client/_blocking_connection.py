"""The connection of the blocking client. Its coroutines block, and never suspend."""

import os
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.message import Message

from kosyak.engine import Move
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._connection import Connection, Line, metadata_for

# A forked child must neither use nor free what its parent has open, since they share the sockets.
_inherited: list[object] = []


class BlockingConnection(Connection):
    def __init__(self, address: str, **options: Any) -> None:
        super().__init__(address, **options)
        self._open()

    def _open(self) -> None:
        self._channel = self.open_channel(grpc)
        self._stub, self._process = KosyakServiceStub(self._channel), os.getpid()

    @property
    def stub(self) -> KosyakServiceStub:
        if self._process != os.getpid():
            _inherited.append(self._channel)
            self._open()
        return self._stub

    async def call_once(self, request: Message, token: str) -> Any:
        try:
            rpc = self.rpc_for(request)
            return rpc(request, timeout=self.deadline_for(request), metadata=metadata_for(token))
        except grpc.RpcError as error:
            raise self.error_from(error) from None

    async def stream_once(self, request: Message, token: str) -> AsyncGenerator[Any, None]:
        call = self.rpc_for(request)(request, metadata=metadata_for(token))
        watchdog = _Watchdog(self.silence, call.cancel)
        process = os.getpid()
        try:
            for message in call:
                watchdog.waiting_since = None
                yield message
                if process != os.getpid():
                    raise self.cut_short()
                watchdog.waiting_since = time.monotonic()
        except grpc.RpcError as error:
            raise (self.fell_silent() if watchdog.has_fired else self.error_from(error)) from None
        finally:
            if process == os.getpid():
                watchdog.stop()
                call.cancel()
            else:
                _inherited.append(call)

    @asynccontextmanager
    async def line(self, game_id: str, token: str, after: int) -> AsyncIterator[Line]:
        request = pb.StreamEventsRequest(game_id=game_id, after_sequence=after)
        async with aclosing(self.stream_once(request, token)) as updates:
            yield _PlainLine(self, game_id, token, updates)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self.is_closed = True
        if self._process == os.getpid():
            self._channel.close()
        else:
            _inherited.append(self._channel)


@dataclass
class _PlainLine:
    connection: Connection
    game_id: str
    token: str
    updates: AsyncIterator[pb.StreamEventsResponse]

    async def receive(self) -> pb.StreamEventsResponse:
        async for update in self.updates:
            if update.HasField("game"):
                return update
        raise self.connection.cut_short()

    async def move(self, turn: int, move: Move) -> None:
        request = codec.move_request(self.game_id, turn, move)
        await self.connection.call_once(request, self.token)


class _Watchdog:
    """Cancels a read that has waited too long, since a blocking read takes no timeout."""

    def __init__(self, limit: float, cancel: Callable[[], object]) -> None:
        self.waiting_since: float | None = time.monotonic()
        self.has_fired = False
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, args=(limit, cancel), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self, limit: float, cancel: Callable[[], object]) -> None:
        while not self._stopped.wait(limit / 10):
            since = self.waiting_since
            if since is not None and time.monotonic() - since > limit:
                self.has_fired = True
                cancel()
                return
