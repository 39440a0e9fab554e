"""Stores that earlier releases wrote meet today's server."""

import asyncio
from contextlib import AsyncExitStack, aclosing
from datetime import datetime

import pytest
from google.protobuf.json_format import MessageToDict
from prometheus_client import REGISTRY

from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_clocks import pass_the_deadline, seconds_left
from tests.data.every_kind import HANDS, Pinned, all_shown_of
from tests.harness.api import API_KEY, events_from, eventually, moves_in, refused
from tests.harness.clock import ManualClock
from tests.harness.cluster import running_cluster
from tests.harness.feeds import read_feed, read_waiting
from tests.harness.probes import is_serving
from tests.harness.servers import server_in_this_process
from tests.harness.stores import DAMAGE_IN_ANY_FORMAT, connect, query
from tests.service.test_stored_formats import PINNED, holds

QUICK = "--heartbeat", "200ms"
# The pinned games get older every day.
FOR_EVER = "--idle-timeout", "36500d"
FIRST = Pinned(1)
DEADLINES = {"turnDeadline", "showUpDeadline"}


def serving(pinned, store):
    """Ten seconds after the store was pinned."""
    clock = ManualClock(pinned.notes["time"] + 10)
    return server_in_this_process(store, "grpc", clock, *QUICK)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_store_with_games_of_every_kind_migrates_whole(kind, version, new_store):
    pinned = Pinned(version)
    store = await pinned.copy_to(new_store(kind))
    for damage, cause in DAMAGE_IN_ANY_FORMAT.items():
        await cause(store, pinned.game(damage).id)

    async with serving(pinned, store) as api:
        listing = (await api.call(pb.ListGamesRequest(), API_KEY)).games
        listed = {game.game_id: game for game in listing}
        waiting, cursor = await read_waiting(api)
        for name, (old, old_record) in pinned.notes["shown"].items():
            game = pinned.game(name, api)
            new, record = await all_shown_of(game)
            view, summary = new["game"], MessageToDict(listed[game.id])
            # A deadline moves by the time that the service was down.
            for field in old["game"].keys() & DEADLINES:
                was, now = map(datetime.fromisoformat, (old["game"].pop(field), view[field]))
                assert 0 <= (now - was).total_seconds() < 30, name
            for seat in old["game"]["seats"]:
                seat.pop("connected", None)
            assert holds(new, old) and holds(record, old_record), name
            for field in ("turn", "seatToMove", "rules", "dealKind", "result", *DEADLINES):
                assert summary.get(field) == view.get(field), (name, field)
            waits = "result" not in view and name != "bot to move"
            assert waiting.get(game.id) == (listed[game.id] if waits else None), name
        live, deleted = pinned.game("live", api), pinned.game("deleted", api)
        assert live.id in (await read_waiting(api, player_id="bob"))[0]
        assert live.id not in (await read_waiting(api, player_id="ann"))[0]

        feed = await read_feed(api)
        assert [entry.cursor for entry in feed] == pinned.notes["feed"]
        assert [entry.game for entry in feed[:-1]] == [listed[e.game.game_id] for e in feed[:-1]]
        assert feed[-1].game.deleted and not feed[-1].game.result.hands
        request = pb.ListGamesRequest(page_token=pinned.notes["page"])
        assert (await api.call(request, API_KEY)).games == listing[3:]

        await deleted.ask("DeleteGame", deleted.host)
        with refused("GAME_NOT_FOUND"):
            await api.create(*HANDS, idempotency_secret=pinned.notes["secret"])
        for damage in DAMAGE_IN_ANY_FORMAT:
            await (game := pinned.game(damage, api)).ask("DeleteGame", game.host)
        await live.play("8S")
        assert (await read_waiting(api, cursor))[0].keys() == {live.id}
        assert len(await read_feed(api, feed[-1].cursor)) == len(DAMAGE_IN_ANY_FORMAT)
        live_games = await api.call(pb.ListGamesRequest(state=pb.GAME_STATE_LIVE), API_KEY)
        assert REGISTRY.get_sample_value("kosyak_live_games") == len(live_games.games)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_the_clocks_of_an_earlier_store_go_on(kind, version, new_store):
    pinned = Pinned(version)
    store, clock = await pinned.copy_to(new_store(kind)), ManualClock(pinned.notes["time"] + 7200)
    async with server_in_this_process(store, "grpc", clock, *FOR_EVER) as api:
        running = pinned.game("clock started", api)
        assert seconds_left(await running.view(), clock) == pytest.approx(86_400, abs=10)
        if version >= 3:
            stopped, waiting = pinned.game("clock stopped", api), pinned.game("wait stopped", api)
            left = (await stopped.view()).turn_time_left.ToMicroseconds() / 1e6
            assert seconds_left((await stopped.ask("StartClock", API_KEY)).game, clock) == left
            view = (await waiting.ask("StartClock", API_KEY)).game
            assert view.show_up_deadline.seconds - clock.now() / 1e6 == pytest.approx(3600, abs=10)
        # The upgrade was a restart, so the turn is extended once.
        assert [(await pass_the_deadline(running, clock)).turn for _ in range(2)] == [1, 2]
        await pinned.game("bot to move", api).wait_until(lambda view: view.turn > 1)
        if version >= 3:
            assert (await stopped.wait_until(lambda view: view.turn > 1)).turn == 2
            await waiting.wait_until(lambda view: view.HasField("turn_deadline"))


