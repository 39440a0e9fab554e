"""Stores that the real first release wrote, and its replicas, meet today's server."""

import asyncio
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from uuid import uuid4

import asyncpg
import pytest
from google.protobuf.json_format import MessageToDict

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store import schema
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, events_from, eventually, moves_in, refused
from tests.harness.cluster import running_cluster
from tests.harness.feeds import read_feed, read_waiting
from tests.harness.load import Load, Persistent
from tests.harness.probes import is_serving
from tests.harness.stores import DAMAGE_IN_ANY_FORMAT, query
from tests.service.test_stored_formats import holds

pytestmark = pytest.mark.slow

HANDS = "7H 2C 9D", "8S 3C 4D"
QUICK = "--heartbeat", "200ms"
DAY = {"seconds": 86_400}


@asynccontextmanager
async def old_server(first_release, store, *flags):
    server = await asyncio.to_thread(first_release.serve, store, *QUICK, *flags)
    try:
        async with GrpcApi(server.address) as api:
            yield api
    finally:
        await asyncio.to_thread(server.stop)


async def until_unhealthy(api):
    async def is_unhealthy():
        return not await is_serving(api)

    await eventually(is_unhealthy)


async def games_of_every_kind(api):
    three, ids = (*HANDS, "5H 6H KD"), {"player_ids": ["ann", "bob"], "labels": {"cup": "1"}}
    games = {
        "fresh": await api.create(host_data=ids),
        "live": await api.create(*HANDS, host_data=ids),
        "pile discarded": await api.create(*HANDS),
        "pile taken": await api.create("KH 2C", "8S 3C"),
        "open seat": await api.create(*HANDS, players=[{"open": True}, {"name": "Боря"}]),
        "clock not started": await api.create(*HANDS, turn_timeout=DAY),
        "clock started": await api.create(*HANDS, turn_timeout=DAY),
        "clocked move": await api.create(*HANDS, turn_timeout=DAY),
        "bot to move": await api.create(
            *HANDS, players=[{"bot": "greedy"}, {}], bot_pace={"seconds": 60}
        ),
        "one of three resigned": await api.create(*three),
        "resigned": await api.create(*HANDS, host_data=ids),
        "aborted": await api.create(seed="a seed", rules={"joker_optional": True}),
        "played out": await api.create(rules={"turn_limit": 12}),
    }
    await games["live"].play("7H")
    await games["pile discarded"].play("7H 8S")
    await games["pile taken"].play("KH pass")
    for name in ("clock started", "clocked move"):
        await games[name].ask("StartClock", API_KEY)
    await games["clocked move"].play("7H")
    await games["clocked move"].ask("ReplaceToken", API_KEY, seat=0)
    await games["one of three resigned"].ask("Resign", 2)
    await games["resigned"].play("7H")
    await games["resigned"].ask("Resign", 0)
    await games["aborted"].ask("AbortGame", API_KEY)
    await games["played out"].play_out()
    games["second at its table"] = await games["played out"].next(0)
    return games


