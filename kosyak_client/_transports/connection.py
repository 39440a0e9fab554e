"""What every transport offers, and the deadlines and retries that they share."""

import logging
import random
import re
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, Self, TypeVar

from google.protobuf.message import Message

from kosyak.engine import Move
from kosyak.internal.address import WRONG_NAME, hint_for
from kosyak.internal.errors import (
    GameOver,
    KosyakError,
    LimitReached,
    NotAllowed,
    StaleTurn,
    TryAgain,
    error_for,
)
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._transports.mailbox import Mailbox
from kosyak_client._transports.tls import Tls, authority_in
from kosyak_client._transports.tracing import current_traceparent

Reply = TypeVar("Reply", bound=Message)

MOST_UNREAD = 100
# To gRPC, a deadline that is centuries away has passed.
_LONGEST_TIMEOUT = 1_000_000
TOO_LATE = StaleTurn, GameOver, NotAllowed
"""The clock, the host or a resignation came before a move, as the next update tells."""

_WRONG_TLS = re.compile(f"CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|{WRONG_NAME}")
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


@dataclass
class Contact:
    """How things stand with the server. All copies of a connection share it."""

    has_answered: bool = False
    is_closed: bool = False
    changes: int = 0
    """How often the server has been lost or has come back. It is odd during an outage."""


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
    timeout: float
    retry_for: float

    def __init__(self, address: str, options: Options) -> None:
        if options.tls == "":
            raise ValueError("tls is blank: give a certificate's file, True or False")
        self.address, self.tls = address, bool(options.tls)
        self.authority = authority_in(options.tls)
        self.mailbox = options.mailbox
        self.contact = Contact()
        self._set_limits(options.timeout, options.retry_for)

    def with_limits(self, timeout: float | None, retry_for: float | None) -> Self:
        """A copy that shares all but its time limits."""
        other = copy(self)
        other._set_limits(
            self.timeout if timeout is None else timeout,
            self.retry_for if retry_for is None else retry_for,
        )
        return other

    def _set_limits(self, timeout: float, retry_for: float) -> None:
        if not isinstance(timeout, Real) or not isinstance(retry_for, Real):
            raise TypeError("timeout and retry_for must be numbers of seconds")
        if not (timeout > 0 and retry_for >= 0):
            raise ValueError("timeout must be more than 0, and retry_for 0 or more")
        self.timeout, self.retry_for = min(timeout, _LONGEST_TIMEOUT), retry_for

    @abstractmethod
    async def call_once(self, request: Message, token: str) -> Any: ...

    @abstractmethod
    def attach(self, request: pb.Attach) -> Attachment: ...

    async def close(self) -> None:
        self.contact.is_closed = True

    async def call(self, reply_type: type[Reply], request: Message, token: str) -> Reply:
        """Every call that the SDK makes is safe to send again."""
        patience = Patience(self, is_long=wait_in(request) > 0)
        while True:
            try:
                reply: Reply = await self.call_once(request, token)
            except TryAgain as error:
                await patience.wait(error)
            else:
                patience.renew()
                return reply

    async def next_in(self, mailbox: Mailbox, seconds: float | None) -> Any:
        try:
            return await mailbox.get(seconds)
        except TimeoutError:
            raise self.fell_silent() from None

    def refusal(self, reason: str, message: str) -> KosyakError:
        """The server's own refusals always carry a reason."""
        self.contact.has_answered = True
        return error_for(reason, message)

    def failure(self, cause: str, *, may_pass: bool) -> KosyakError:
        """Once the server has answered, whatever comes in its place is an outage."""
        if _TOO_LARGE.search(cause):
            return LimitReached(f"{self.address} answered {cause}")
        if _UNKNOWN_CALL.search(cause) or not (may_pass or self.contact.has_answered):
            return KosyakError(f"{self.address} answered {cause}")
        if not self.contact.has_answered:
            cause += hint_for(cause, tls=self.tls, has_authority=bool(self.authority))
        return TryAgain(f"no answer from a Kosyak server at {self.address}: {cause}")

    def fell_silent(self) -> TryAgain:
        return TryAgain(f"the server at {self.address} has stopped answering")

    def cut_short(self) -> TryAgain:
        return TryAgain(f"the server at {self.address} closed the stream early")

    def require_open(self) -> None:
        if self.contact.is_closed:
            raise KosyakError("this client is closed: use it inside its `with` block")


class Patience:
    """The backoff for one run of failures."""

    def __init__(self, connection: Connection, *, is_long: bool = False) -> None:
        """`retry_for` counts from now, but in a long poll or an open stream, from a failure."""
        self._connection, self._contact = connection, connection.contact
        self._is_long, self._since = is_long, time.monotonic()
        self._failures, self._changes_seen = 0, self._contact.changes

    def renew(self) -> None:
        self._contact.has_answered = self._is_long = True
        self._failures = 0
        if self._contact.changes % 2:
            self._report("the server at %s answers again")

    async def wait(self, error: TryAgain) -> None:
        """Sleeps until the next attempt, or gives up and raises `error`."""
        self._connection.require_open()
        if not isinstance(error, FellBehind):
            await self._back_off(error)
        self._changes_seen = self._contact.changes

    async def _back_off(self, error: TryAgain) -> None:
        connection, contact = self._connection, self._contact
        allowed = connection.retry_for
        if not contact.has_answered:
            # A server that never answered is more likely a wrong address than a restart.
            allowed = 0 if _WRONG_TLS.search(str(error)) else min(allowed, connection.timeout)
        elif not self._failures and self._is_long:
            self._since = time.monotonic()
        left = self._since + allowed - time.monotonic()
        if left <= 0:
            raise error
        if contact.has_answered and not contact.changes % 2:
            self._report("lost the server at %s; trying again")
        self._failures += 1
        pause = min(1.0, 0.025 * 2 ** min(self._failures, 6)) * _JITTER.uniform(0.5, 1.5)
        with suppress(TimeoutError):
            await connection.mailbox().get(min(pause, left))

    def _report(self, change: str) -> None:
        """Only an attempt that began after the last change counts: others' news may be stale."""
        if self._changes_seen == self._contact.changes:
            self._changes_seen = self._contact.changes = self._changes_seen + 1
            _logger.warning(change, self._connection.address)


def wait_in(request: Message) -> float:
    """For how many seconds the server may rightly hold its reply."""
    if not isinstance(request, pb.PollWaitingGamesRequest):
        return 0
    return min(max(request.wait.ToTimedelta().total_seconds(), 0), 60)


def method_of(request: Message) -> str:
    return type(request).__name__.removesuffix("Request")


def headers_for(token: str) -> list[tuple[str, str]]:
    headers = {"authorization": token and f"Bearer {token}", "traceparent": current_traceparent()}
    return [(name, value) for name, value in headers.items() if value]
