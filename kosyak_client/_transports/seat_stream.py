"""Carries all of a client's running seats and followers on one StreamSeats call."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from kosyak.engine import Move
from kosyak.internal import codec
from kosyak.internal.errors import KosyakError, error_for
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._transports.connection import MOST_UNREAD, Connection, FellBehind
from kosyak_client._transports.mailbox import Letter, Mailbox
from kosyak_client._transports.tracing import current_traceparent

# About 12 KiB, far below a server's usual limit.
_COMMANDS_A_MESSAGE = 100
# A proxy ends a call whose request has stalled, as nginx does after a minute.
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 20


class SeatStream:
    """Lasts until it fails or its last attachment leaves. Each then resumes by itself."""

    def __init__(
        self,
        connection: Connection,
        lock: threading.RLock,
        start: Callable[[Iterator[pb.StreamSeatsRequest]], Any],
        read: Callable[[Any], pb.StreamSeatsResponse],
    ) -> None:
        self.connection, self._lock = connection, lock
        self.is_over = False
        self._process, self._heard_at = os.getpid(), time.monotonic()
        self._numbers = count(1)
        self._attachments: dict[int, _Attachment] = {}
        self._commands: queue.SimpleQueue[pb.Command | None] = queue.SimpleQueue()
        self._call = start(self._requests())
        threading.Thread(target=self._listen, args=(read,), daemon=True).start()

    def attach(self, request: pb.Attach) -> "_Attachment":
        """The caller holds the lock, and has seen that the stream is not over."""
        number = next(self._numbers) % 2**32
        self._attachments[number] = attachment = _Attachment(self, number)
        self.send(pb.Command(attachment=number, attach=request))
        return attachment

    def detach(self, number: int) -> None:
        if self._process != os.getpid():
            return
        with self._lock:
            if not self._attachments.pop(number, None):
                return
            self.send(pb.Command(attachment=number, detach=pb.Detach()))
            if not self._attachments:
                self._end(self.connection.cut_short())

    def send(self, command: pb.Command) -> None:
        self._commands.put(command)

    async def wait_for(self, mailbox: Mailbox) -> Any:
        """Whoever waits also notices when heartbeats have stopped."""
        while self._process == os.getpid():
            with suppress(TimeoutError):
                return await mailbox.get(self.connection.silence / 5)
            if self.is_over:
                break
            if time.monotonic() - self._heard_at > self.connection.silence:
                self._end(self.connection.fell_silent())
        raise self.connection.cut_short()

    def _requests(self) -> Iterator[pb.StreamSeatsRequest]:
        while not self.is_over:
            batch = []
            with suppress(queue.Empty):
                batch.append(self._commands.get(timeout=_SECONDS_BETWEEN_SIGNS_OF_LIFE))
                while len(batch) < _COMMANDS_A_MESSAGE:
                    batch.append(self._commands.get_nowait())
            yield pb.StreamSeatsRequest(commands=filter(None, batch))

    def _listen(self, read: Callable[[Any], pb.StreamSeatsResponse]) -> None:
        try:
            while True:
                message = read(self._call)
                self._heard_at = time.monotonic()
                letters = []
                for notice in message.notices:
                    if attachment := self._attachments.get(notice.attachment):
                        letters += attachment.hear(notice)
                self.connection.mailbox.deliver(letters)
        except KosyakError as error:
            self._end(error)

    def _end(self, failure: KosyakError) -> None:
        with self._lock:
            if self.is_over:
                return
            self.is_over = True
            attachments = list(self._attachments.values())
        for attachment in attachments:
            self.connection.mailbox.deliver(attachment.end(error_for(failure.reason, str(failure))))
        self._call.cancel()
        self._commands.put(None)


class _Attachment:
    def __init__(self, stream: SeatStream, number: int) -> None:
        self._stream, self._number, self._connection = stream, number, stream.connection
        self._updates, self._answers = self._connection.mailbox(), self._connection.mailbox()
        self._has_ended = False
        # Not the mailbox's length, which leaves out what is on its way to a blocked event loop.
        self._heard = self._read = 0

    async def receive(self) -> pb.StreamEventsResponse:
        update: pb.StreamEventsResponse = await self._stream.wait_for(self._updates)
        self._read += 1
        return update

    async def move(self, turn: int, move: Move) -> None:
        """If the attachment ends first, this returns, and `receive` tells the rest."""
        if self._has_ended:
            return
        command = (
            pb.Move(turn=turn, take_pile=pb.TakePile())
            if move.is_pass
            else pb.Move(turn=turn, play=codec.WIRE_PLAYS[move])
        )
        command.traceparent = current_traceparent()
        self._stream.send(pb.Command(attachment=self._number, move=command))
        try:
            await self._answers.get(self._connection.timeout)
        except TimeoutError:
            raise self._connection.fell_silent() from None

    def close(self) -> None:
        self._stream.detach(self._number)

    def hear(self, notice: pb.Notice) -> list[Letter]:
        match notice.WhichOneof("kind"):
            case "update" if self._heard - self._read >= MOST_UNREAD:
                self.close()
                return self.end(FellBehind("too many updates are unread"))
            case "update":
                self._heard += 1
                return [(self._updates, notice.update)]
            case "answer":
                return [(self._answers, self._refusal_in(notice.answer))]
            case "ended":
                return self.end(self._refusal_in(notice.ended) or self._connection.cut_short())
        return []

    def end(self, failure: KosyakError) -> list[Letter]:
        self._has_ended = True
        return [(self._updates, failure), (self._answers, None)]

    def _refusal_in(self, notice: pb.Answer | pb.Ended) -> KosyakError | None:
        if not notice.HasField("refusal"):
            return None
        return self._connection.refusal(notice.refusal.reason, notice.refusal.message)
