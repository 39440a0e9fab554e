"""One sample each of what a move costs the server, and how long it takes in the same run."""

import asyncio
import math
import os
import statistics
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import servers
from benchmarks.browsers import Browsers, ScheduledBrowsers
from benchmarks.players import Players, ScheduledPlayers, StreamPlayers
from benchmarks.servers import Server

GAMES = 64
WARM_UP_SECONDS = 1
SECONDS = 3
SECONDS_A_HUMAN_MOVE = 5

Starter = Callable[[], AbstractContextManager[Server]]


class Cost(NamedTuple):
    microseconds: float
    """Of the server's CPU, for each move."""
    moves_a_second: float
    p50: float = math.nan
    """Milliseconds from a move to the other seat's hearing of it."""
    p99: float = math.nan


@asynccontextmanager
async def playing(players: Players, games: int) -> AsyncIterator[None]:
    load = asyncio.create_task(players.keep_playing(games))
    try:
        if isinstance(players, ScheduledPlayers):
            seated = asyncio.create_task(players.all_seated.wait())
            await asyncio.wait([load, seated], return_when=asyncio.FIRST_COMPLETED)
        yield
        if load.done():
            load.result()
    finally:
        # Cancelling one seat cancels the stream under the others, so errors mean nothing now.
        load.cancel()
        await asyncio.gather(load, return_exceptions=True)
        await players.close()


async def cost_over(measured: Sequence[Server], moves: Callable[[], int], seconds: float) -> Cost:
    def reading() -> tuple[float, int, float]:
        return sum(server.cpu() for server in measured), moves(), time.perf_counter()

    before = reading()
    await asyncio.sleep(seconds)
    cpu, made, seconds = (now - then for now, then in zip(reading(), before, strict=True))
    return Cost(cpu / made * 1e6, made / seconds)


async def cost_of(
    players: Players, *measured: Server, games: int = GAMES, seconds: float = SECONDS
) -> Cost:
    async with playing(players, games):
        await asyncio.sleep(WARM_UP_SECONDS)
        players.delays.clear()
        cost = await cost_over(measured, lambda: players.moves, seconds)
        percentiles = statistics.quantiles(players.delays, n=100, method="inclusive")
    return cost._replace(p50=percentiles[49] * 1000, p99=percentiles[98] * 1000)


async def at_full_load(start: Starter) -> Cost:
    with start() as server:
        return await cost_of(Players([server.address]), server)


async def in_browsers() -> Cost:
    with servers.kosyak() as server:
        return await cost_of(Browsers([server.address]).at(server.http_address), server)


async def at_a_rate(start: Starter, games: int, moves_a_second: float) -> Cost:
    with start() as server:
        players = ScheduledPlayers([server.address], games, moves_a_second)
        return await cost_of(players, server, games=games)


async def at_a_human_pace(
    start: Starter, games: int, *, on_one_core: bool = False, in_browsers: bool = False
) -> Cost:
    """It lasts as long as a stream may be silent, so that any heartbeats count."""
    with start() as server:
        if on_one_core:
            core = max(os.sched_getaffinity(0))
            for thread in psutil.Process(server.pid).threads():
                os.sched_setaffinity(thread.id, [core])
        load = [server.address], games, games / SECONDS_A_HUMAN_MOVE
        players = (
            ScheduledBrowsers(*load).at(server.http_address)
            if in_browsers
            else ScheduledPlayers(*load)
        )
        return await cost_of(players, server, games=games, seconds=10)


async def on_seat_streams(streams: int, store: Path | None = None) -> Cost:
    with servers.kosyak(store) as server:
        return await cost_of(StreamPlayers([server.address], streams), server)


async def on_replicas(url: str) -> Cost:
    with servers.kosyak(url) as one, servers.kosyak(url) as other:
        return await cost_of(Players([one.address, other.address]), one, other)


async def boardgame() -> Cost:
    with servers.boardgame() as server:
        port = server.address.rpartition(":")[2]
        with servers.process("node", servers.BOARDGAME / "players.js", port, str(GAMES)) as load:

            def moves() -> int:
                assert load.stdin and load.stdout
                print(file=load.stdin)
                return int(load.stdout.readline())

            # Its compiler needs longer to warm up.
            await asyncio.sleep(4 * WARM_UP_SECONDS)
            return await cost_over([server], moves, SECONDS)
