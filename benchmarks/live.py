"""What games and streams cost while they only wait."""

import asyncio
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks import servers
from benchmarks.memory import for_each
from benchmarks.players import API_KEY, Players, bearer
from benchmarks.stored import renamed
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.stores import connect

_TABLES = ("kosyak_tables", "kosyak_access", "kosyak_games", "kosyak_tags")
_NEW_TURNS, _POLLS = 20, 300
# A whole round of heartbeats.
_SECONDS = 10


async def fill(store: str | Path, games: int) -> None:
    """Creates a game, which waits for its first move, and copies its rows under new ids."""
    with servers.kosyak(store) as server:
        players = Players([server.address])
        old = (await players.create()).game.table_id
        await players.close()
    ids = [secrets.token_hex(12) for _ in range(games - 1)]

    def copies(row: dict[str, Any]) -> list[list[object]]:
        return [
            [position if key == "position" else renamed(row[key], old, new) for key in row]
            for position, new in enumerate(ids, 2)
        ]

    count = f"UPDATE kosyak_epochs SET position = {games}, live_games = {games}"
    if isinstance(store, Path):
        with closing(sqlite3.connect(store)) as database, database:
            database.row_factory = sqlite3.Row
            for table in _TABLES:
                row = dict(database.execute(f"SELECT * FROM {table}").fetchone())
                sql = f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})"
                database.executemany(sql, copies(row))
            database.execute(count)
    else:
        connection = await connect(store)
        for table in _TABLES:
            cursor = await connection.execute(f"SELECT * FROM {table}")
            names = [column.name for column in cursor.description]
            row = dict(zip(names, await cursor.fetchone(), strict=True))
            async with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for values in copies(row):
                    await copy.write_row(values)
        # Or PostgreSQL would do these by itself, during a sample.
        for sql in (count, "VACUUM ANALYZE", "CHECKPOINT"):
            await connection.execute(sql)
        await connection.close()


async def poll(store: str | Path) -> float:
    """CPU µs for a poll that finds the same few new turns. A database's own is included."""
    with servers.kosyak(store) as server:
        players, key = Players([server.address]), bearer(API_KEY)
        stub, request = players.stubs[0], pb.PollWaitingGamesRequest(page_size=500)
        while (reply := await stub.PollWaitingGames(request, metadata=key)).games:
            request.after_cursor = reply.cursor
        for _ in range(_NEW_TURNS):
            await players.create()
        cpu = meter([server.pid, *await backends(store)])
        for _ in range(_POLLS):
            assert len((await stub.PollWaitingGames(request, metadata=key)).games) == _NEW_TURNS
        spent = cpu()
        await players.close()
    return spent / _POLLS * 1e6


async def idle(url: str) -> float:
    """CPU ms a second, of two replicas and their database."""
    with servers.kosyak(url) as one, servers.kosyak(url) as other:
        await asyncio.sleep(2)
        cpu = meter([one.pid, other.pid, *await backends(url)])
        await asyncio.sleep(_SECONDS / 2)
        return cpu() / (_SECONDS / 2) * 1000


async def idle_streams(url: str, streams: int) -> float:
    """The database's CPU ms a second, with each stream at a table of its own."""
    with servers.kosyak(url) as server:
        players, key = Players([server.address]), bearer(API_KEY)
        stub, page, calls = players.stubs[0], pb.ListGamesRequest(page_size=500), []

        async def watch(game: pb.GameSummary) -> Any:
            call = stub.StreamEvents(pb.StreamEventsRequest(game_id=game.game_id), metadata=key)
            await call.read()
            return call

        while len(calls) < streams:
            listing = await stub.ListGames(page, metadata=key)
            calls += await for_each(listing.games, watch)
            page.page_token = listing.next_page_token
        await asyncio.sleep(2)
        cpu = meter(await backends(url))
        await asyncio.sleep(_SECONDS)
        spent = cpu()
        await players.close()
    return spent / _SECONDS * 1000


async def backends(store: str | Path) -> list[int]:
    """The processes of the database server, which runs on this machine."""
    if isinstance(store, Path):
        return []
    async with await connect(store) as connection:
        parent = psutil.Process(connection.info.backend_pid).parent()
    assert parent
    return [parent.pid, *(child.pid for child in parent.children())]


def meter(pids: list[int]) -> Callable[[], float]:
    def readings() -> dict[int, float]:
        found = {}
        for pid in pids:
            with suppress(OSError):
                found[pid] = servers.cpu_of(pid)
        return found

    before = readings()
    return lambda: sum(now - before[pid] for pid, now in readings().items())
