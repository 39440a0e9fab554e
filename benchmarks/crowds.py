"""One sample each of a cost that must not grow with other callers, or with a table's history."""

import asyncio
import time
from pathlib import Path

from benchmarks import live, moves, servers
from benchmarks.memory import for_each
from benchmarks.players import API_KEY, Players, ScheduledPlayers, SeatStream, bearer
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.stores import connect

_KEY = bearer(API_KEY)
_SPECTATORS = 500
_GAMES_AT_A_TABLE = 2000
_SECONDS_OF_A_BACKUP = 40


async def move_beside_polls(polls: int) -> moves.Cost:
    """At 40 moves a second, while that many other players wait in a poll."""
    with servers.kosyak() as server:
        idle = Players([server.address])

        async def keep_polling(player: int) -> None:
            request = pb.PollWaitingGamesRequest(player_id=f"idle {player}", wait={"seconds": 60})
            while True:
                await idle.stubs[0].PollWaitingGames(request, metadata=_KEY)

        polling = asyncio.gather(*map(keep_polling, range(polls)), return_exceptions=True)
        cost = await moves.cost_of(ScheduledPlayers([server.address], 8, 40), server, games=8)
        assert not (polls and polling.done())
        await idle.close()
        await polling
    return cost


async def spectators_from(number: int) -> float:
    """CPU ms until 500 spectators who follow a table from that game have come to its second."""
    with servers.kosyak() as server:
        players = Players([server.address])
        stub, created, seats = players.stubs[0], await players.create(), SeatStream(players)
        serving = asyncio.create_task(seats.serve())
        await asyncio.gather(seats.play(created, 0), seats.play(created, 1))
        await stub.NextGame(pb.NextGameRequest(game_id=created.game.game_id), metadata=_KEY)

        async def follow() -> None:
            game_id = f"{created.game.table_id}-{number}"
            request = pb.StreamEventsRequest(game_id=game_id, follow_table=True)
            async for update in stub.StreamEvents(
                request, metadata=bearer(created.spectator_token)
            ):
                if update.game.number == 2:
                    break

        before = server.cpu()
        await asyncio.gather(*(follow() for _ in range(_SPECTATORS)))
        spent = server.cpu() - before
        serving.cancel()
        await players.close()
    return spent * 1000


async def database_under_load(url: str, *, has_backup: bool) -> float:
    """PostgreSQL's CPU µs for a move with a turn clock, 40 s after a backup may have begun."""
    with servers.kosyak(url) as server:
        players = ScheduledPlayers([server.address], 200, 400)
        players.new_game.turn_timeout.seconds = 5
        async with await connect(url) as backup:
            await backup.execute("VACUUM ANALYZE")
            if has_backup:
                # This is what pg_dump holds for as long as it runs.
                await backup.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            async with moves.playing(players, 200):
                await asyncio.sleep(_SECONDS_OF_A_BACKUP)
                meter, before = live.meter(await live.backends(url)), players.moves
                await asyncio.sleep(5)
                return meter() / (players.moves - before) * 1e6


async def slowest_call_while_forgetting(store: str | Path | None = None) -> tuple[float, float]:
    """The ms of the slowest of a host's changes to a table of 2,000 games: while one of its
    players is being forgotten through another replica, if there can be one, and before that."""
    with servers.kosyak(store) as server, servers.kosyak(store) as other:
        players = Players([server.address, other.address if store else server.address])
        players.new_game.host_data.player_ids[:] = ["stays", "leaves"]
        here, there = players.stubs
        players.stubs = [here]
        game = (await players.create()).game
        for _ in range(_GAMES_AT_A_TABLE - 1):
            await here.AbortGame(pb.AbortGameRequest(game_id=game.game_id), metadata=_KEY)
            game = (
                await here.NextGame(pb.NextGameRequest(game_id=game.game_id), metadata=_KEY)
            ).game

        async def slowest_during(work: asyncio.Future[object]) -> float:
            request, seconds = pb.ReplaceTokenRequest(game_id=game.game_id, seat=0), []
            while not work.done():
                began = time.perf_counter()
                await here.ReplaceToken(request, metadata=_KEY)
                seconds.append(time.perf_counter() - began)
                await asyncio.sleep(0.02)
            await work
            return max(seconds) * 1000

        quiet = await slowest_during(asyncio.create_task(asyncio.sleep(2)))
        forgetting = there.ForgetPlayer(pb.ForgetPlayerRequest(player_id="leaves"), metadata=_KEY)
        slowest = await slowest_during(asyncio.ensure_future(forgetting))
        await players.close()
    return slowest, quiet


async def create_game() -> tuple[float, float]:
    """The ms of a CreateGame call, and of one that does nothing, each sent alone."""
    with servers.kosyak() as server:
        players, calls = Players([server.address]), 500
        seconds = []
        for call in players.create, lambda: players.stubs[0].ListBots(pb.ListBotsRequest()):
            await for_each(range(50), lambda _, call=call: call())
            began = time.perf_counter()
            for _ in range(calls):
                await call()
            seconds.append(time.perf_counter() - began)
        await players.close()
    return seconds[0] / calls * 1000, seconds[1] / calls * 1000
