import asyncio
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.migrations import schema
from kosyak_service._store.sqlite.database import Sqlite
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, Refused, eventually, moves_in, refused
from tests.harness.clock import ManualClock
from tests.harness.load import Load, Persistent
from tests.harness.probes import is_serving
from tests.harness.servers import server_in_this_process


@pytest.mark.slow
async def test_kill_9_under_load_loses_no_acknowledged_move(new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with Persistent(GrpcApi(server.address)) as api, Load(api, tables=12) as load:
            for kill in range(12):
                await load.make_moves(20 + 7 * kill)
                await asyncio.to_thread(server.restart)
    assert len(load.finished) >= 24
    assert '"level": "error"' not in server.log


async def test_sqlite_syncs_every_commit(new_store):
    """No kill shows its absence: only a crash of the machine loses what was not synced."""

    def settings():
        return (yield "SELECT * FROM pragma_synchronous, pragma_journal_mode", ())

    store = new_store("sqlite")
    for _ in ("a new store", "one that exists"):
        database = Sqlite(store)
        await database.open(print)
        assert await database.commit(settings()) == [(2, "wal")]  # 2 is FULL
        await database.close()


async def test_bots_go_on_after_a_restart_with_nobody_asking(new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with Persistent(GrpcApi(server.address)) as api:
            game = await api.create(
                players=[{"bot": "greedy"}] * 2, bot_pace={"seconds": 1}, rules={"turn_limit": 2}
            )
            server.restart()
            async for message in api.stream(pb.StreamResultsRequest()):
                if message.entries:
                    break
            assert message.entries[0].game.game_id == game.id


async def test_games_evicted_from_a_tiny_cache_go_on():
    with running_server("--cached-games", "1") as server:
        async with GrpcApi(server.address) as api, Load(api, tables=4) as load:
            await load.make_moves(100)
    assert len(load.finished) >= 4


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a file's size")
async def test_a_full_disk_is_no_false_success_and_the_server_recovers(new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create("2C 7S", "8S 9S")
            _, most = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, most))
            for attempt in (game.move(0, 1, "7S"), api.create()):
                with refused("TRY_AGAIN", "down or full"):
                    await attempt
            assert not await is_serving(api) and await is_serving(api, "liveness")
            assert (await game.view()).turn == 1

            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (most, most))
            await eventually(lambda: is_serving(api))
            await game.move(0, 1, "2C")
        server.restart()
        async with GrpcApi(server.address) as api:
            assert moves_in(await game.via(api).events()) == ["2C"]


async def test_a_damaged_game_touches_no_other(new_store):
    store = new_store("sqlite")
    with running_server("--store", store) as server:
        async with Persistent(GrpcApi(server.address)) as api:
            damaged, sound = [await api.create("2C 7S", "8S 9S") for _ in range(2)]
            server.kill()
            with closing(sqlite3.connect(store)) as database, database:
                database.execute(
                    "UPDATE kosyak_events SET events = x'ff' WHERE game_id = ?", [damaged.id]
                )
                database.execute("UPDATE kosyak_games SET setup = x'ff' WHERE id = ?", [damaged.id])
            server.restart()
            listed = (await api.call(pb.ListGamesRequest())).games
            assert [len(game.players) for game in listed] == [2, 0]
            bad, good = await asyncio.gather(damaged.view(), sound.view(), return_exceptions=True)
    assert isinstance(bad, Refused) and bad.reason == "INTERNAL"
    assert good.turn == 1


@pytest.mark.parametrize("damage", ["x'ff'", "x''"])
async def test_a_damaged_game_does_not_keep_a_player_from_being_forgotten(damage, new_store):
    store, request = new_store("sqlite"), pb.ForgetPlayerRequest(player_id="user-41")
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        damaged, sound = [await api.create(host_data={"player_ids": ["user-41", ""]}) for _ in "ab"]
        await damaged.ask("AbortGame", damaged.host)
        with closing(sqlite3.connect(store)) as database, database:
            database.execute(f"UPDATE kosyak_games SET setup = {damage} WHERE id = ?", [damaged.id])
        with refused("INTERNAL", damaged.id):
            await api.call(request, API_KEY)
        assert (await sound.ask("GetGame", sound.host)).host_data.player_ids == ["", ""]
        await damaged.ask("DeleteGame", damaged.host)
        await api.call(request, API_KEY)


@pytest.mark.parametrize("way", ["DeleteGame", "ForgetPlayer"])
async def test_erasure_leaves_no_name_or_id_in_the_files(way, new_store):
    store = Path(new_store("sqlite"))

    def on_disk():
        return b"".join(file.read_bytes() for file in store.parent.iterdir())

    words = [b"Zinaida", b"user-4711", *[b"winter-cup"] * (way == "DeleteGame")]
    with running_server("--store", str(store), "--api-key", API_KEY) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(
                players=[{"name": "Zinaida"}, {}],
                host_data={"labels": {"cup": "winter-cup"}, "player_ids": ["user-4711", ""]},
            )
            assert all(word in on_disk() for word in words)
            assert game.host.encode() not in on_disk()
            if way == "DeleteGame":
                await game.ask("DeleteGame", game.host)
            else:
                await api.call(pb.ForgetPlayerRequest(player_id="user-4711"), API_KEY)
            assert not any(word in on_disk() for word in words)
    assert store.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_migrations_run_by_themselves_and_a_newer_store_is_refused(
    kind, new_store, monkeypatch
):
    store, clock = new_store(kind), ManualClock()
    async with server_in_this_process(store, "grpc", clock) as api:
        game = await api.create("2C 7S", "8S 9S")
    later = [*schema.MIGRATIONS, "ALTER TABLE kosyak_games ADD COLUMN later TEXT;"]
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    for turn, move in enumerate(["2C", "pass"], 1):
        async with server_in_this_process(store, "grpc", clock) as api:
            await game.via(api).move(turn - 1, turn, move)

    before = Path(store).read_bytes() if kind == "sqlite" else None
    with pytest.raises(RuntimeError, match="from a newer Kosyak"), running_server("--store", store):
        pass
    assert before is None or Path(store).read_bytes() == before