async def all_shown_of(game):
    reply = await game.ask("GetGame", API_KEY, after_sequence=0)
    return reply, (await game.ask("ExportGame", API_KEY)) if reply.game.result.reason else None


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_store_of_the_first_release_migrates_whole(kind, new_store, first_release):
    store = new_store(kind)
    async with old_server(first_release, store) as api:
        games = await games_of_every_kind(api)
        secret = str(uuid4())
        deleted = await api.create(*HANDS, idempotency_secret=secret)
        await deleted.ask("DeleteGame", deleted.host)
        damaged = {damage: await api.create(*HANDS) for damage in DAMAGE_IN_ANY_FORMAT}
        for game in damaged.values():
            await game.play("7H 8S")
        before = {name: await all_shown_of(game) for name, game in games.items()}
        old_feed = await read_feed(api)
        old_page = await api.call(pb.ListGamesRequest(page_size=3), API_KEY)
    for damage, game in damaged.items():
        await DAMAGE_IN_ANY_FORMAT[damage](store, game.id)

    with running_server("--store", store, "--api-key", API_KEY, *QUICK) as server:
        async with GrpcApi(server.address) as api:
            listing = (await api.call(pb.ListGamesRequest(), API_KEY)).games
            listed = {game.game_id: game for game in listing}
            waiting, cursor = await read_waiting(api)
            for name, game in games.items():
                (old, old_record), (new, record) = before[name], await all_shown_of(game.via(api))
                # A deadline moves by the time that the service was down.
                moved = new.game.turn_deadline.seconds - old.game.turn_deadline.seconds
                assert 0 <= moved < 300, name
                old.game.ClearField("turn_deadline")
                assert holds(MessageToDict(new), MessageToDict(old)) and record == old_record, name
                summary, view = MessageToDict(listed[game.id]), MessageToDict(new.game)
                for field in ("turn", "seatToMove", "turnDeadline", "rules", "dealKind", "result"):
                    assert summary.get(field) == view.get(field), (name, field)
                waits = not new.game.result.reason and name != "bot to move"
                assert waiting.get(game.id) == (listed[game.id] if waits else None), name
            assert (await read_waiting(api, player_id="bob"))[0].keys() >= {games["live"].id}
            assert games["live"].id not in (await read_waiting(api, player_id="ann"))[0]

            feed = await read_feed(api)
            assert [entry.cursor for entry in feed] == [entry.cursor for entry in old_feed]
            assert [entry.game for entry in feed[:-1]] == [
                listed[e.game.game_id] for e in feed[:-1]
            ]
            assert feed[-1].game.deleted and not feed[-1].game.result.hands
            request = pb.ListGamesRequest(page_token=old_page.next_page_token)
            assert (await api.call(request, API_KEY)).games == listing[3:]

            await deleted.via(api).ask("DeleteGame", deleted.host)
            with refused("GAME_NOT_FOUND"):
                await api.create(*HANDS, idempotency_secret=secret)
            for game in damaged.values():
                await game.via(api).ask("DeleteGame", game.host)
            await games["live"].via(api).play("8S")
            assert (await read_waiting(api, cursor))[0].keys() == {games["live"].id}
            assert len(await read_feed(api, old_feed[-1].cursor)) == len(damaged)
    live = await query(store, "SELECT count(*) FROM kosyak_games WHERE ended_at IS NULL")
    assert await query(store, "SELECT sum(live_games) FROM kosyak_lanes") == live


async def test_a_damaged_summary_leaves_no_hands_in_the_feed(new_store, first_release):
    store = new_store("sqlite")
    async with old_server(first_release, store) as api:
        game = await api.create(*HANDS)
        await game.ask("Resign", 0)
    await query(store, "UPDATE kosyak_games SET summary = $1", b"\xff" * 9)
    with running_server("--store", store, "--api-key", API_KEY, *QUICK) as server:
        async with GrpcApi(server.address) as api:
            await game.via(api).ask("DeleteGame", game.host)
            [entry] = await read_feed(api)
    assert entry.game.result.winners == [1] and not entry.game.result.hands


async def test_a_running_replica_of_the_first_release_is_fenced_off(postgres, first_release):
    url = postgres.new_database()
    async with old_server(first_release, url, "--retention", "1h") as old:
        game, ended = await old.create(*HANDS), await old.create(*HANDS)
        await game.play("7H")
        await ended.ask("Resign", 0)
        async with aclosing(game.stream(1)) as stream:
            await anext(stream)
            async with running_cluster(postgres, url=url, replicas=1) as cluster:
                await until_unhealthy(old)
                versions = await cluster.sql("SELECT id, version FROM kosyak_tables ORDER BY id")
                for attempt in (
                    lambda: game.move(1, 2, "8S"),
                    lambda: game.move(0, 1, "7H"),
                    game.view,
                    old.create,
                    lambda: ended.next(0),
                    lambda: ended.ask("DeleteGame", API_KEY),
                    lambda: game.ask("ReplaceToken", API_KEY, seat=0),
                    lambda: old.call(pb.ListGamesRequest(), API_KEY),
                    lambda: read_feed(old),
                    lambda: events_from(stream),
                ):
                    with refused("TRY_AGAIN"):
                        await attempt()
                assert versions == await cluster.sql(
                    "SELECT id, version FROM kosyak_tables ORDER BY id"
                )
                assert (await game.via(cluster.replicas[0].api).move(1, 2, "8S")).turn == 3
                # It tries the store again each second.
                await asyncio.sleep(2.5)
                assert not await is_serving(old)


