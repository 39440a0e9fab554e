import asyncio
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, Refused, eventually, moves_in, refused
from tests.harness.clock import ManualClock
from tests.harness.load import Load, Persistent
from tests.harness.probes import is_serving
from tests.harness.servers import server_in_this_process
from tests.harness.stores import DAMAGE, before_sqlite_replays, query


@pytest.mark.slow
async def test_kill_9_under_load_loses_no_acknowledged_move(new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with Persistent(GrpcApi(server.address)) as api, Load(api, tables=12) as load:
            for kill in range(12):
                await load.make_moves(20 + 7 * kill)
                await asyncio.to_thread(server.restart)
    assert len(load.finished) >= 24
    assert '"level": "error"' not in server.log


async def test_sqlite_syncs_every_commit(new_store, monkeypatch):
    """No kill shows its absence: only a crash of the machine loses what was not synced."""
    connections, connect = [], sqlite3.connect

    def keeping(*arguments, **options):
        connections.append(connect(*arguments, **options | {"check_same_thread": False}))
        return connections[-1]

    monkeypatch.setattr(sqlite3, "connect", keeping)
    store = new_store("sqlite")
    for _ in ("a new store", "one that exists"):
        connections.clear()
        async with server_in_this_process(store, "grpc", ManualClock()) as api:
            await api.create()
            [writer] = [each for each in connections if each.total_changes]
            settings = writer.execute("SELECT * FROM pragma_synchronous, pragma_journal_mode")
            assert settings.fetchall() == [(2, "wal")]  # 2 is FULL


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
            await DAMAGE["setup"](store, damaged.id)
            server.restart()
            listed = (await api.call(pb.ListGamesRequest())).games
            assert [len(game.players) for game in listed] == [2, 0]
            bad, good = await asyncio.gather(damaged.view(), sound.view(), return_exceptions=True)
    assert isinstance(bad, Refused) and bad.reason == "INTERNAL"
    assert good.turn == 1


@pytest.mark.parametrize(
    ("lost", "reason"), [("before", "TRY_AGAIN"), ("meanwhile", "TRY_AGAIN"), ("never", "INTERNAL")]
)
async def test_an_earlier_game_whose_end_a_failover_lost_is_not_damaged(lost, reason, new_store):
    store = new_store("sqlite")
    async with server_in_this_process(store) as api:
        game = await api.create()
        await game.ask("Resign", 0)
        await game.next(0)

    def lose_events():
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("DELETE FROM kosyak_events")
            if lost != "never":
                database.execute("UPDATE kosyak_games SET ended_at = NULL")

    with before_sqlite_replays(lose_events):
        async with server_in_this_process(store) as api:
            if lost != "meanwhile":
                lose_events()
            with refused(reason):
                await game.via(api).view()


@pytest.mark.parametrize("to_move", [{}, {"bot": "greedy"}], ids=["a client", "a bot"])
async def test_a_game_goes_on_by_itself_once_a_fault_has_passed(to_move, new_store):
    store, clock, set_setup = (
        new_store("sqlite"),
        ManualClock(),
        "UPDATE kosyak_games SET setup = $1",
    )
    async with server_in_this_process(store, "grpc", clock) as api:
        times = {"turn_timeout": {"seconds": 60}, "bot_pace": {"seconds": 60}}
        game = await api.create("2C 7S", "8S 9S", players=[to_move, {}], **times)
        await game.ask("StartClock", game.host)
    [(sound,)] = await query(store, "SELECT setup FROM kosyak_games")
    await query(store, set_setup, b"\xff")

    async def has_failed():
        return any(line["event"] == "fault" for line in logs)

    with capture_logs() as logs:
        async with server_in_this_process(store, "grpc", clock) as api:
            await clock.advance(60)
            await eventually(has_failed)
            await query(store, set_setup, sound)

            async def has_moved():
                await clock.advance(10)
                return (await game.via(api).view()).turn > 1

            await eventually(has_moved)


@pytest.mark.parametrize("damage", ["setup", "empty setup"])
async def test_a_damaged_game_does_not_keep_a_player_from_being_forgotten(damage, new_store):
    store, request = new_store("sqlite"), pb.ForgetPlayerRequest(player_id="user-41")
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        damaged, sound = [await api.create(host_data={"player_ids": ["user-41", ""]}) for _ in "ab"]
        await damaged.ask("AbortGame", damaged.host)
        await DAMAGE[damage](store, damaged.id)
        with refused("INTERNAL", damaged.id):
            await api.call(request, API_KEY)
        assert (await sound.ask("GetGame", sound.host)).host_data.player_ids == ["", ""]
        await damaged.ask("DeleteGame", damaged.host)
        await api.call(request, API_KEY)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_newer_store_is_refused(kind, new_store):
    store = new_store(kind)
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        await api.create()
    set_format = "PRAGMA user_version" if kind == "sqlite" else "UPDATE kosyak_schema SET version"
    await query(store, f"{set_format} = 99")

    before = Path(store).read_bytes() if kind == "sqlite" else None
    with pytest.raises(RuntimeError, match="from a newer Kosyak"), running_server("--store", store):
        pass
    assert before is None or Path(store).read_bytes() == before
