"""The floor for grpc.aio: a call comes in, and one small message goes out on each of two streams.

No rules, tokens, store, logs or metrics, and its games never end. Given a file, it is the durable
relay: it also appends each move there and syncs before it answers, one sync for all that wait.
"""

import asyncio
import os
import sys
from collections import defaultdict
from itertools import count
from typing import Any

import grpc
import uvloop

from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceServicer, add_KosyakServiceServicer_to_server

_PLAYS = [pb.PlayedCard(card=pb.Card(rank=pb.RANK_TWO, suit=pb.SUIT_CLUBS))]


def _update(game_id: str, seat: int, turn: int) -> pb.StreamEventsResponse:
    plays = _PLAYS if turn % 2 == seat else None
    return pb.StreamEventsResponse(game=pb.Game(game_id=game_id, turn=turn, legal_plays=plays))


class Journal:
    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._waiting: list[tuple[bytes, asyncio.Future[None]]] = []
        self._syncing: asyncio.Task[None] | None = None

    def append(self, move: bytes) -> asyncio.Future[None]:
        self._waiting.append((move, synced := asyncio.get_running_loop().create_future()))
        self._syncing = self._syncing or asyncio.create_task(self._sync())
        return synced

    async def _sync(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            await asyncio.to_thread(self._write, b"".join(move for move, _ in batch))
            for _, synced in batch:
                if not synced.done():
                    synced.set_result(None)
        self._syncing = None

    def _write(self, moves: bytes) -> None:
        os.write(self._file, moves)
        os.fdatasync(self._file)


class Relay(KosyakServiceServicer):
    def __init__(self, journal: Journal | None) -> None:
        self._journal, self._ids = journal, count()
        self._queues: defaultdict[str, list[asyncio.Queue[int]]] = defaultdict(list)
        self._turns: dict[str, int] = {}

    async def CreateGame(self, request: Any, context: Any) -> Any:
        game = pb.Game(game_id=str(next(self._ids)))
        return pb.CreateGameResponse(game=game, seat_tokens=["0", "1"])

    async def Play(self, request: Any, context: Any) -> Any:
        if self._journal:
            await self._journal.append(request.SerializeToString())
        self._turns[request.game_id] = request.turn + 1
        for queue in self._queues[request.game_id]:
            queue.put_nowait(request.turn + 1)
        return pb.PlayResponse()

    async def StreamEvents(self, request: Any, context: Any) -> Any:
        queues = self._queues[request.game_id]
        token = dict(context.invocation_metadata())["authorization"]
        seat, turn = int(token[-1]), self._turns.get(request.game_id, 1)
        queues.append(queue := asyncio.Queue[int]())
        while True:
            await context.write(_update(request.game_id, seat, turn))
            turn = await queue.get()


async def main() -> None:
    server = grpc.aio.server()
    # The generated stubs call every method abstract; at run time the rest are unimplemented.
    relay = Relay(Journal(sys.argv[1]) if sys.argv[1:] else None)  # type: ignore[abstract]
    add_KosyakServiceServicer_to_server(relay, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(main())
