"""The floor for grpc.aio: a call comes in, and one small message goes out on each of two streams.

No rules, tokens, store, logs or metrics, and its games never end.
"""

import asyncio
from collections import defaultdict
from itertools import count
from typing import Any

import grpc
import uvloop

from kosyak.v1 import kosyak_pb2 as pb
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceServicer, add_KosyakServiceServicer_to_server

_PLAYS = [pb.PlayedCard(card=pb.Card(rank=pb.RANK_TWO, suit=pb.SUIT_CLUBS))]


def _update(seat: int, turn: int) -> pb.StreamEventsResponse:
    plays = _PLAYS if turn % 2 == seat else None
    return pb.StreamEventsResponse(game=pb.Game(turn=turn, legal_plays=plays))


class Relay(KosyakServiceServicer):
    def __init__(self) -> None:
        self._ids = count()
        self._queues: defaultdict[str, list[asyncio.Queue[int]]] = defaultdict(list)
        self._turns: dict[str, int] = {}

    async def CreateGame(self, request: Any, context: Any) -> Any:
        game = pb.Game(game_id=str(next(self._ids)))
        return pb.CreateGameResponse(game=game, seat_tokens=["0", "1"])

    async def Play(self, request: Any, context: Any) -> Any:
        self._turns[request.game_id] = request.turn + 1
        for queue in self._queues[request.game_id]:
            queue.put_nowait(request.turn + 1)
        return pb.PlayResponse()

    async def StreamEvents(self, request: Any, context: Any) -> Any:
        queues = self._queues[request.game_id]
        seat, turn = len(queues), self._turns.get(request.game_id, 1)
        queues.append(queue := asyncio.Queue[int]())
        while True:
            await context.write(_update(seat, turn))
            turn = await queue.get()


async def main() -> None:
    server = grpc.aio.server()
    # The generated stubs call every method abstract; at run time the rest are unimplemented.
    add_KosyakServiceServicer_to_server(Relay(), server)  # type: ignore[abstract]
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(main())
