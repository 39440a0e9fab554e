"""Floods of calls that are within every limit, and of the server's own work."""

import asyncio
import json
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import grpc

from benchmarks import stored
from benchmarks.floods.harness import FLOOD_SECONDS, Target, flood
from benchmarks.players import API_KEY, Players, bearer
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import GrpcApi
from tests.harness.long_game import play_long_game

_KEY = bearer(API_KEY)
_PEOPLE = pb.CreateGameRequest(players=[pb.Player()] * 2)


@asynccontextmanager
async def _stub(target: Target) -> AsyncIterator[Any]:
    players = Players([target.address])
    try:
        yield players.stubs[0]
    finally:
        await players.close()


async def _loop_on(calls: int, call: Any) -> None:
    async def loop() -> None:
        while True:
            with suppress(grpc.aio.AioRpcError):
                await call()

    await asyncio.gather(*(loop() for _ in range(calls)))


@flood("8,000 `CreateGame` calls for bot tables at once")
async def _bot_tables(target: Target) -> None:
    request = pb.CreateGameRequest(players=[pb.Player(bot="greedy")] * 2)
    async with _stub(target) as stub:
        calls = [stub.CreateGame(request, metadata=_KEY) for _ in range(8000)]
        await asyncio.gather(*calls, return_exceptions=True)
        await asyncio.sleep(FLOOD_SECONDS)


async def _an_earlier_long_game(target: Target) -> tuple[str, str]:
    async with GrpcApi(target.address) as api:
        game = await play_long_game(api, 10_000, API_KEY)
        await game.next(game.host)
    return game.id, game.spectator


@flood("Reads of an earlier 10,000-turn game, in every way", prepare=_an_earlier_long_game)
async def _long_reads(target: Target) -> None:
    game_id, token = target.prepared
    get = pb.GetGameRequest(game_id=game_id, after_sequence=0)
    as_json = Request(
        f"http://{target.http_address}/kosyak.v1.KosyakService/GetGame",
        json.dumps({"gameId": game_id, "afterSequence": 0}).encode(),
        {"content-type": "application/json", "authorization": f"Bearer {token}"},
    )
    async with _stub(target) as stub:
        export = pb.ExportGameRequest(game_id=game_id)
        await asyncio.gather(
            _loop_on(4, partial(stub.GetGame, get, metadata=bearer("wrong"))),
            _loop_on(2, partial(stub.GetGame, get, metadata=bearer(token))),
            _loop_on(1, partial(stub.ExportGame, export, metadata=bearer(token))),
            _loop_on(1, partial(asyncio.to_thread, lambda: urlopen(as_json, timeout=60).read())),
        )


async def _make_them_due(target: Target) -> None:
    """Just after the quiet moves, with an hour's retention."""
    due_at = time.time_ns() // 1000 - (3600 - 4) * 10**6
    with closing(sqlite3.connect(target.store)) as database, database:
        database.execute("UPDATE kosyak_games SET ended_at = ? WHERE ended_at > 0", [due_at])


@flood(
    "2,500 games due for retention",
    *("--retention", "1h"),
    fill=partial(stored.fill, games=2500),
    prepare=_make_them_due,
)
async def _retention(target: Target) -> None:
    await asyncio.sleep(FLOOD_SECONDS)


async def _many_games(store: Path) -> None:
    await stored.fill(store, 200_000, with_events=False)


@flood("Listings by a common and a rare label, among 200,000 games", fill=_many_games)
async def _listings(target: Target) -> None:
    request = pb.ListGamesRequest(labels={"room": "hall", "tournament": "none"})
    async with _stub(target) as stub:
        await _loop_on(8, partial(stub.ListGames, request, metadata=_KEY))


@flood("One seat that loops `Resign` and `NextGame`", "--new-games-burst", "200")
async def _dealing(target: Target) -> None:
    async with _stub(target) as stub:
        created = await stub.CreateGame(_PEOPLE, metadata=_KEY)
        game_id, seat = created.game.game_id, bearer(created.seat_tokens[0])

        async def deal() -> None:
            nonlocal game_id
            await stub.Resign(pb.ResignRequest(game_id=game_id), metadata=seat)
            reply = await stub.NextGame(pb.NextGameRequest(game_id=game_id), metadata=seat)
            game_id = reply.game.game_id

        await _loop_on(1, deal)


@flood("One anonymous address that creates games", "--allow-anonymous", "--new-games-burst", "200")
async def _anonymous(target: Target) -> None:
    async with _stub(target) as stub:
        await _loop_on(16, partial(stub.CreateGame, _PEOPLE))
