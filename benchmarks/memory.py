"""One sample each of the KiB that a server grows by for a stream, with 5,000 games of two."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from benchmarks import servers
from benchmarks.players import Players, SeatStream, bearer
from benchmarks.servers import Server
from kosyak.v1 import kosyak_pb2 as pb

T = TypeVar("T")

GAMES = 5000
# About half of a two-player game.
MOVES_A_GAME = 30


async def relay() -> float:
    with servers.relay() as server:
        return await _growth(server, moves=0)


async def kosyak() -> float:
    with servers.kosyak() as server:
        return await _growth(server, MOVES_A_GAME)


async def _growth(server: Server, moves: int) -> float:
    players = Players([server.address])
    await players.create()
    before = server.memory()
    games = await for_each(range(GAMES), lambda _: players.create())
    seats = [(game, seat) for game in games for seat in (0, 1)]
    if moves:
        stream = SeatStream(players, last_turn=moves)
        serving = asyncio.create_task(stream.serve())
        await for_each(seats, lambda pair: stream.play(*pair))
        serving.cancel()

    async def watch(pair: tuple[pb.CreateGameResponse, int]) -> Any:
        created, seat = pair
        request = pb.StreamEventsRequest(game_id=created.game.game_id)
        call = players.stubs[0].StreamEvents(request, metadata=bearer(created.seat_tokens[seat]))
        await call.read()
        return call

    calls = await for_each(seats, watch)
    grown = server.memory() - before
    await players.close()
    return grown / len(calls) / 1024


async def for_each(items: Sequence[T], work: Callable[[T], Awaitable[Any]]) -> list[Any]:
    results = []
    for start in range(0, len(items), 200):
        results += await asyncio.gather(*map(work, items[start : start + 200]))
    return results
