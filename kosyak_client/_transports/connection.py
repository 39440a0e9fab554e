"""What every transport offers, and the deadlines and retries that they share."""

import logging
import os
import random
import re
import ssl
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from google.protobuf.message import Message

from kosyak.engine import Move
from kosyak.internal.errors import (
    GameOver,
    KosyakError,
    LimitReached,
    NotAllowed,
    StaleTurn,
    TryAgain,
    error_for,
)
from kosyak.internal.text_files import read_pem
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._transports.address import hint_for
from kosyak_client._transports.mailbox import Mailbox
from kosyak_client._transports.tracing import current_traceparent

Reply = TypeVar("Reply", bound=Message)
Tls = bool | str | os.PathLike[str] | None
"""True to trust the public authorities, a private one's certificate file, or False for no TLS.

With None, TLS is used unless the server is on this machine or its address asks for plain text.
"""

MOST_UNREAD = 100
TOO_LATE = StaleTurn, GameOver, NotAllowed
"""The clock, the host or a resignation came before a move, as the next update tells."""

_WRONG_TLS = re.compile("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|not in peer certificate")
# Refusals that carry no reason and yet are no proxy's, since gRPC itself makes them.
_TOO_LARGE = re.compile("message larger than max|metadata size exceeds")
_UNKNOWN_CALL = re.compile("Method not found")

_logger = logging.getLogger("kosyak_client")
# Not the global generator, which a bot may have seeded.
_JITTER = random.Random()


@dataclass(frozen=True, kw_only=True)
class Options:
    mailbox: type[Mailbox]
    tls: Tls
    timeout: float
    retry_for: float


class FellBehind(TryAgain):
    """Ends an attachment that has `MOST_UNREAD` updates waiting. Its reader resumes by cursor."""


class Attachment(Protocol):
    """One role's updates and moves, until something fails."""

    only_own_turns: bool
    """Lets it skip updates until the seat's turn or the game's end, which then has their events."""

    async def receive(self) -> pb.StreamEventsResponse:
        """The next update that is not a heartbeat."""

    async def move(self, turn: int, move: Move) -> None:
        """A refusal is raised here or by the next `receive`. One of `TOO_LATE` is ignored."""

    def close(self) -> None: ...


class Connection(ABC):
    silence = 25.0
    """Two and a half heartbeats: after that, a stream counts as dead."""
    page: str | None = None
    """The browser table's address, if calls go to the web front."""

    def __init__(self, address: str, options: Options) -> None:
        if options.tls == "":
            raise ValueError("tls is blank: give a certificate's file, True or False")
        self.address, self.tls = address, bool(options.tls)
        self.authority = _authority_in(options.tls)
        self.mailbox = options.mailbox
        self.timeout, self.retry_for = options.timeout, options.retry_for
        self.has_answered = self.is_down = self.is_closed = False

    @abstractmethod
    async def call_once(self, request: Message, token: str) -> Any: ...

    @abstractmethod
    def attach(self, request: pb.Attach) -> Attachment: ...

    async def close(self) -> None:
        self.is_closed = True

    async def call(self, reply_type: type[Reply], request: Message, token: str) -> Reply:
        """Every call that the SDK makes is safe to send again."""
        patience = Patience(self)
        while True:
            try:
                reply: Reply = await self.call_once(request, token)
            except TryAgain as error:
                await patience.wait(error)
            else:
                patience.renew()
                return reply

    def refusal(self, reason: str, message: str) -> KosyakError:
        """The server's own refusals always carry a reason."""
        self.has_answered = True
        return error_for(reason, message)

    def failure(self, cause: str, *, may_pass: bool) -> KosyakError:
        """Once the server has answered, whatever comes in its place is an outage."""
        if _TOO_LARGE.search(cause):
            return LimitReached(f"{self.address} answered {cause}")
        if _UNKNOWN_CALL.search(cause) or not (may_pass or self.has_answered):
            return KosyakError(f"{self.address} answered {cause}")
        hint = "" if self.has_answered else hint_for(cause, tls=self.tls)
        return TryAgain(f"no answer from a Kosyak server at {self.address}: {cause}{hint}")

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
        if isinstance(error, FellBehind):
            return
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
        with suppress(TimeoutError):
            await connection.mailbox().get(min(pause, left))


def method_of(request: Message) -> str:
    return type(request).__name__.removesuffix("Request")


def headers_for(token: str) -> list[tuple[str, str]]:
    headers = {"authorization": token and f"Bearer {token}", "traceparent": current_traceparent()}
    return [(name, value) for name, value in headers.items() if value]


def _authority_in(tls: Tls) -> bytes | None:
    if tls is None or isinstance(tls, bool):
        return None
    pem = read_pem(tls)
    try:
        # gRPC would only say that it "failed to create security handshaker".
        ssl.create_default_context(cadata=pem.decode())
    except ssl.SSLError:
        raise ValueError(f"{tls} holds no certificate in PEM form") from None
    return pem
