"""One StreamSeats call to a replica, which many seats share."""

import asyncio
from contextlib import contextmanager, suppress
from itertools import count

import grpc

from kosyak.v1 import kosyak_pb2 as pb

_BROKEN = pb.Notice(ended={"refusal": {"reason": "TRY_AGAIN"}})


class Link:
    def __init__(self, api):
        self._stub = api.stub
        self._numbers = count(1)
        self._inboxes = {}
        self._commands = None
        self._has_commands = asyncio.Event()

    @property
    def is_open(self):
        return self._commands is not None

    async def keep_open(self):
        while True:
            call = self._stub.StreamSeats(wait_for_ready=True)
            writer = asyncio.create_task(self._write(call))
            try:
                with suppress(grpc.aio.AioRpcError):
                    async for message in call:
                        for notice in message.notices:
                            if inbox := self._inboxes.get(notice.attachment):
                                inbox.put_nowait(notice)
            finally:
                writer.cancel()
                call.cancel()
            self._commands = None
            while self._inboxes:
                self._inboxes.popitem()[1].put_nowait(_BROKEN)

    @contextmanager
    def attached(self, game_id, token, after):
        """Gives a queue of notices, and a function that sends a move."""
        number = next(self._numbers)
        inbox = self._inboxes[number] = asyncio.Queue()
        self._send(number, attach=pb.Attach(game_id=game_id, token=token, after_sequence=after))
        try:
            yield inbox, lambda move: self._send(number, move=move)
        finally:
            self._send(number, detach=pb.Detach())
            self._inboxes.pop(number, None)

    def _send(self, number, **command):
        if number in self._inboxes:
            self._commands.append(pb.Command(attachment=number, **command))
            self._has_commands.set()

    async def _write(self, call):
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            await call.write(pb.StreamSeatsRequest())
            if not call.done():
                self._commands = []
            while await self._has_commands.wait():
                self._has_commands.clear()
                commands, self._commands = self._commands, []
                await call.write(pb.StreamSeatsRequest(commands=commands))
