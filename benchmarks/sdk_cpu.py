"""One sample each of the client's own CPU for a move, in microseconds and over all its threads.

Every client plays the same load: random legal moves at full speed, on one `StreamSeats` call.
"""

import asyncio
import gc
import random
import time
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor

from benchmarks import servers
from benchmarks.moves import GAMES, SECONDS, WARM_UP_SECONDS
from benchmarks.players import API_KEY, StreamPlayers
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import AsyncClient, Client, Move, View

NAMES = ["Аня", "Борис"]
LABELS = {"room": "hall"}


class _UntimedPlayers(StreamPlayers):
    """Timing each move would make the baseline dearer, and so flatter the SDK."""

    def sent(self, seat: int, game: pb.Game, when: float) -> None:
        pass

    def heard(self, seat: int, game: pb.Game) -> None:
        pass


class _RandomBot:
    moves = 0

    def __call__(self, view: View) -> Move:
        self.moves += 1
        return random.choice(view.legal_moves)


async def raw_stub() -> float:
    """It builds no view and keeps no history: it reads only the turn and the legal moves."""
    with servers.kosyak() as server:
        players = _UntimedPlayers([server.address], streams=1)
        try:
            return await _cpu_of([players.keep_playing(GAMES)], lambda: players.moves)
        finally:
            await players.close()


async def async_client() -> float:
    bot = _RandomBot()

    async def keep_a_table(client: AsyncClient) -> None:
        while True:
            table = await client.create_game(NAMES, labels=LABELS)
            await asyncio.gather(table.seat(0).run(bot), table.seat(1).run(bot))

    with servers.kosyak() as server:
        async with AsyncClient(server.address, api_key=API_KEY) as client:
            return await _cpu_of([keep_a_table(client) for _ in range(GAMES)], lambda: bot.moves)


async def blocking_client() -> float:
    """With a thread for each seat."""
    bot, loop = _RandomBot(), asyncio.get_running_loop()

    def play_games(client: Client) -> None:
        while True:
            table = client.create_game(NAMES, labels=LABELS)
            threads.submit(table.seat(1).run, bot)
            table.seat(0).run(bot)

    async def keep_a_table(client: Client) -> None:
        await loop.run_in_executor(threads, play_games, client)

    # Closing the client ends the threads.
    with (
        servers.kosyak() as server,
        ThreadPoolExecutor(2 * GAMES) as threads,
        Client(server.address, api_key=API_KEY) as client,
    ):
        return await _cpu_of([keep_a_table(client) for _ in range(GAMES)], lambda: bot.moves)


async def _cpu_of(load: Iterable[Coroutine[None, None, None]], moves: Callable[[], int]) -> float:
    tasks = list(map(asyncio.create_task, load))
    # A user's program pays for collecting the SDK's garbage.
    gc.enable()
    try:
        await asyncio.sleep(WARM_UP_SECONDS)
        cpu, made = time.process_time(), moves()
        ended, _ = await asyncio.wait(tasks, timeout=SECONDS)
        assert not ended, ended
        return (time.process_time() - cpu) / (moves() - made) * 1e6
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
