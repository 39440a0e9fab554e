"""Two real server processes on one PostgreSQL."""

import asyncio
from contextlib import ExitStack, aclosing
from dataclasses import dataclass

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi, events_from, eventually, refused, without_presence
from tests.harness.load import Load, Persistent
from tests.harness.probes import is_serving
from tests.harness.stores import query


@dataclass
class Cluster:
    postgres: object
    url: str
    servers: list
    apis: list

    def cut_notifications(self):
        cut = self.postgres.sql(
            self.url,
            """SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
               WHERE datname = current_database() AND application_name = 'kosyak-listener'""",
        )
        return int(cut)


@pytest.fixture
async def cluster(postgres):
    url = postgres.new_database()
    with ExitStack() as stack:
        # Both at once, so that they race to migrate.
        starting = [running_server("--store", url, "--heartbeat", "300ms") for _ in range(2)]
        servers = await asyncio.gather(
            *(asyncio.to_thread(stack.enter_context, each) for each in starting)
        )
        async with GrpcApi(servers[0].address) as one, GrpcApi(servers[1].address) as other:
            yield Cluster(postgres, url, servers, [one, other])
    for server in servers:
        assert '"event": "fault"' not in server.log


@pytest.mark.slow
async def test_games_go_on_through_every_kind_of_failure(cluster):
    api, fed = Persistent(*cluster.apis), []

    async def consume():
        async for message in api.stream(pb.StreamResultsRequest()):
            fed.extend(entry.game.game_id for entry in message.entries)

    def restart_the_database():
        cluster.postgres.stop()
        cluster.postgres.start()

    consumer = asyncio.create_task(consume())
    async with Load(api, tables=10) as load:
        for server in cluster.servers:
            await load.make_moves(60)
            server.kill()
            await load.make_moves(60)
            await asyncio.to_thread(server.restart)
            await load.make_moves(60)
            await asyncio.to_thread(restart_the_database)
            await load.make_moves(60)
            await eventually(lambda: asyncio.to_thread(cluster.cut_notifications))

    async def all_were_fed():
        return consumer.done() or len(fed) >= len(load.finished)

    await eventually(all_were_fed)
    consumer.cancel()
    assert len(load.finished) >= 20 and sorted(fed) == sorted(load.finished)


async def test_an_old_cache_refuses_no_good_move_and_accepts_no_replaced_token(cluster):
    # With no stream open, a replica does not follow notifications: its cache is old each time.
    here = await cluster.apis[0].create("2C 2D 7S", "8S 9S 10S")
    there = here.via(cluster.apis[1])
    await there.move(0, 1, "2C")
    await here.move(1, 2, "pass")
    assert (await there.view()).turn == 3

    for attempt in (there.view, lambda t: there.move(t, 3, "7S"), lambda t: there.move(t, 1, "2C")):
        old = (await here.ask("ReplaceToken", here.host, seat=0)).seat_token
        assert (await there.view(old)).hand
        new = (await here.ask("ReplaceToken", here.host, seat=0)).seat_token
        with refused("BAD_TOKEN"):
            await attempt(old)

    await here.ask("AbortGame", here.host)
    assert (await there.ask("ExportGame", new)).record
    await here.ask("ReplaceToken", here.host, seat=0)
    with refused("BAD_TOKEN"):
        await there.ask("NextGame", new)
    second, again = await asyncio.gather(here.next(1), there.next(1))
    assert without_presence(await second.view(1)) == without_presence(await again.view(1))
    await second.ask("DeleteGame", second.host)
    with refused("GAME_NOT_FOUND"):
        await again.view()


async def test_a_change_that_was_never_announced_reaches_streams_at_a_heartbeat(postgres):
    url = postgres.new_database()
    with running_server("--store", url, "--heartbeat", "100ms") as server:
        async with GrpcApi(server.address) as api:
            game = await api.create("2C 7S", "8S 9S")
            async with aclosing(game.stream(1)) as stream:
                await anext(stream)
                # What another replica's deletion writes, without its NOTIFY.
                postgres.sql(
                    url, "DELETE FROM kosyak_games; UPDATE kosyak_tables SET version = version + 1"
                )
                with refused("GAME_NOT_FOUND"):
                    await events_from(stream)


async def test_bots_and_clocks_go_on_when_their_replica_dies(cluster):
    dying, surviving = cluster.apis
    bots = await dying.create(
        players=[{"bot": "greedy"}] * 2, bot_pace={"seconds": 1}, rules={"turn_limit": 2}
    )
    clocked = await dying.create("7S", "8S", turn_timeout={"seconds": 3})
    await clocked.via(surviving).view(0)
    await clocked.ask("StartClock", clocked.host)
    cluster.servers[0].kill()
    assert (await bots.via(surviving).wait_for_end()).result.winners
    assert (await clocked.via(surviving).wait_for_end()).seats[0].card_count == 0
    events = await clocked.via(surviving).events()
    [started, moved] = [e.time for e in events if e.HasField("clock_started") or e.mover]
    # The seat may have been connected to the dead replica, and needs time to find another.
    assert moved.seconds - started.seconds >= 30


async def test_a_replicas_restart_leaves_clocks_alone_but_an_outage_does_not(cluster):
    api = cluster.apis[0]
    game = await api.create(turn_timeout={"seconds": 3600})
    deadline = (await game.ask("StartClock", game.host)).game.turn_deadline.ToMicroseconds()
    await asyncio.to_thread(cluster.servers[1].restart)
    view = await game.via(Persistent(cluster.apis[1])).view()
    assert view.turn_deadline.ToMicroseconds() == deadline

    cluster.postgres.stop()
    try:
        with refused("TRY_AGAIN"):
            await game.view()
        assert not await is_serving(api)
        await asyncio.sleep(2)
    finally:
        cluster.postgres.start()
    await eventually(lambda: is_serving(api))
    assert (await game.view()).turn_deadline.ToMicroseconds() > deadline + 2_000_000


async def test_streams_end_if_the_database_goes_back_in_time(cluster):
    game = await cluster.apis[0].create("2C 7S", "8S 9S")
    [(dealt,)] = await query(cluster.url, "SELECT tail FROM kosyak_tables")
    await game.play("2C")
    async with aclosing(game.stream(1)) as stream:
        await anext(stream)
        await query(cluster.url, "UPDATE kosyak_tables SET version = 1, tail = $1", dealt)
        with refused("BAD_CURSOR", "lost events"):
            await events_from(stream)
    assert (await game.move(0, 1, "7S")).turn == 2
