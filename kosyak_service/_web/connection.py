"""One HTTP/1 connection: uvicorn's, with the limits that it lacks.

Its h11 parser takes requests in turn and bounds a header. But uvicorn gives a request no deadline,
waits for ever on a caller who does not read, and keeps reading requests that it cannot answer yet.
Hypercorn and Granian also wait for ever on a body, and give an app no way to close a connection.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple, cast

import h11
from starlette.responses import PlainTextResponse
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.h11_impl import H11Protocol

from kosyak.internal.errors import REASON_TRAILER
from kosyak_service import _metrics
from kosyak_service._clock import SECOND
from kosyak_service._network.waiting import WaitingRoom
from kosyak_service._settings import Settings

CONNECTION_BYTES = 32 * 1024
"""About what a connection with a request under way takes, before the request's own bytes."""

# TLS reads ahead of us, into buffers of its own.
_TLS_BYTES = 512 * 1024
_MOST_HEADERS = 200
# Small, since they may be all tiny chunks or headers, and are parsed in one go.
_READ_BYTES = 2048
# A body of known length takes no parsing.
_BODY_READ_BYTES = 32 * 1024
# Connections with more to say take turns, so that the event loop gets round to everybody else.
_RESUMED_AT_ONCE = 8
_SECONDS_BETWEEN_REQUESTS_SENT_AHEAD = 0.002
# With more than this of an answer unsent, the server is waiting for the caller to read.
_UNSENT_BYTES = 16 * 1024


class Wait(NamedTuple):
    """Something that the server may be waiting for the caller to do."""

    room: WaitingRoom
    seconds: float


class Waits:
    """What the connections of one door share."""

    def __init__(self, settings: Settings) -> None:
        self.pending = WaitingRoom.for_requests(settings)
        self.idle = WaitingRoom(0, "--max-connections")
        self.to_send = Wait(self.pending, settings.request_timeout / SECOND)
        self.to_read = Wait(self.pending, settings.connection_timeout / SECOND)
        self.to_call_again = Wait(self.idle, settings.connection_timeout / SECOND)
        self.buffer = memoryview(bytearray(_BODY_READ_BYTES))
        self._turns: deque[Callable[[], None]] = deque()

    def take_turn(self, resume: Callable[[], None]) -> None:
        if not self._turns:
            asyncio.get_running_loop().call_soon(self._give_turns)
        self._turns.append(resume)

    def _give_turns(self) -> None:
        chosen = [self._turns.popleft() for _ in range(min(len(self._turns), _RESUMED_AT_ONCE))]
        if self._turns:
            asyncio.get_running_loop().call_soon(self._give_turns)
        for resume in chosen:
            resume()


class Connection(asyncio.BufferedProtocol):
    """Decides when to read, and how long to wait. uvicorn gets the bytes."""

    _transport: asyncio.Transport

    def __init__(self, waits: Waits, **uvicorn: Any) -> None:
        self._waits = waits
        self._http = _Http(self._review, self._on_answered, **uvicorn)
        self._wait: Wait | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._request_bytes = self._read_size = 0
        self._unparsed = b""
        """What is waiting for this connection's turn."""
        self._is_lost = self._is_paused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(_UNSENT_BYTES)
        self._http.connection_made(self._transport)
        self._wait_for(self._waits.to_send)

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._wait_for(None)
        self._http.connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        to_come = self._http.body_length() - self._request_bytes
        self._read_size = min(max(_READ_BYTES, to_come), _BODY_READ_BYTES)
        return self._waits.buffer[: self._read_size]

    def buffer_updated(self, nbytes: int) -> None:
        self._request_bytes += nbytes
        received = bytes(self._waits.buffer[:nbytes])
        if self._unparsed or nbytes == self._read_size:
            if not self._unparsed:
                self._waits.take_turn(self._on_turn)
            self._unparsed += received
        else:
            self._http.data_received(received)
        self._review()

    def pause_writing(self) -> None:
        self._http.pause_writing()
        self._review()

    def resume_writing(self) -> None:
        self._http.resume_writing()
        self._review()

    def _on_turn(self) -> None:
        received, self._unparsed = self._unparsed, b""
        if not self._is_lost:
            self._http.data_received(received)
        self._review()

    def _on_answered(self) -> None:
        """The next request's time starts now, unless the rest of this one is still to come."""
        if self._http.conn.their_state is not h11.SEND_BODY:
            self._request_bytes = 0
            self._wait_for(None)

    def _review(self) -> None:
        if self._is_lost:
            return
        http, waits, closing = self._http, self._waits, self._transport.is_closing()
        state, has_more = http.conn.their_state, bool(self._unparsed or http.conn.trailing_data[0])
        # The next request waits in the socket until this one is answered.
        is_ahead = has_more and state not in (h11.IDLE, h11.SEND_BODY)
        pause = is_ahead or bool(self._unparsed) or http.flow.read_paused
        if pause != self._is_paused and not closing:
            self._is_paused = pause
            (self._transport.pause_reading if pause else self._transport.resume_reading)()
        if http.flow.write_paused:
            self._wait_for(waits.to_read)
        elif has_more or state is h11.SEND_BODY:
            self._wait_for(waits.to_send)
        elif state is h11.IDLE or closing:
            http.forget_request()
            self._request_bytes = 0
            self._wait_for(waits.to_call_again)
        else:
            self._wait_for(None)

    def _wait_for(self, wait: Wait | None) -> None:
        if wait is not self._wait:
            if self._wait and self._deadline:
                self._wait.room.leave(self)
                self._deadline.cancel()
            self._wait = wait
            if wait:
                self._deadline = self._http.loop.call_later(wait.seconds, self._cut_off)
        if wait:
            is_counted = wait.room is self._waits.pending
            wait.room.enter(self, self._bytes_held() if is_counted else 0, self._cut_off)

    def _bytes_held(self) -> int:
        held = CONNECTION_BYTES + self._request_bytes + self._transport.get_write_buffer_size()
        return held + (_TLS_BYTES if self._is_paused and self._http.scheme == "https" else 0)

    def _cut_off(self) -> None:
        self._is_lost = True
        # Now, since its place may be given away before the transport reports the loss.
        self._http.connections.discard(self._http)
        self._transport.abort()


