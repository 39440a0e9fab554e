"""What a move costs the server when the players are threads that share one blocking `Client`."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

from benchmarks import servers
from benchmarks.moves import GAMES, SECONDS, WARM_UP_SECONDS, Cost, cost_over
from benchmarks.players import API_KEY
from kosyak_client import Client, Move, View


async def on_one_client() -> Cost:
    made: list[Move] = []

    def bot(view: View) -> Move:
        made.append(move := random.choice(view.legal_moves))
        return move

    def keep_a_table(client: Client) -> None:
        while True:
            table = client.create_game(["Аня", "Борис"])
            threads.submit(table.seat(1).run, bot)
            table.seat(0).run(bot)

    # Closing the client ends the threads.
    with (
        servers.kosyak() as server,
        ThreadPoolExecutor(2 * GAMES) as threads,
        Client(server.address, api_key=API_KEY) as client,
    ):
        tables = [threads.submit(keep_a_table, client) for _ in range(GAMES)]
        await asyncio.sleep(WARM_UP_SECONDS)
        cost = await cost_over([server], lambda: len(made), SECONDS)
        assert not any(table.done() for table in tables)
        return cost
