"""An asyncio service that runs many tables at once, with all its seats on one stream.

Start `kosyak serve`, then: python examples/many_tables.py [HOST:PORT [TABLES]]
"""

import asyncio
import sys
from collections import Counter

from kosyak.bots import greedy, random
from kosyak_client import AsyncClient

BOTS = {"greedy": greedy, "random": random}


async def play_one(client: AsyncClient) -> str:
    table = await client.create_game(list(BOTS))
    async with asyncio.TaskGroup() as seats:
        games = [seats.create_task(table.seat(n).run(bot)) for n, bot in enumerate(BOTS.values())]
    return " and ".join(list(BOTS)[seat] for seat in games[0].result().winners)


async def main(address: str = "localhost:50051", tables: str = "100") -> None:
    async with AsyncClient(address) as client:
        winners = await asyncio.gather(*(play_one(client) for _ in range(int(tables))))
    for name, count in Counter(winners).most_common():
        print(f"{name} won {count}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
