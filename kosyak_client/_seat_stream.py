"""Carries all the running seats of an asyncio client on one StreamSeats call."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

import grpc

from kosyak.engine import Move
from kosyak.internal import codec
from kosyak.internal.errors import KosyakError, error_for
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._connection import Connection, metadata_for
from kosyak_client._tracing import current_traceparent

# About 12 KiB, far below a server's usual limit.
_COMMANDS_A_MESSAGE = 100


class SeatStream:
    """Lasts until it fails or its last seat leaves. Each seat then resumes by itself."""

    def __init__(self, connection: Connection, read: Callable[[Any], Awaitable[Any]]) -> None:
        self.connection = connection
        self.is_over = False
        self._call = connection.stub.StreamSeats(metadata=metadata_for(""))
        self._numbers = count(1)
        self._lines: dict[int, Attachment] = {}
        self._commands: list[pb.Command] = []
        self._has_commands = asyncio.Event()
        self._tasks = [asyncio.create_task(self._read(read)), asyncio.create_task(self._write())]

    def attach(self, game_id: str, token: str, after: int) -> "Attachment":
        attach = pb.Attach(game_id=game_id, token=token, after_sequence=after)
        line = Attachment(self, next(self._numbers) % 2**32)
        self._lines[line.number] = line
        self.send(pb.Command(attachment=line.number, attach=attach))
        return line

    def detach(self, number: int) -> None:
        del self._lines[number]
        if self._lines:
            self.send(pb.Command(attachment=number, detach=pb.Detach()))
        else:
            self.is_over = True
            self._call.cancel()
            for task in self._tasks:
                task.cancel()

    def send(self, command: pb.Command) -> None:
        self._commands.append(command)
        self._has_commands.set()

    async def _write(self) -> None:
        # When a write fails, the reader learns why.
        with suppress(grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError):
            while await self._has_commands.wait():
                batch = self._commands[:_COMMANDS_A_MESSAGE]
                del self._commands[:_COMMANDS_A_MESSAGE]
                if not self._commands:
                    self._has_commands.clear()
                await self._call.write(pb.StreamSeatsRequest(commands=batch))

    async def _read(self, read: Callable[[Any], Awaitable[Any]]) -> None:
        failure: KosyakError = self.connection.cut_short()
        try:
            while (message := await read(self._call)) is not None:
                for notice in message.notices:
                    if line := self._lines.get(notice.attachment):
                        line.hear(notice)
        except KosyakError as error:
            failure = error
        finally:
            self.is_over = True
            for line in self._lines.values():
                line.end(error_for(failure.reason, str(failure)))


class Attachment:
    def __init__(self, stream: SeatStream, number: int) -> None:
        self._stream, self.number = stream, number
        self._updates: asyncio.Queue[pb.StreamEventsResponse | KosyakError] = asyncio.Queue()
        self._answer: asyncio.Future[KosyakError | None] | None = None
        self._has_ended = False

    async def receive(self) -> pb.StreamEventsResponse:
        update = await self._updates.get()
        if isinstance(update, KosyakError):
            raise update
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
        self._stream.send(pb.Command(attachment=self.number, move=command))
        self._answer = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(self._stream.connection.timeout):
                refusal = await self._answer
        except TimeoutError:
            raise self._stream.connection.fell_silent() from None
        if refusal:
            raise refusal

    def detach(self) -> None:
        self._stream.detach(self.number)

    def hear(self, notice: pb.Notice) -> None:
        match notice.WhichOneof("kind"):
            case "update":
                self._updates.put_nowait(notice.update)
            case "answer":
                self._settle(_refusal_in(notice.answer))
            case "ended":
                self.end(_refusal_in(notice.ended) or self._stream.connection.cut_short())

    def end(self, failure: KosyakError) -> None:
        self._has_ended = True
        self._updates.put_nowait(failure)
        self._settle(None)

    def _settle(self, refusal: KosyakError | None) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(refusal)


def _refusal_in(notice: pb.Answer | pb.Ended) -> KosyakError | None:
    refusal = notice.refusal
    return error_for(refusal.reason, refusal.message) if notice.HasField("refusal") else None
