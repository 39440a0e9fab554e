"""A portal with no game logic and no timers: it seats its users, and keeps a leaderboard.

Start `kosyak serve`, then: python examples/portal.py [HOST:PORT]
Run it again, and the leaderboard in portal.db goes on from where it was.
"""

import asyncio
import os
import sqlite3
import sys
from contextlib import aclosing, closing
from itertools import combinations

from kosyak.bots import greedy
from kosyak_client import AsyncClient, AsyncInvitation, Player

USERS = {"user-1": "Аня", "user-2": "Борис", "user-3": "Вера"}
LEAGUE = {"league": "example"}

SCHEMA = """
    CREATE TABLE IF NOT EXISTS scores (user TEXT PRIMARY KEY, games INTEGER, points REAL);
    CREATE TABLE IF NOT EXISTS feed AS SELECT '' AS cursor;
"""
ADD_SCORE = """
    INSERT INTO scores VALUES (?, 1, ?)
    ON CONFLICT DO UPDATE SET games = games + 1, points = points + excluded.points
"""


async def set_table(client: AsyncClient, users: tuple[str, ...]) -> tuple[str, list[str]]:
    """The game's id, and a link to send to each user. The portal itself never sees a hand."""
    table = await client.create_game(
        [Player(USERS[user], open=True) for user in users],
        player_ids=users,
        labels=LEAGUE,
        turn_timeout=30,
    )
    return table.game_id, [table.invitation(seat).link for seat in range(len(users))]


async def keep_score(client: AsyncClient, database: sqlite3.Connection, until: set[str]) -> None:
    """A real portal runs this for ever. This one stops once the games in `until` are counted."""
    [(cursor,)] = database.execute("SELECT cursor FROM feed")
    async with aclosing(client.results(after=cursor)) as feed:
        async for entry in feed:
            game = entry.game
            # The cursor and the scores in one transaction: each game counts once, come what may.
            with database:
                database.execute("UPDATE feed SET cursor = ?", [entry.cursor])
                if game.labels == LEAGUE and game.result and (winners := game.result.winners):
                    for seat, user in enumerate(game.player_ids):
                        database.execute(ADD_SCORE, [user, (seat in winners) / len(winners)])
            until.discard(game.game_id)
            if not until:
                return


async def user_plays(link: str) -> None:
    """Stands in for a user's own app, which has nothing but the link."""
    async with AsyncInvitation.connect(link) as invitation:
        seat = await invitation.accept()
        await seat.run(greedy)


async def main(address: str = "localhost:50051") -> None:
    with closing(sqlite3.connect("portal.db")) as database:
        database.executescript(SCHEMA)
        async with AsyncClient(address, api_key=os.environ.get("KOSYAK_API_KEY")) as client:
            tables = dict([await set_table(client, pair) for pair in combinations(USERS, 2)])
            users = [user_plays(link) for links in tables.values() for link in links]
            await asyncio.gather(keep_score(client, database, set(tables)), *users)
        for user, games, points in database.execute("SELECT * FROM scores ORDER BY points DESC"):
            print(f"{USERS[user]}: {points:g} of {games}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
