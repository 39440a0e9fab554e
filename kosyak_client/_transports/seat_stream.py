"""Carries all of a client's running seats and followers on one StreamSeats call."""

import math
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
from kosyak_client._transports.connection import MOST_UNREAD, TOO_LATE, Connection, FellBehind
from kosyak_client._transports.mailbox import Letter
from kosyak_client._transports.tracing import current_traceparent

# About 12 KiB, far below a server's usual limit.
_COMMANDS_A_MESSAGE = 100
# A proxy ends a call whose request has stalled, as nginx does after a minute.
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 20
# Each skipped event keeps the whole message that it came in alive.
_MOST_SKIPPED = 8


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
        # Released at the end. Setting an Event could deadlock if the garbage collector did it.
        self._running = threading.Lock()
        self._running.acquire()
        self.process, self._heard_at = os.getpid(), time.monotonic()
        self._numbers = count(1)
        self._attachments: dict[int, _Attachment] = {}
        self._commands: queue.SimpleQueue[pb.Command | None] = queue.SimpleQueue()
        self._call = start(self._requests())
        threading.Thread(target=self._listen, args=(read,), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def attach(self, request: pb.Attach, timeout: float) -> "_Attachment":
        """The caller holds the lock, and has seen that the stream is not over."""
        number = next(self._numbers) % 2**32
        self._attachments[number] = attachment = _Attachment(self, number, timeout)
        self.send(pb.Command(attachment=number, attach=request))
        return attachment

    def detach(self, number: int) -> None:
        if self.process != os.getpid():
            return
        with self._lock:
            if not self._attachments.pop(number, None):
                return
            self.send(pb.Command(attachment=number, detach=pb.Detach()))
            if not self._attachments:
                self._end(self.connection.cut_short())

    def send(self, command: pb.Command) -> None:
        self._commands.put(command)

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
                letters: list[Letter] = []
                for notice in message.notices:
                    attachment = self._attachments.get(notice.attachment)
                    if attachment and (news := attachment.hear(notice)) is not None:
                        letters.append((attachment.mailbox, news))
                self.connection.mailbox.deliver(letters)
        except KosyakError as error:
            self._end(error)

    def _watch(self) -> None:
        """Notices missing heartbeats and answers, so that no reader needs a timer."""
        connection = self.connection
        while not self._running.acquire(timeout=1):
            now = time.monotonic()
            for attachment in list(self._attachments.values()):
                if attachment.answer_due < now:
                    attachment.mailbox.put(connection.fell_silent())
            if now - self._heard_at > connection.silence:
                self._end(connection.fell_silent())

    def _end(self, failure: KosyakError) -> None:
        with self._lock:
            if self.is_over:
                return
            self.is_over = True
            attachments = list(self._attachments.values())
        for attachment in attachments:
            attachment.mailbox.put(error_for(failure.reason, str(failure)))
        self._running.release()
        if self.process == os.getpid():  # Under gevent, `_watch` goes on in a forked child.
            self._call.cancel()
            self._commands.put(None)


class _Attachment:
    def __init__(self, stream: SeatStream, number: int, timeout: float) -> None:
        self._stream, self._number, self._connection = stream, number, stream.connection
        self.mailbox, self._timeout = self._connection.mailbox(), timeout
        self.only_own_turns = self._has_ended = False
        self.answer_due = math.inf
        self._turn = 0
        self._skipped: list[pb.Event] = []
        # Not the mailbox's length, which leaves out what is on its way to a blocked event loop.
        self._heard = self._read = 0

    async def receive(self) -> pb.StreamEventsResponse:
        if self._stream.process != os.getpid():
            raise self._connection.cut_short()
        seconds = None if self._read else self._timeout
        update: pb.StreamEventsResponse = await self._connection.next_in(self.mailbox, seconds)
        self._read += 1
        return update

    async def move(self, turn: int, move: Move) -> None:
        """It does not wait for the answer, which would wake the caller once more."""
        if self._has_ended:
            return
        command = pb.Command(attachment=self._number)
        sent = command.move
        sent.turn, sent.traceparent = turn, current_traceparent()
        if move.is_pass:
            sent.take_pile.SetInParent()
        else:
            sent.play.CopyFrom(codec.WIRE_PLAYS[move])
        self._turn, self.answer_due = turn, time.monotonic() + self._timeout
        self._stream.send(command)

    def close(self) -> None:
        self._stream.detach(self._number)

    def hear(self, notice: pb.Notice) -> pb.StreamEventsResponse | KosyakError | None:
        """What the reader must be woken for."""
        match notice.WhichOneof("kind"):
            case "update" if self._heard - self._read >= MOST_UNREAD:
                self.close()
                return FellBehind("too many updates are unread")
            case "update":
                return self._unless_skipped(notice.update)
            case "answer":
                answer = notice.answer
                if answer.turn == self._turn:
                    self.answer_due = math.inf
                refusal = self._refusal_in(answer)
                return None if isinstance(refusal, TOO_LATE) else refusal
            case "ended":
                self._has_ended = True
                return self._refusal_in(notice.ended) or self._connection.cut_short()
        return None

    def _unless_skipped(self, update: pb.StreamEventsResponse) -> pb.StreamEventsResponse | None:
        game = update.game
        is_due = game.legal_plays or game.can_pass or game.HasField("result")
        if self.only_own_turns and not is_due and len(self._skipped) < _MOST_SKIPPED:
            self._skipped += update.events[:]
            return None
        while self._skipped:
            update.events.insert(0, self._skipped.pop())
        self._heard += 1
        return update

    def _refusal_in(self, notice: pb.Answer | pb.Ended) -> KosyakError | None:
        if not notice.HasField("refusal"):
            return None
        return self._connection.refusal(notice.refusal.reason, notice.refusal.message)