async def test_games_go_on_through_an_upgrade_under_load(postgres, first_release):
    url = postgres.new_database()
    async with old_server(first_release, url) as old:
        api = Persistent(old)
        async with AsyncExitStack() as stack, Load(api, tables=20) as load:
            await load.make_moves(300)
            cluster = await stack.enter_async_context(running_cluster(postgres, *QUICK, url=url))
            api.apis += tuple(replica.api for replica in cluster.replicas)
            await load.make_moves(300)
    assert len(load.finished) >= 20 and cluster.faults() == []


async def test_a_migration_outlasts_a_deadlock_with_an_old_listing(postgres, first_release):
    async def until_waiting(table):
        sql = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'kosyak_{table}'::regclass"
        await eventually(lambda: query(url, sql))

    url = postgres.new_database()
    async with old_server(first_release, url) as old:
        game = await old.create(*HANDS)
    async with AsyncExitStack() as stack:
        feed, listing = [await asyncpg.connect(url) for _ in range(2)]
        await feed.execute("BEGIN; SELECT FROM kosyak_results")
        starting = asyncio.create_task(
            stack.enter_async_context(running_cluster(postgres, url=url, replicas=1))
        )
        await until_waiting("results")
        # The one that looks for a deadlock first is the one that PostgreSQL ends.
        await listing.execute("SET deadlock_timeout = '1h'")
        listed = asyncio.create_task(listing.execute("SELECT FROM kosyak_games, kosyak_tags"))
        await until_waiting("tags")
        await feed.close()
        await listed
        await listing.close()
        await game.via((await starting).replicas[0].api).move(0, 1, "7H")


async def test_a_replica_of_today_is_fenced_off_by_a_later_format(postgres):
    async with running_cluster(postgres, *QUICK, replicas=1) as cluster:
        api = cluster.replicas[0].api
        game = await api.create(*HANDS)
        async with aclosing(game.stream(1)) as stream:
            await anext(stream)
            await cluster.sql("UPDATE kosyak_schema SET version = version + 1")
            for attempt in (
                lambda: game.move(0, 1, "7H"),
                game.view,
                lambda: read_waiting(api),
                lambda: events_from(stream),
            ):
                with refused("TRY_AGAIN"):
                    await attempt()
        lanes = await cluster.sql("SELECT * FROM kosyak_lanes")
        await asyncio.sleep(2.5)
        assert not await is_serving(api)
        assert await cluster.sql("SELECT * FROM kosyak_lanes") == lanes
        assert await cluster.sql("SELECT version FROM kosyak_tables") == "1"
        assert "stop this replica" in cluster.replicas[0].server.log


async def test_a_failover_to_before_the_migration_needs_no_operator(own_postgres, first_release):
    url = own_postgres.new_database()
    async with old_server(first_release, url) as old:
        game = await old.create(*HANDS)
    backup = own_postgres.back_up()
    async with running_cluster(own_postgres, url=url) as cluster:
        a, b = (replica.patient for replica in cluster.replicas)
        await game.via(a).move(0, 1, "7H")
        _, cursor = await read_waiting(a)
        await cluster.fail_over(backup)
        await game.via(b).move(0, 1, "2C")
        await game.via(a).move(1, 2, "3C")
        assert moves_in(await game.via(a).events()) == ["2C", "3C"]
        with refused("BAD_CURSOR"):
            await read_waiting(a, cursor)
        assert await cluster.sql("SELECT * FROM kosyak_schema") == str(len(schema.MIGRATIONS))
    assert cluster.faults() == []


@pytest.mark.parametrize("published", ["while empty", "in format 1", "while running"])
async def test_a_publication_of_all_tables_stops_nothing(published, postgres, first_release):
    url, publish = postgres.new_database(), "CREATE PUBLICATION p FOR ALL TABLES"
    if published == "in format 1":
        async with old_server(first_release, url) as old:
            await (await old.create(*HANDS)).ask("Resign", 0)
            await old.create(*HANDS)
    if published != "while running":
        postgres.sql(url, publish)
    async with running_cluster(postgres, url=url, replicas=1) as cluster:
        if published == "while running":
            await cluster.sql(publish)
        [replica] = cluster.replicas
        game = await replica.api.create(*HANDS)
        await game.ask("DeleteGame", game.host)
        await replica.restart()
        await (await replica.patient.create(*HANDS)).ask("Resign", 0)
        without_a_key = """SELECT relname FROM pg_class c
            WHERE relname LIKE 'kosyak%' AND relkind = 'r'
            AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)"""
        assert await cluster.sql(without_a_key) == ""
