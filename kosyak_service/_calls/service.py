"""The service without a transport: requests in and replies out, both as protobuf bytes."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError, Message

from kosyak.internal.errors import InvalidRequest, KosyakError, LimitReached
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.settings import Settings
from kosyak_service._calls.access import Access
from kosyak_service._calls.report import Report
from kosyak_service._calls.streams.waker import Wakers, stopping
from kosyak_service._observe import traces
from kosyak_service._store.store import Store
from kosyak_service._table.keys import Credential

METHODS = pb.DESCRIPTOR.services_by_name["KosyakService"].methods_by_name
"""The contract's methods, from which each transport builds its routes."""

# A request stays in memory for as long as its stream does.
_LARGEST_STREAM_REQUEST = 65_536
_REQUESTS: dict[str, type[Message]] = {name: getattr(pb, f"{name}Request") for name in METHODS}


class Caller(NamedTuple):
    """Some of a call's headers, as they came, and where it came from."""

    authorization: str = ""
    traceparent: str = ""
    address: Callable[[], str] = str
    """Works out the caller's address. It is a function, since few calls need that."""
    is_proxied: bool = False
    """The call has a header that only a proxy adds."""
    tracestate: str = ""
    rpc_system: str = "grpc"
    """Its protocol, as OpenTelemetry names it."""


Unary = Callable[[Any, Credential], Awaitable[bytes]]
Streaming = Callable[[Any, Credential], AsyncGenerator[bytes, None]]


class Service:
    """Calls raise only `KosyakError`."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        access: Access,
        wakers: Wakers,
        unary: Mapping[str, Unary],
        streaming: Mapping[str, Streaming],
    ) -> None:
        self._most_bytes = settings.max_message_bytes
        self._logs_calls = settings.log_level == "debug"
        self._store, self._access, self._wakers = store, access, wakers
        self._unary, self._streaming = unary, streaming

    @property
    def is_serving(self) -> bool:
        return self._store.healthy and not self._wakers.stopped

    async def call(self, method: str, request: bytes, caller: Caller) -> bytes:
        report = _begin(method, caller)
        try:
            report.caller = await self._admit(caller)
            report.request = self._parse(method, request)
            reply = await self._unary[method](report.request, report.caller)
            report.succeeded()
            return reply
        except Exception as error:
            raise report.refused(error) from None
        finally:
            report.finish(is_timed=True, is_logged=self._logs_calls)

    async def stream(
        self, method: str, request: bytes | AsyncIterator[bytes], caller: Caller
    ) -> AsyncGenerator[bytes, None]:
        """The transport must close it, with `aclosing`, also when the caller goes away."""
        report = _begin(method, caller)
        try:
            credential = await self._admit(caller)
            report.request = parsed = (
                self._parse(method, request)
                if isinstance(request, bytes)
                else (self._parse(method, each) async for each in request)
            )
            if isinstance(request, bytes) and len(request) > _LARGEST_STREAM_REQUEST:
                raise InvalidRequest(f"the request is far too long for a {method}Request")
            async with aclosing(self._streaming[method](parsed, credential)) as messages:
                async for message in messages:
                    yield message
            report.succeeded()
        except Exception as error:
            raise report.refused(error) from None
        finally:
            report.finish(is_timed=False, is_logged=self._logs_calls)

    def too_large(self) -> KosyakError:
        return LimitReached(
            f"the request is over the limit of {self._most_bytes} bytes (--max-message-bytes)"
        )

    async def _admit(self, caller: Caller) -> Credential:
        if self._wakers.stopped:
            raise stopping()
        scheme, _, token = caller.authorization.partition(" ")
        credential = self._access.identify(
            token.strip() if scheme.lower() == "bearer" else "", caller.address, caller.is_proxied
        )
        await self._access.catch_up(credential)
        return credential

    def _parse(self, method: str, request: bytes) -> Message:
        if len(request) > self._most_bytes:
            raise self.too_large()
        try:
            return _REQUESTS[method].FromString(request)
        except (DecodeError, UnicodeDecodeError):
            raise InvalidRequest(f"the request is not a valid {method}Request") from None


def _begin(method: str, caller: Caller) -> Report:
    traces.note_caller(caller.traceparent, caller.tracestate, caller.rpc_system)
    return Report(method)
