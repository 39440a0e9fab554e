"""A store has one time, and trouble anywhere in it extends a turn.

The servers are real, and so is their time. So a bound on a length is far from the right value, and
from the wrong one too.
"""

import asyncio
import time
from contextlib import aclosing

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_clocks import pass_the_deadline
from tests.harness.api import API_KEY, GrpcApi, eventually
from tests.harness.clock import ManualClock
from tests.harness.cluster import running_cluster
from tests.harness.false_clock import ServerWithFalseClock
from tests.harness.load import Persistent
from tests.harness.proxy import COMMIT
from tests.harness.servers import server_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.timeout(120)]

HANDS = "7H 2C 9D", "8S 3C 4D"


async def clocked(api, seconds):
    game = await api.create(*HANDS, turn_timeout={"seconds": seconds})
    await game.ask("StartClock", game.host)
    return game


def deadline(view):
    return view.turn_deadline.ToMicroseconds() / 1e6


async def next_view(stream, condition=lambda view: True):
    while not ((message := await anext(stream)).HasField("game") and condition(message.game)):
        pass
    return message.game


async def first_turns_length(game):
    await game.wait_until(lambda view: view.turn > 1)
    events = await game.events()
    [started] = [event.time for event in events if event.HasField("clock_started")]
    moved = next(event.time for event in events if event.mover == pb.MOVER_CLOCK)
    return (moved.ToMicroseconds() - started.ToMicroseconds()) / 1e6


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_false_clock_leaves_no_trace_once_it_is_corrected(kind, new_store, tmp_path):
    flags = "--store", new_store(kind), "--api-key", API_KEY
    server = ServerWithFalseClock(tmp_path, *flags, seconds=3600)
    try:
        async with Persistent(GrpcApi(server.address)) as api:
            long = await clocked(api, 600)
            await asyncio.sleep(2)
            await asyncio.to_thread(server.stop)
            server.set_system_clock(0)
            await asyncio.to_thread(server.restart)
            assert 540 < deadline(await long.view()) - time.time() < 601
            assert 1.9 < await first_turns_length(await clocked(api, 2)) < 60

            bots = await api.create(*HANDS, players=[{}, {"bot": "greedy"}])
            for seconds in (-600, 600):
                server.set_system_clock(seconds)
                await asyncio.sleep(3)
                now = time.time() + seconds * (kind == "sqlite")
                assert 500 < deadline(await long.view()) - now < 601
                if seconds < 0:
                    await bots.move(0, 1, "7H")
                    await bots.wait_until(lambda view: view.turn > 2)
            assert (await long.view()).turn == 1
    finally:
        server.kill()


async def test_replicas_whose_clocks_differ_agree_on_a_turn(postgres):
    async with running_cluster(postgres, false_clocks=True) as cluster:
        for replica, seconds in zip(cluster.replicas, (-300, 300), strict=True):
            replica.server.set_system_clock(seconds)
            await asyncio.to_thread(replica.server.stop)
        await asyncio.gather(*(replica.restart() for replica in cluster.replicas))
        behind, ahead = (replica.patient for replica in cluster.replicas)
        games = [await clocked(behind, 4), await clocked(ahead, 4)]
        async with aclosing(games[0].via(ahead).stream(0)) as stream:
            assert abs(deadline(await next_view(stream)) - time.time()) < 60
            for game in games:
                assert 3.9 < await first_turns_length(game) < 60


async def test_a_far_replica_says_so_and_stops_nobodys_clock(postgres):
    async with running_cluster(postgres) as cluster:
        near, far = cluster.replicas
        far.proxy.delay = 0.08
        game = await clocked(near.patient, 600)
        before = deadline(await game.view())

        async def has_said_so():
            return "the database is far away" in far.server.log

        await eventually(has_said_so)
        assert deadline(await game.view()) - before < 3


async def test_nor_do_a_replicas_late_heartbeats(postgres):
    async with running_cluster(postgres) as cluster:
        sound, sick = cluster.replicas
        game = await clocked(sound.patient, 600)
        before = deadline(await game.view())
        for _ in range(5):
            await sick.proxy.hold(COMMIT)
            await asyncio.sleep(2.5)
            sick.proxy.thaw()
        await asyncio.sleep(2)
        assert deadline(await game.view()) - before < 2


async def test_a_turn_is_extended_while_a_crowd_of_games_is_loaded(new_store):
    clock, flags = ManualClock(), ("--cached-games", "1")
    async with server_in_this_process(new_store("sqlite"), "grpc", clock, *flags) as api:
        attaches = [{"game_id": (await api.create()).id, "token": API_KEY} for _ in range(400)]
        game = await clocked(api, 60)
        await clock.advance(1)
        commands = [{"attachment": n, "attach": each} for n, each in enumerate(attaches)]
        seats, attached = api.stub.StreamSeats([pb.StreamSeatsRequest(commands=commands)]), 0
        while attached < len(attaches):
            attached += len((await seats.read()).notices)
        seats.cancel()
        assert (await pass_the_deadline(game, clock)).turn == 1


async def test_a_frozen_replica_costs_its_seats_no_turn(postgres):
    async with running_cluster(postgres) as cluster:
        frozen, sound = cluster.replicas
        # The sound replica has the timer, and must not use it before it has heard from the other.
        game = await clocked(sound.patient, 4)
        first = deadline(await game.view())
        await asyncio.sleep(first - time.time() - 0.5)
        async with frozen.stopped():
            await game.wait_until(lambda view: view.turn > 1 or deadline(view) > first + 25)
        assert (await game.via(frozen.patient).move(0, 1, "7H")).turn == 2


async def test_a_dead_replica_keeps_no_seat_connected_and_in_the_end_is_no_trouble(postgres):
    async with running_cluster(postgres) as cluster:
        dying, other = cluster.replicas
        game = await other.patient.create(*HANDS)
        request = pb.StreamEventsRequest(game_id=game.id, follow_table=True)

        def is_connected(*seats):
            return lambda view: [seat.connected for seat in view.seats] == [0 in seats, 1 in seats]

        async with (
            aclosing(other.api.stream(request, game.spectator)) as watcher,
            aclosing(game.via(dying.api).stream(0)) as staying,
        ):
            await anext(staying)
            await game.via(dying.api).view(1)
            await next_view(watcher, is_connected(0, 1))
            await next_view(watcher, is_connected(0))
            await asyncio.to_thread(dying.server.kill)
            await next_view(watcher, is_connected())
        assert await first_turns_length(await clocked(other.patient, 1)) < 25