class _Http(H11Protocol):
    """All that depends on how uvicorn works inside."""

    def __init__(
        self, on_change: Callable[[], None], on_answered: Callable[[], None], **uvicorn: Any
    ) -> None:
        super().__init__(**uvicorn)
        self._on_change, self._on_answered = on_change, on_answered
        self._most_header_bytes = self.config.h11_max_incomplete_event_size or 0
        self._routes, self.app = self.app, self._serve

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport, self._on_change)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # The garbage collector runs too seldom to be left with it.
        if self.cycle or self.conn.trailing_data[0]:
            self.conn = h11.Connection(h11.SERVER)
            self.forget_request()

    def on_response_complete(self) -> None:
        if self.cycle:
            self.cycle.body = bytearray()
        self._on_answered()
        super().on_response_complete()
        # The connection has its own, which a stray byte from the caller does not stop.
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()
        self._on_change()

    def send_400_response(self, msg: str) -> None:
        # Either fails if an answer has begun.
        with suppress(h11.LocalProtocolError):
            fits = len(self.conn.trailing_data[0]) <= self._most_header_bytes
            _metrics.REFUSALS.labels("HTTP_400" if fits else "HTTP_431").inc()
            if fits:
                super().send_400_response(msg)
            else:
                refusal = self._too_large()
                head = h11.Response(status_code=refusal.status_code, headers=refusal.raw_headers)
                self.transport.write(self.conn.send(head) + refusal.body)
        self.transport.close()

    def forget_request(self) -> None:
        if self.conn.their_state is h11.IDLE:
            self.cycle = self.scope = self.headers = None  # type: ignore[assignment]

    def body_length(self) -> int:
        """0 unless a body of known length is coming."""
        headers = dict(self.headers) if self.conn.their_state is h11.SEND_BODY else {}
        return 0 if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))

    async def _serve(self, scope: Any, receive: Any, send: Any) -> None:
        if self.conn.their_state is h11.DONE and self.conn.trailing_data[0]:
            # Requests sent ahead would keep the event loop busy, and the GIL from the store.
            await asyncio.sleep(_SECONDS_BETWEEN_REQUESTS_SENT_AHEAD)
        app = self._too_large() if len(scope["headers"]) > _MOST_HEADERS else self._routes

        async def send_and_count(message: Any) -> None:
            if message.get("status", 0) >= HTTPStatus.BAD_REQUEST and not _has_reason(message):
                _metrics.REFUSALS.labels(f"HTTP_{message['status']}").inc()
            await send(message)

        await app(scope, receive, send_and_count)

    def _too_large(self) -> PlainTextResponse:
        return PlainTextResponse(
            f"The headers are over the limit of {self._most_header_bytes} bytes "
            f"(--max-header-bytes) or {_MOST_HEADERS} lines.\n",
            HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
            {"connection": "close"},
        )


def _has_reason(response: Any) -> bool:
    """Then it is counted under that."""
    return any(name.endswith(REASON_TRAILER.encode()) for name, _ in response.get("headers", ()))


class _Flow(FlowControl):
    """Only notes whether uvicorn wants more of a request: the connection decides when to read."""

    def __init__(self, transport: asyncio.Transport, on_resume: Callable[[], None]) -> None:
        super().__init__(transport)
        self._on_resume = on_resume

    def pause_reading(self) -> None:
        self.read_paused = True

    def resume_reading(self) -> None:
        if self.read_paused:
            self.read_paused = False
            self._on_resume()