async def test_a_damaged_summary_leaves_no_hands_in_the_feed(new_store):
    store, game = await FIRST.copy_to(new_store("sqlite")), FIRST.game("resigned")
    await query(store, "UPDATE kosyak_games SET summary = $1 WHERE id = $2", b"\xff" * 9, game.id)
    async with serving(FIRST, store) as api:
        await game.via(api).ask("DeleteGame", game.host)
        [entry] = [entry for entry in await read_feed(api) if entry.game.game_id == game.id]
    assert entry.game.result.winners == [1] and not entry.game.result.hands


@pytest.mark.slow
async def test_a_migration_outlasts_a_deadlock_with_an_old_listing(postgres):
    async def until_waiting(table):
        sql = f"SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'kosyak_{table}'::regclass"
        await eventually(lambda: query(url, sql))

    url, game = await FIRST.copy_to(postgres.new_database()), FIRST.game("clock not started")
    async with AsyncExitStack() as stack:
        feed, listing = [await connect(url) for _ in range(2)]
        await feed.execute("BEGIN; SELECT FROM kosyak_results")
        starting = asyncio.create_task(
            stack.enter_async_context(running_cluster(postgres, *FOR_EVER, url=url, replicas=1))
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


@pytest.mark.slow
async def test_a_replica_of_today_is_fenced_off_by_a_later_format(postgres):
    def rows():
        dump = postgres.dump(cluster.url, "--data-only", "--inserts")
        return [line for line in dump.splitlines() if line.startswith("INSERT")]

    async with running_cluster(postgres, *QUICK, replicas=1) as cluster:
        api = cluster.replicas[0].api
        game = await api.create(*HANDS)
        async with aclosing(game.stream(1)) as stream:
            await anext(stream)
            await cluster.sql("LOCK kosyak_schema; UPDATE kosyak_schema SET version = version + 1")
            before = await asyncio.to_thread(rows)
            for attempt in (
                lambda: game.move(0, 1, "7H"),
                game.view,
                lambda: read_waiting(api),
                lambda: events_from(stream),
            ):
                with refused("TRY_AGAIN"):
                    await attempt()
        await asyncio.sleep(2.5)
        assert not await is_serving(api)
        assert await asyncio.to_thread(rows) == before
        assert "stop this replica" in cluster.replicas[0].server.log


@pytest.mark.slow
async def test_a_failover_to_before_the_migration_needs_no_operator(own_postgres):
    url, game = await FIRST.copy_to(own_postgres.new_database()), FIRST.game("clock not started")
    backup = own_postgres.back_up()
    async with running_cluster(own_postgres, *FOR_EVER, url=url) as cluster:
        a, b = (replica.patient for replica in cluster.replicas)
        await game.via(a).move(0, 1, "7H")
        _, cursor = await read_waiting(a)
        await cluster.fail_over(backup)
        await game.via(b).move(0, 1, "2C")
        await game.via(a).move(1, 2, "3C")
        assert moves_in(await game.via(a).events()) == ["2C", "3C"]
        with refused("BAD_CURSOR"):
            await read_waiting(a, cursor)
        assert await cluster.sql("SELECT * FROM kosyak_schema") == str(PINNED[-1])
    assert cluster.faults() == []


@pytest.mark.slow
@pytest.mark.parametrize("published", ["while empty", "in format 1", "while running"])
async def test_a_publication_of_all_tables_stops_nothing(published, postgres):
    url, publish = postgres.new_database(), "CREATE PUBLICATION p FOR ALL TABLES"
    if published == "in format 1":
        await FIRST.copy_to(url)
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


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_live_game_that_a_seat_dealt_still_binds_nobody_else(kind, new_store):
    pinned = Pinned(3)
    async with serving(pinned, await pinned.copy_to(new_store(kind))) as api:
        view = (await pinned.game("second at its table", api).ask("Resign", API_KEY, seat=1)).game
        assert view.result.abort_cause == pb.ABORT_CAUSE_NO_OPPONENT
