"""Calls to a server's web front, in the Connect protocol.

A link from the browser names only the web front, and a friend's server may expose nothing else.
"""

import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from google.protobuf.message import Message

from kosyak.engine import Move
from kosyak.internal import codec
from kosyak.internal.address import is_on_this_machine
from kosyak.internal.errors import REASON_TRAILER, KosyakError
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._transports.connection import (
    MOST_UNREAD,
    TOO_LATE,
    Connection,
    FellBehind,
    Options,
    headers_for,
    method_of,
)
from kosyak_client._transports.tls import trusting

try:
    import httpx
except ModuleNotFoundError:
    raise ModuleNotFoundError('a link from the browser needs "kosyak-client[web]"') from None

_FRAME = struct.Struct(">BI")
_END_OF_STREAM = 0b10
_PASSING_STATUSES = (408, 425, 429)


class WebConnection(Connection):
    def __init__(self, page: str, options: Options) -> None:
        try:
            url = httpx.URL(page)
        except httpx.InvalidURL as error:
            raise ValueError(f"the link has a wrong address: {error}") from None
        url = url.copy_with(scheme="https") if options.tls else url
        super().__init__(str(url), replace(options, tls=options.tls or url.scheme == "https"))
        self.page = self.address
        self._http = httpx.Client(
            base_url=url.join("kosyak.v1.KosyakService/"),
            verify=trusting(self.authority),
            trust_env=not is_on_this_machine(url.netloc.decode()),
            limits=httpx.Limits(max_connections=None),
        )

    async def call_once(self, request: Message, token: str) -> Any:
        self.require_open()
        reply = self.mailbox()
        reply.fill_from(partial(self._post, request, headers_for(token)))
        return await reply.get()

    def attach(self, request: pb.Attach) -> "_Attachment":
        self.require_open()
        return _Attachment(self, request)

    async def close(self) -> None:
        await super().close()
        self._http.close()

    def events(self, request: pb.StreamEventsRequest, token: str) -> Iterator[Any]:
        """Blocks until each message."""
        body, kind = request.SerializeToString(), "application/connect+proto"
        body = _FRAME.pack(0, len(body)) + body
        with self._sent(request, body, kind, headers_for(token), self.silence) as response:
            for flags, frame in _frames(response.iter_bytes()):
                if not flags & _END_OF_STREAM:
                    yield pb.StreamEventsResponse.FromString(frame)
                    continue
                end = json.loads(frame)
                for reason in end.get("metadata", {}).get(REASON_TRAILER, ()):
                    raise self.refusal(reason, end["error"].get("message", ""))

    def _post(self, request: Message, headers: list[tuple[str, str]]) -> Any:
        body, kind = request.SerializeToString(), "application/proto"
        with self._sent(request, body, kind, headers, self.timeout) as response:
            return getattr(pb, f"{method_of(request)}Response").FromString(response.read())

    @contextmanager
    def _sent(
        self, request: Message, body: bytes, kind: str, headers: list[tuple[str, str]], wait: float
    ) -> Iterator[httpx.Response]:
        headers = [*headers, ("content-type", kind)]
        try:
            with self._http.stream(
                "POST", method_of(request), content=body, headers=headers, timeout=wait
            ) as response:
                if reason := response.headers.get(f"trailer-{REASON_TRAILER}"):
                    raise self.refusal(reason, json.loads(response.read()).get("message", ""))
                if (status := response.status_code) != 200 or (
                    response.headers.get("content-type") != kind
                ):
                    cause = f"HTTP {status}, which is not a Kosyak server's reply"
                    raise self.failure(cause, may_pass=status >= 500 or status in _PASSING_STATUSES)
                yield response
        except httpx.HTTPError as error:
            raise self.failure(str(error), may_pass=True) from None


class _Attachment:
    only_own_turns = False

    def __init__(self, connection: WebConnection, attach: pb.Attach) -> None:
        self._connection, self._attach = connection, attach
        self._updates, self._is_closed = connection.mailbox(), False
        self._heard = self._read = 0
        self._updates.fill_from(self._listen)

    async def receive(self) -> pb.StreamEventsResponse:
        seconds = None if self._read else self._connection.timeout
        update: pb.StreamEventsResponse = await self._connection.next_in(self._updates, seconds)
        self._read += 1
        return update

    async def move(self, turn: int, move: Move) -> None:
        request = codec.move_request(self._attach.game_id, turn, move)
        with suppress(*TOO_LATE):
            await self._connection.call_once(request, self._attach.token)

    def close(self) -> None:
        """The call ends at its next message, which a heartbeat brings within 10 s."""
        self._is_closed = True

    def _listen(self) -> KosyakError:
        fields = {field.name: value for field, value in self._attach.ListFields()}
        token = fields.pop("token", "")
        for update in self._connection.events(pb.StreamEventsRequest(**fields), token):
            if self._is_closed:
                break
            if update.HasField("game"):
                if self._heard - self._read >= MOST_UNREAD:
                    return FellBehind("too many updates are unread")
                self._heard += 1
                self._updates.put(update)
        return self._connection.cut_short()


def _frames(chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """A frame is a byte of flags, a length in four bytes, and a message of that length."""
    unread = b""
    for chunk in chunks:
        unread += chunk
        while len(unread) >= _FRAME.size:
            flags, size = _FRAME.unpack_from(unread)
            if len(unread) < (end := _FRAME.size + size):
                break
            yield flags, unread[_FRAME.size : end]
            unread = unread[end:]
