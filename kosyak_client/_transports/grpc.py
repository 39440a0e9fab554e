"""Calls over gRPC, for both clients.

Neither uses `grpc.aio`, which survives no fork and misbehaves with several event loops. Web servers
and task queues have both.
"""

import asyncio
import os
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import grpc
from google.protobuf.message import Message

from kosyak.internal.address import is_on_this_machine, target_of
from kosyak.internal.errors import REASON_TRAILER, KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._transports.connection import (
    Attachment,
    Connection,
    Options,
    headers_for,
    method_of,
    wait_in,
)
from kosyak_client._transports.mailbox import LoopMailbox
from kosyak_client._transports.seat_stream import SeatStream

_CHANNEL_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Or all channels to an address would share one connection, and its backoff.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
    # Without the last two, keepalive does not notice a dead link.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.ping_timeout_ms", 10_000),
]
# What a broken or overloaded link gives.
_PASSING_CODES = "UNAVAILABLE DEADLINE_EXCEEDED CANCELLED INTERNAL UNKNOWN RESOURCE_EXHAUSTED"
# Proxies allow as few as 100 calls at once on a connection, and the short ones need room too.
_LONG_CALLS_A_CHANNEL = 50
_GEVENT_THREADS = 1000
# With an older grpcio, the child can hang or crash.
_FORKS_AFTER_STREAMS = tuple(map(int, grpc.__version__.split(".")[:2])) >= (1, 82)


class _Channel:
    def __init__(self, channel: Any) -> None:
        self.close = channel.close
        self.stub: Any = KosyakServiceStub(channel)
        self.long_calls: set[object] = set()


@dataclass
class _Opened:
    """What one process has open."""

    channels: list[_Channel]
    seats: SeatStream | None = None
    has_streamed: bool = False
    asyncio_channels: dict[asyncio.AbstractEventLoop, _Channel] = field(default_factory=dict)
    # Reentrant, since the garbage collector may close an abandoned stream at any point.
    lock: threading.RLock = field(default_factory=lambda: threading.RLock())


# A forked child must neither use nor free what its parent has open, since they share the sockets.
_inherited: list[_Opened] = []


class GrpcConnection(Connection):
    def __init__(self, address: str, options: Options) -> None:
        target, uses_tls = target_of(address, None if options.tls is None else bool(options.tls))
        if uses_tls and options.tls in (None, False):
            options = replace(options, tls=True)
        super().__init__(target, options)
        self._by_process: dict[int, _Opened] = {}

    @property
    def stub(self) -> Any:
        opened = self._opened()
        if self.mailbox is not LoopMailbox:
            return opened.channels[0].stub
        loop, channels = asyncio.get_event_loop(), opened.asyncio_channels
        if loop not in channels:
            for ended in [other for other in channels if other.is_closed()]:
                del channels[ended]
            channels[loop] = self._open(grpc.aio)
        return channels[loop].stub

    async def call_once(self, request: Message, token: str) -> Any:
        wait = wait_in(request)
        call = self._start(
            lambda stub: getattr(stub, method_of(request)).future(
                request, timeout=self.timeout + wait, metadata=headers_for(token)
            ),
            is_long=wait > 0,
        )
        done = self.mailbox()
        call.add_done_callback(lambda _: done.put(None))
        try:
            await done.get()
            return call.result()
        except grpc.RpcError as error:
            raise self._error_from(error) from None
        finally:
            call.cancel()

    async def stream_once(self, request: Message, token: str) -> AsyncGenerator[Any, None]:
        """Never ends but with an error. It reads a message only when the caller wants one."""
        call = self._start(
            lambda stub: getattr(stub, method_of(request))(request, metadata=headers_for(token)),
            is_long=True,
        )
        inbox, process = self.mailbox(), os.getpid()
        wanted: queue.SimpleQueue[object] = queue.SimpleQueue()

        def relay() -> None:
            while True:
                wanted.get()
                inbox.put(self._read(call))

        # However the call ends, one more read raises, and so ends the thread.
        call.add_done_callback(wanted.put)
        try:
            inbox.fill_from(relay)
            seconds = self.timeout
            while process == os.getpid():
                wanted.put(None)
                yield await self.next_in(inbox, seconds)
                seconds = self.silence
            raise self.cut_short()
        finally:
            if process == os.getpid():
                call.cancel()

    def attach(self, request: pb.Attach) -> Attachment:
        opened = self._opened()
        with opened.lock:
            self.require_open()
            opened.has_streamed = True
            if opened.seats is None or opened.seats.is_over:
                start = partial(opened.channels[0].stub.StreamSeats, metadata=headers_for(""))
                opened.seats = SeatStream(self, opened.lock, start, self._read)
            return opened.seats.attach(request, self.timeout)

    async def close(self) -> None:
        await super().close()
        opened = self._by_process.pop(os.getpid(), None)
        _inherited.extend(self._by_process.values())
        if not opened:
            return
        with opened.lock:
            channels = list(opened.channels)
        for channel in channels:
            channel.close()
        if opened.asyncio_channels and (
            own := opened.asyncio_channels.get(asyncio.get_running_loop())
        ):
            await own.close()

    def _start(self, start: Callable[[Any], Any], *, is_long: bool) -> Any:
        opened = self._opened()
        with opened.lock:
            self.require_open()
            if not is_long:
                return start(opened.channels[0].stub)
            opened.has_streamed = True
            channel = min(opened.channels, key=lambda each: len(each.long_calls))
            if len(channel.long_calls) >= _LONG_CALLS_A_CHANNEL:
                opened.channels.append(channel := self._open(grpc))
            channel.long_calls.add(call := start(channel.stub))
        call.add_done_callback(channel.long_calls.discard)
        return call

    def _opened(self) -> _Opened:
        """Made at the first call, since a web server forks and patches after its imports."""
        self.require_open()
        if os.getpid() not in self._by_process:
            if not _FORKS_AFTER_STREAMS and any(o.has_streamed for o in self._by_process.values()):
                raise KosyakError("a fork after a stream or a long poll needs grpcio 1.82 or later")
            _inherited.extend(self._by_process.values())
            _yield_to_gevent()
            self._by_process.setdefault(os.getpid(), _Opened([self._open(grpc)]))
        return self._by_process[os.getpid()]

    def _open(self, library: Any) -> _Channel:
        may_use_proxy = not is_on_this_machine(self.address)
        options = [*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", int(may_use_proxy))]
        if not self.tls:
            return _Channel(library.insecure_channel(self.address, options))
        credentials = grpc.ssl_channel_credentials(self.authority)
        return _Channel(library.secure_channel(self.address, credentials, options))

    def _read(self, call: Any) -> Any:
        """Blocks until a stream's next message."""
        try:
            return next(call)
        except StopIteration:
            raise self.cut_short() from None
        except grpc.RpcError as error:
            raise self._error_from(error) from None

    def _error_from(self, error: Any) -> KosyakError:
        if reason := dict(error.trailing_metadata() or ()).get(REASON_TRAILER):
            return self.refusal(reason, error.details())
        code = error.code().name
        return self.failure(f"{code}: {error.details()}", may_pass=code in _PASSING_CODES.split())


def _yield_to_gevent() -> None:
    """Where threads are gevent's, a wait in gRPC would otherwise stop all of them."""
    if (monkey := sys.modules.get("gevent.monkey")) and monkey.is_module_patched("threading"):
        import_module("grpc.experimental.gevent").init_gevent()
        # Each channel that waits takes a thread of this pool, which has only ten by default.
        pool = import_module("gevent").get_hub().threadpool
        pool.maxsize = max(pool.maxsize, _GEVENT_THREADS)
