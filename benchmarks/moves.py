"""One sample each of server CPU µs a move, at 64 games."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks import servers
from benchmarks.players import Players, ScheduledPlayers, StreamPlayers
from benchmarks.servers import Server

GAMES = 64
WARM_UP_SECONDS = 1
SECONDS = 3


class Cost(NamedTuple):
    microseconds: float
    moves_a_second: float


@asynccontextmanager
async def _playing(players: Players) -> AsyncIterator[None]:
    load = asyncio.create_task(players.keep_playing(GAMES))
    try:
        yield
        if load.done():
            load.result()
    finally:
        # Cancelling one seat cancels the stream under the others, so errors mean nothing now.
        load.cancel()
        await asyncio.gather(load, return_exceptions=True)
        await players.close()


async def _cost(measured: Sequence[Server], moves: Callable[[], int]) -> Cost:
    def reading() -> tuple[float, int, float]:
        return sum(server.cpu() for server in measured), moves(), time.perf_counter()

    await asyncio.sleep(WARM_UP_SECONDS)
    before = reading()
    await asyncio.sleep(SECONDS)
    cpu, made, seconds = (now - then for now, then in zip(reading(), before, strict=True))
    return Cost(cpu / made * 1e6, made / seconds)


async def cost_of(players: Players, *measured: Server) -> Cost:
    async with _playing(players):
        return await _cost(measured, lambda: players.moves)


async def relay() -> float:
    with servers.relay() as server:
        return (await cost_of(Players([server.address]), server)).microseconds


async def plain(store: Path | None = None) -> float:
    with servers.kosyak(store) as server:
        return (await cost_of(Players([server.address]), server)).microseconds


async def on_seat_streams(streams: int, store: Path | None = None) -> float:
    with servers.kosyak(store) as server:
        return (await cost_of(StreamPlayers([server.address], streams), server)).microseconds


async def on_replicas(url: str) -> float:
    with servers.kosyak(url) as one, servers.kosyak(url) as other:
        return (await cost_of(Players([one.address, other.address]), one, other)).microseconds


async def boardgame() -> float:
    with servers.boardgame() as server:
        port = server.address.rpartition(":")[2]
        with servers.process("node", servers.BOARDGAME / "players.js", port, str(GAMES)) as load:

            def moves() -> int:
                assert load.stdin and load.stdout
                print(file=load.stdin)
                return int(load.stdout.readline())

            # Its compiler needs longer to warm up.
            await asyncio.sleep(3 * WARM_UP_SECONDS)
            return (await _cost([server], moves)).microseconds


async def latency() -> tuple[float, float, float]:
    """Half of the moves a second at full load, and the p50 and p99 at that rate in ms."""
    with servers.kosyak() as server:
        rate = (await cost_of(Players([server.address]), server)).moves_a_second / 2
        players = ScheduledPlayers([server.address], GAMES, rate)
        async with _playing(players):
            await asyncio.sleep(WARM_UP_SECONDS)
            players.delays.clear()
            await asyncio.sleep(SECONDS)
    percentiles = statistics.quantiles(players.delays, n=100)
    return rate, percentiles[49] * 1000, percentiles[98] * 1000
