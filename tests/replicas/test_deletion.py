"""Deleting games: damaged ones, watched ones, and those whose time is up."""

import asyncio
from contextlib import aclosing

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, events_from, kinds, refused
from tests.harness.clock import ManualClock
from tests.harness.cluster import running_cluster
from tests.harness.feeds import read_feed, read_waiting
from tests.harness.servers import server_in_this_process
from tests.harness.stores import DAMAGE, query

HANDS = "7H 2C 9D", "8S 3C 4D"
QUICK = "--heartbeat", "20ms"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, new_store):
    return new_store(request.param)


async def count(store, table):
    return (await query(store, f"SELECT count(*) FROM kosyak_{table}"))[0][0]


async def test_a_host_can_delete_a_game_with_any_damage(store):
    clock, damaged = ManualClock(), {}
    async with server_in_this_process(store, "grpc", clock) as api:
        sound = await api.create(*HANDS)
        for damage in DAMAGE:
            for is_live in (True, False):
                game = await api.create(*HANDS, host_data={"labels": {"cup": "1"}})
                await game.play("7H 8S")
                if not is_live:
                    await game.ask("Resign", 0)
                damaged[damage, is_live] = game
    for (damage, _), game in damaged.items():
        await DAMAGE[damage](store, game.id)

    flags = *QUICK, "--max-live-games", "2"
    async with server_in_this_process(store, "grpc", clock, *flags) as api:
        assert sound.id in (await read_waiting(api))[0]
        assert len((await api.call(pb.ListGamesRequest(), API_KEY)).games) == len(damaged) + 1
        await clock.advance(1)
        for (damage, _), game in damaged.items():
            game = game.via(api)
            if damage != "keys":
                with refused("NOT_ALLOWED"):
                    await game.ask("DeleteGame", 0)
            await game.ask("DeleteGame", API_KEY if damage == "keys" else game.host)
            with refused("GAME_NOT_FOUND"):
                await game.view(API_KEY)

        fed = [entry.game for entry in await read_feed(api)]
        assert sorted(game.game_id for game in fed) == sorted(g.id for g in damaged.values())
        assert all(game.deleted and not game.result.hands for game in fed)
        assert (await read_waiting(api))[0].keys() == {sound.id}
        # They no longer count as live.
        await api.create()
        with refused("LIMIT_REACHED"):
            await api.create()
    assert await count(store, "tags") == 0


@pytest.mark.slow
async def test_every_watcher_on_another_replica_sees_a_deleted_game_end(postgres):
    async def watch_a_deletion(deals_again):
        game = await here.patient.create(*HANDS)
        async with aclosing(game.via(there.api).stream(1)) as stream:
            await anext(stream)
            if deals_again:
                await game.ask("AbortGame", game.host)
                await game.next(0)
            await game.ask("DeleteGame", game.host)
            return kinds(await events_from(stream))

    async with running_cluster(postgres) as cluster:
        here, there = cluster.replicas
        for _ in range(5):
            endings = await asyncio.gather(*(watch_a_deletion(n % 4 == 0) for n in range(20)))
            assert endings == [["game_ended"]] * 20


@pytest.mark.slow
async def test_a_replica_that_looks_only_after_the_deletion_shows_nothing_erased(postgres):
    async with running_cluster(postgres) as cluster:
        here, there = cluster.replicas
        game = await here.api.create(*HANDS)
        # Not a seat's stream: the replica could be stopped while it stores that seat's presence.
        async with aclosing(game.via(there.api).stream(game.host)) as stream:
            await anext(stream)
            async with there.stopped():
                await game.play("7H")
                await game.ask("DeleteGame", game.host)
            with refused("GAME_NOT_FOUND"):
                await anext(message async for message in stream if message.events)


async def test_no_rematch_is_dealt_while_a_live_game_is_deleted(postgres):
    async with server_in_this_process(postgres.new_database(), "grpc", ManualClock()) as api:
        game = await api.create(*HANDS)
        async with aclosing(game.stream(0)) as stream:
            await anext(stream)
            deleting = asyncio.create_task(game.ask("DeleteGame", game.host))
            await events_from(stream)
        with refused("GAME_NOT_FOUND"):
            await game.next(0)
        await deleting


async def test_both_retentions_leave_only_a_tombstone_and_cursors_know_what_was_dropped(store):
    clock, flags = ManualClock(), ("--retention", "1m", "--feed-retention", "1h", *QUICK)

    async def finish_a_game():
        game = await api.create(players=[{"name": "Ann"}] * 2, host_data={"player_ids": ["a", "b"]})
        await game.ask("Resign", 0)
        return game

    async with server_in_this_process(store, "grpc", clock, *flags) as api:
        games = [await finish_a_game() for _ in range(3)]
        cursors = [entry.cursor for entry in await read_feed(api)]
        await clock.advance(60)
        assert await count(store, "events") == 0
        assert [entry.cursor for entry in await read_feed(api)] == cursors
        await clock.advance(3600)
        assert await count(store, "results") == 1

        assert await read_feed(api) == [] == await read_feed(api, cursors[-1])
        later = await finish_a_game()
        for cursor in ("", cursors[-1]):
            assert [entry.game.game_id for entry in await read_feed(api, cursor)] == [later.id]
        for cursor in cursors[:-1]:
            with refused("BAD_CURSOR", "--feed-retention"):
                await read_feed(api, cursor)

        await games[0].ask("DeleteGame", games[0].host)
        with refused("GAME_NOT_FOUND"):
            await games[0].view(0)
        await later.ask("DeleteGame", later.host)
        assert await count(store, "events") == 0
    assert [await count(store, table) for table in ("games", "tags")] == [0, 0]
    assert (await query(store, "SELECT max(length(access)) FROM kosyak_access"))[0][0] <= 40
