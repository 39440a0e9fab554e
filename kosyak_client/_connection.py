"""Calls with deadlines and retries, over either kind of channel.

All logic in the SDK is written once, as coroutines on a `Connection`. The blocking connection
never suspends, so the blocking client runs the same coroutines with no event loop.
"""

import logging
import os
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from kosyak.engine import Move
from kosyak.internal.errors import (
    REASON_TRAILER,
    BadToken,
    KosyakError,
    LimitReached,
    TryAgain,
    error_for,
)
from kosyak.internal.text_files import read_pem
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._address import hint_for, is_on_this_machine, target_of
from kosyak_client._tracing import current_traceparent

Reply = TypeVar("Reply", bound=Message)
Tls = bool | str | os.PathLike[str]
"""False for no TLS, True to trust the public authorities, or a private one's certificate file."""

_CHANNEL_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Or a new client would inherit the backoff of an older one to the same address.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
    # Without the last two, keepalive does not notice a dead link.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.ping_timeout_ms", 10_000),
]

# What a broken or overloaded link gives. The server's own refusals always carry a reason.
_LINK_FAILURES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL", "UNKNOWN")
_WRONG_TLS = re.compile("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|not in peer certificate")

_logger = logging.getLogger("kosyak_client")


class Line(Protocol):
    """One seat's updates and moves, until something fails."""

    async def receive(self) -> pb.StreamEventsResponse:
        """The next update that is not a heartbeat."""

    async def move(self, turn: int, move: Move) -> None: ...


class Connection(ABC):
    silence = 25.0
    """Two and a half heartbeats: after that, a stream counts as dead."""

    def __init__(self, address: str, *, tls: Tls, timeout: float, retry_for: float) -> None:
        self.address, asks_for_tls = target_of(address)
        self.tls = bool(tls) or asks_for_tls
        self.timeout, self.retry_for = timeout, retry_for
        self.has_answered = self.is_down = self.is_closed = False
        authority = read_pem(tls) if tls and not isinstance(tls, bool) else None
        self._credentials = grpc.ssl_channel_credentials(authority) if self.tls else None
        self._options = list(_CHANNEL_OPTIONS)
        if is_on_this_machine(self.address):
            self._options.append(("grpc.enable_http_proxy", 0))

    def open_channel(self, library: Any) -> Any:
        """`library` is `grpc` or `grpc.aio`."""
        if self._credentials:
            return library.secure_channel(self.address, self._credentials, self._options)
        return library.insecure_channel(self.address, self._options)

    def cannot_connect(self) -> bool:
        """True if it is known that an attempt would fail now."""
        return False

    @property
    @abstractmethod
    def stub(self) -> Any: ...

    @abstractmethod
    async def call_once(self, request: Message, token: str) -> Any: ...

    @abstractmethod
    def stream_once(self, request: Message, token: str) -> AsyncGenerator[Any, None]:
        """Raises `TryAgain` when heartbeats stop. Closing it cancels the call."""

    @abstractmethod
    def line(self, game_id: str, token: str, after: int) -> AbstractAsyncContextManager[Line]: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def call(self, reply_type: type[Reply], request: Message, token: str) -> Reply:
        """Every call of the contract is safe to send again."""
        patience = Patience(self)
        while True:
            try:
                reply: Reply = await self.call_once(request, token)
            except TryAgain as error:
                await patience.wait(error)
            else:
                patience.renew()
                return reply

    async def stream(
        self, reply_type: type[Reply], resume: Callable[[], Message], token: str
    ) -> AsyncGenerator[Reply, None]:
        """Never ends by itself. `resume` gives the request, with the caller's cursor as it is."""
        patience = Patience(self)
        while True:
            request = resume()
            try:
                async with aclosing(self.stream_once(request, token)) as once:
                    async for message in once:
                        patience.renew()
                        yield message
                raise self.cut_short()
            except TryAgain as error:
                await patience.wait(error)

    def rpc_for(self, request: Message) -> Any:
        self.require_open()
        return getattr(self.stub, type(request).__name__.removesuffix("Request"))

    def deadline_for(self, request: Message) -> float:
        if isinstance(request, pb.PollWaitingGamesRequest):
            return self.timeout + min(max(request.wait.ToTimedelta().total_seconds(), 0), 60)
        return self.timeout

    def error_from(self, error: Any) -> KosyakError:
        """`error` is either kind of channel's `grpc.RpcError`."""
        for key, reason in error.trailing_metadata() or ():
            if key == REASON_TRAILER:
                self.has_answered = True
                return error_for(reason, error.details())
        code = error.code().name
        if code in _LINK_FAILURES:
            cause = error.details() or code
            hint = "" if self.has_answered else hint_for(cause, tls=self.tls)
            return TryAgain(f"no answer from a Kosyak server at {self.address}: {cause}{hint}")
        kind = LimitReached if code == LimitReached.code else KosyakError
        return kind(f"{self.address} answered {code}: {error.details()}")

    def fell_silent(self) -> TryAgain:
        return TryAgain(f"the server at {self.address} has stopped answering")

    def cut_short(self) -> TryAgain:
        return TryAgain(f"the server at {self.address} closed the stream early")

    def require_open(self) -> None:
        if self.is_closed:
            raise KosyakError("this client is closed: use it inside its `with` block")


class Patience:
    """The backoff for one run of failures."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._failures = 0
        self._since = time.monotonic()

    def renew(self) -> None:
        connection = self._connection
        if connection.is_down:
            _logger.warning("the server at %s answers again", connection.address)
        connection.has_answered, connection.is_down = True, False
        self._failures = 0

    async def wait(self, error: TryAgain) -> None:
        """Sleeps until the next attempt, or gives up and raises `error`."""
        connection = self._connection
        connection.require_open()
        allowed = connection.retry_for
        if not connection.has_answered:
            # A server that never answered is more likely a wrong address than a restart.
            allowed = 0 if _WRONG_TLS.search(str(error)) else min(allowed, connection.timeout)
        elif not self._failures:
            self._since = time.monotonic()
        left = self._since + allowed - time.monotonic()
        if left <= 0:
            raise error
        if connection.has_answered and not connection.is_down:
            connection.is_down = True
            _logger.warning("lost the server at %s; trying again", connection.address)
        self._failures += 1
        pause = min(1.0, 0.025 * 2 ** min(self._failures, 6)) * _JITTER.uniform(0.5, 1.5)
        await connection.sleep(min(pause, left))
        while connection.cannot_connect() and time.monotonic() < self._since + allowed:
            await connection.sleep(min(pause, 0.25))


# Not the global generator, which a bot may have seeded.
_JITTER = random.Random()


def metadata_for(token: str) -> tuple[tuple[str, str], ...]:
    if not isinstance(token, str):
        raise TypeError(f"a token or api_key must be a str, not {type(token).__name__}")
    if not re.fullmatch(r"[!-~]*", token):
        raise BadToken("a token or API key holds only ASCII letters, digits and signs, no spaces")
    headers = {"authorization": token and f"Bearer {token}", "traceparent": current_traceparent()}
    return tuple((name, value) for name, value in headers.items() if value)
