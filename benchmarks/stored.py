"""What many stored games do to a move, a start and a page of a listing."""

import secrets
import sqlite3
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks import moves, servers
from benchmarks.players import API_KEY, Players, StreamPlayers, bearer
from kosyak.v1 import kosyak_pb2 as pb

_PAGES = 1500


async def fill(store: Path, games: int, *, with_events: bool = True) -> None:
    """Plays a few hundred real games, and copies their rows under new ids."""
    await moves.on_seat_streams(1, store)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("PRAGMA cache_size = -2000000")
        finished = database.execute("SELECT id FROM kosyak_games WHERE ended_at IS NOT NULL")
        models = [rows_of(database, game_id) for (game_id,) in finished.fetchall()]
        [(present,)] = database.execute("SELECT count(*) FROM kosyak_games")
        [(results,)] = database.execute("SELECT count(*) FROM kosyak_results")
        for position, (old, tables) in enumerate(
            islice(cycle(models), games - present), results + 1
        ):
            new = secrets.token_hex(12)
            for table, rows in tables.items():
                if table == "kosyak_events" and not with_events:
                    continue
                copies = [[renamed(value, old, new) for value in row] for row in rows]
                if table == "kosyak_results":
                    copies[0][0] = position
                marks = ",".join("?" * len(copies[0]))
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", copies)


def rows_of(
    database: sqlite3.Connection, game_id: str
) -> tuple[str, dict[str, list[tuple[object, ...]]]]:
    columns = {"tables": "game_id", "games": "id", "events": "game_id"}
    columns |= {"tags": "game_id", "results": "game_id", "access": "id"}
    table_id = game_id.partition("-")[0]
    return table_id, {
        f"kosyak_{table}": database.execute(
            f"SELECT * FROM kosyak_{table} WHERE {column} IN (?, ?)", [game_id, table_id]
        ).fetchall()
        for table, column in columns.items()
    }


def renamed(value: object, old: str, new: str) -> object:
    if isinstance(value, bytes):
        return value.replace(old.encode(), new.encode())
    return value.replace(old, new) if isinstance(value, str) else value


async def finished_game() -> float:
    """The KB of a store's file, for each game that was played in it."""
    with servers.scratch_folder() as folder:
        with servers.kosyak(store := folder / "games.db") as server:
            await moves.cost_of(StreamPlayers([server.address], 1), server, seconds=15)
        with closing(sqlite3.connect(store)) as database:
            [(size,)] = database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            [(games,)] = database.execute("SELECT count(*) FROM kosyak_results")
    return float(size / games / 1000)


async def start_up(store: Path) -> float:
    """CPU ms until it has answered its first call."""
    with servers.kosyak(store) as server:
        players = Players([server.address])
        await players.create()
        spent = server.cpu()
        await players.close()
    return spent * 1000


async def listing(store: Path) -> float:
    """CPU µs a page of 50, walking down listings with each kind of filter."""
    requests = [
        pb.ListGamesRequest(),
        pb.ListGamesRequest(labels={"room": "hall"}, state=pb.GAME_STATE_FINISHED),
        pb.ListGamesRequest(labels={"room": "hall"}, state=pb.GAME_STATE_LIVE),
    ]
    with servers.kosyak(store) as server:
        players = Players([server.address])
        before = server.cpu()
        for request in islice(cycle(requests), _PAGES):
            page = await players.stubs[0].ListGames(request, metadata=bearer(API_KEY))
            request.page_token = page.next_page_token
        spent = server.cpu() - before
        await players.close()
    return spent / _PAGES * 1e6
