"""StreamSeats: many cursors and their moves on one stream."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator
from contextvars import copy_context
from functools import partial

from kosyak.engine import PASS
from kosyak.internal.errors import InvalidRequest, KosyakError, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.play import ruling_on
from kosyak_service._calls.streams.events import Cursor, EventStreams
from kosyak_service._calls.streams.waker import Waker
from kosyak_service._observe import metrics, traces
from kosyak_service._observe.faults import as_refusal
from kosyak_service._observe.logs import traceparent
from kosyak_service._table.encoding import replies
from kosyak_service._table.ids import TABLE_OR_GAME_ID
from kosyak_service._table.keys import Credential
from kosyak_service._table.table import Seen

# Past this, commands are left unread, so a client that does not read cannot pile up answers.
_MOST_UNANSWERED = 1024
# Only attachments take a token and count towards the limits, so a stream without any must end.
_SECONDS_UNUSED = 30
# Only empty commands are small enough to reach this in a message of the default size.
_MOST_COMMANDS_A_MESSAGE = 20_000
# A move may arrive after its attachment has ended, and should get the answer that Play would.
_ENDED_REMEMBERED = 1024
# A message is sent once it is this large: clients take 4 MiB by default.
_FULL_MESSAGE_BYTES = 512 * 1024


async def stream_seats(
    streams: EventStreams, incoming: AsyncIterator[pb.StreamSeatsRequest], _caller: Credential
) -> AsyncGenerator[bytes, None]:
    with Waker(streams.wakers) as waker:
        session = _Session(streams, waker)
        reader = asyncio.create_task(session.read(incoming))
        reader.add_done_callback(lambda _: waker.wake())
        try:
            while not (reader.done() and session.is_idle()):
                if beat := await waker.wait():
                    session.on_heartbeat()
                if (message := session.collect()) or beat:
                    yield message
                if reader.done():
                    reader.result()
            reader.result()
        finally:
            reader.cancel()
            session.close()


class _Session:
    def __init__(self, streams: EventStreams, waker: Waker) -> None:
        self._streams, self._access, self._waker = streams, streams.access, waker
        self._cursors: dict[int, Cursor] = {}
        self._ended: OrderedDict[int, tuple[str | None, Credential]] = OrderedDict()
        self._used_at = time.monotonic()
        self._opening: dict[int, asyncio.Task[None]] = {}
        self._woken: dict[int, None] = {}
        self._notices: list[bytes] = []
        self._unanswered_moves = 0
        self._has_room = asyncio.Event()

    async def read(self, incoming: AsyncIterator[pb.StreamSeatsRequest]) -> None:
        async for request in incoming:
            if len(request.commands) > _MOST_COMMANDS_A_MESSAGE:
                raise InvalidRequest("commands: send a few hundred at most in one message")
            for count, command in enumerate(request.commands, 1):
                while self._backlog() >= _MOST_UNANSWERED:
                    self._has_room.clear()
                    await self._has_room.wait()
                self._begin(command)
                # A message can hold thousands, and other callers must get a word in.
                if count % 64 == 0:
                    await asyncio.sleep(0)

    def collect(self) -> bytes:
        """An encoded StreamSeatsResponse with what there is to tell."""
        size = 0
        for attachment in list(self._woken):
            if size >= _FULL_MESSAGE_BYTES:
                self._waker.wake()
                break
            self._woken.pop(attachment, None)
            cursor = self._cursors.get(attachment)
            if cursor is None or attachment in self._opening:
                continue
            if not cursor.is_open:
                self._opening[attachment] = asyncio.create_task(self._open(attachment, cursor))
                continue
            try:
                update = cursor.advance()
            except Exception as error:
                self._end(attachment, cursor, as_refusal(error, game_id=cursor.game_id))
                continue
            if update:
                self._notices.append(replies.update_notice(attachment, update))
                size += len(update)
            if cursor.is_at_end:
                self._end(attachment, cursor, None)
        message = b"".join(self._notices)
        self._notices.clear()
        self._has_room.set()
        return message

    def on_heartbeat(self) -> None:
        for attachment, cursor in self._cursors.items():
            if self._access.has_lapsed(cursor.caller):
                self._wake(attachment)
        if not self._cursors and time.monotonic() - self._used_at > _SECONDS_UNUSED:
            raise TryAgain("this stream has no attachment: open a new one when you have a seat")

    def is_idle(self) -> bool:
        return not self._cursors and not self._backlog()

    def close(self) -> None:
        """Moves under way are left to finish."""
        for opening in self._opening.values():
            opening.cancel()
        for cursor in self._cursors.values():
            cursor.close()
        self._cursors.clear()

    def _backlog(self) -> int:
        return self._unanswered_moves + len(self._opening) + len(self._notices)

    def _begin(self, command: pb.Command) -> None:
        attachment, kind = command.attachment, command.WhichOneof("kind")
        cursor = self._cursors.get(attachment)
        seat = _seat_of(cursor) if cursor else self._ended.get(attachment)
        if kind == "move" and seat:
            # Each move may belong to a trace of its own.
            copy_context().run(self._move, attachment, *seat, command.move)
        elif kind == "attach" and not cursor:
            attach = command.attach
            cursor = self._cursors[attachment] = Cursor(
                self._streams,
                attach,
                self._access.identify(attach.token),
                partial(self._wake, attachment),
            )
            self._opening[attachment] = asyncio.create_task(self._open(attachment, cursor))
        elif kind == "detach":
            # With no cursor, the attachment has just ended, and its Ended notice is the answer.
            if cursor:
                self._end(attachment, cursor, None)
        else:
            problem = {
                "move": f"attachment {attachment} is not attached: send Attach first",
                "attach": f"attachment {attachment} is in use: choose another number",
            }.get(kind or "", "a command must be one of attach, move and detach")
            self._answer(attachment, command.move.turn, InvalidRequest(problem))

    async def _open(self, attachment: int, cursor: Cursor) -> None:
        refusal = None
        try:
            await self._access.catch_up(cursor.caller)
            await cursor.open()
        except Exception as error:
            refusal = as_refusal(error, game_id=cursor.game_id)
        del self._opening[attachment]
        if refusal:
            self._end(attachment, cursor, refusal)

    def _move(
        self, attachment: int, game_id: str | None, caller: Credential, command: pb.Move
    ) -> None:
        if parent := command.traceparent:
            traceparent.set(parent)
        turn, span = command.turn, traces.start_call("StreamSeats/Move")
        game_id = command.game_id[:64] if game_id is None else game_id

        def answer(outcome: Seen | Exception) -> None:
            self._unanswered_moves -= 1
            refusal = None if isinstance(outcome, Seen) else as_refusal(outcome, game_id=game_id)
            if span:
                known_id = game_id if TABLE_OR_GAME_ID.fullmatch(game_id) else ""
                traces.end(span, refusal.reason if refusal else "OK", known_id)
            self._answer(attachment, turn, refusal)

        self._unanswered_moves += 1
        try:
            if not game_id:
                raise InvalidRequest("game_id is required: with follow_table, in each move")
            move = PASS if command.HasField("take_pile") else requests.move_of(command.play)
            ruling = ruling_on(turn, move)
        except InvalidRequest as refusal:
            answer(refusal)
        else:
            self._streams.tables.begin(game_id, caller, ruling, answer)

    def _wake(self, attachment: int) -> None:
        self._woken[attachment] = None
        self._waker.wake()

    def _answer(self, attachment: int, turn: int, refusal: KosyakError | None) -> None:
        self._tell(replies.answer_notice(attachment, turn, refusal), refusal)

    def _end(self, attachment: int, cursor: Cursor, refusal: KosyakError | None) -> None:
        if self._cursors.get(attachment) is not cursor:
            return
        if opening := self._opening.pop(attachment, None):
            opening.cancel()
        self._cursors.pop(attachment).close()
        if cursor.was_admitted:
            self._used_at = time.monotonic()
        self._ended[attachment] = _seat_of(cursor)
        if len(self._ended) > _ENDED_REMEMBERED:
            self._ended.popitem(last=False)
        self._woken.pop(attachment, None)
        self._tell(replies.ended_notice(attachment, refusal), refusal)

    def _tell(self, notice: bytes, refusal: KosyakError | None) -> None:
        if refusal:
            metrics.REFUSALS.labels(refusal.reason).inc()
        self._notices.append(notice)
        self._waker.wake()


def _seat_of(cursor: Cursor) -> tuple[str | None, Credential]:
    """The game that an attachment's moves are for, or None if each names one, and the caller."""
    # Cut short: an id that was refused can be as long as a message.
    return None if cursor.follows_table else cursor.game_id[:64], cursor.caller
