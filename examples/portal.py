"""A portal with no game logic, timers or stored tokens: it seats users, and keeps a leaderboard.

Export KOSYAK_API_KEY and start `kosyak serve`, then: python examples/portal.py [HOST:PORT]
Run it again, and the leaderboard in portal.db goes on from where it was.
"""

import os
import sqlite3
import sys
from contextlib import closing
from itertools import combinations

from kosyak.bots import greedy
from kosyak_client import Client

USERS = {"user-1": "Аня", "user-2": "Борис", "user-3": "Вера"}
LEAGUE = {"league": "example"}
SCHEMA = """
    CREATE TABLE IF NOT EXISTS points (user TEXT, points REAL);
    CREATE TABLE IF NOT EXISTS feed AS SELECT '' AS cursor;
"""
LEADERBOARD = "SELECT user, sum(points), count(*) FROM points GROUP BY user ORDER BY 2 DESC"


def set_table(client: Client, users: tuple[str, ...]) -> str:
    names = [USERS[user] for user in users]
    return client.create_game(names, player_ids=users, labels=LEAGUE, turn_timeout=30).game_id


def take_turns(client: Client) -> None:
    """A real portal shows each user their turn, and polls for ever. Here a bot stands in."""
    cursor = None
    while (waiting := client.poll_waiting_games(cursor, wait=1, labels=LEAGUE)).games:
        for game in waiting.games:
            seat = client.seat_of(game.game_id, game.player_id_to_move)
            if (view := seat.view()).legal_moves:
                seat.play(greedy(view), turn=view.turn)
        cursor = waiting.cursor


def keep_score(client: Client, database: sqlite3.Connection, until: set[str]) -> None:
    """A real portal runs this for ever too. This one stops once it has counted `until`."""
    [(cursor,)] = database.execute("SELECT cursor FROM feed")
    for entry in client.results(after=cursor):
        game = entry.game
        with database:  # The cursor and the points in one transaction, so each game counts once.
            database.execute("UPDATE feed SET cursor = ?", [entry.cursor])
            if game.labels == LEAGUE and game.result and (winners := game.result.winners):
                for seat, user in enumerate(game.player_ids):
                    share = (seat in winners) / len(winners)
                    database.execute("INSERT INTO points VALUES (?, ?)", [user, share])
        until.discard(game.game_id)
        if not until:
            return


if __name__ == "__main__":
    client = Client(*sys.argv[1:], api_key=os.environ["KOSYAK_API_KEY"])
    with client, closing(sqlite3.connect("portal.db")) as database:
        database.executescript(SCHEMA)
        games = {set_table(client, pair) for pair in combinations(USERS, 2)}
        take_turns(client)
        keep_score(client, database, until=games)
        for user, points, played in database.execute(LEADERBOARD):
            print(f"{USERS[user]}: {points:g} of {played}")
