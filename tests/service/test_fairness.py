"""One caller's work never stalls or ends another's game. The benchmarks have the times."""

import asyncio
import os
import resource
from uuid import uuid4

import pytest
from prometheus_client import REGISTRY

from kosyak.internal.errors import TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls.service import Service
from kosyak_service._queues.fair import FairQueue
from kosyak_service._store import commit, queries
from kosyak_service._table import keys, referee
from kosyak_service._table.game_log import GameLog
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, Refused, eventually, refused
from tests.harness.clock import ManualClock
from tests.harness.long_game import play_long_game
from tests.harness.servers import server_in_this_process
from tests.harness.stores import sqlite_steps


def server(*flags, store="memory", transport="grpc"):
    return server_in_this_process(store, transport, ManualClock(), *flags)


async def test_callers_take_turns_and_the_excess_is_refused():
    queue, served = FairQueue("things", at_once=1, most_a_caller=3, most=5), []

    async def work(caller):
        async with queue.turn(caller):
            await asyncio.sleep(0)
            served.append(caller)

    tasks = [asyncio.create_task(work(caller)) for caller in "aaaaabcd"]
    await asyncio.sleep(0)
    tasks[2].cancel()
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert [n for n, outcome in enumerate(outcomes) if isinstance(outcome, TryAgain)] == [4, 7]
    assert "".join(served) == "aabca"
    assert REGISTRY.get_sample_value("kosyak_shed_total", {"limit": "things"}) == 2
    await work("e")


@pytest.mark.parametrize("burst", ["CreateGame", "ListGames"])
@pytest.mark.parametrize("method", ["Play", "Pass", "GetGame"])
async def test_a_move_is_taken_before_a_burst_that_came_first(monkeypatch, burst, method):
    taken, call = [], Service.call
    monkeypatch.setattr(Service, "call", lambda *a: taken.append(a[1]) or call(*a))
    async with server() as api:
        await api.channel.channel_ready()
        paths = [f"/kosyak.v1.KosyakService/{name}" for name in [burst] * 500 + [method]]
        # The server shares this loop, so it takes none of the calls before all are sent.
        calls = [api.channel.unary_unary(path)(b"") for path in paths]
        await asyncio.gather(*calls, return_exceptions=True)
    assert taken.index(method) < 400


async def test_a_host_cannot_make_a_table_grow_without_end(monkeypatch):
    monkeypatch.setattr(referee, "_MOST_EVENTS", 6)
    monkeypatch.setattr(keys, "_ISSUED_REMEMBERED", 3)
    sizes, write = [], commit.write

    def noting(changes, lane):
        rows = [row for change in changes for sql, row in change.rows if sql == commit.SET_ACCESS]
        sizes.extend(len(access) for _, access in rows)
        return write(changes, lane)

    monkeypatch.setattr(commit, "write", noting)
    async with server() as api:
        game = await api.create()
        for _ in range(5):
            await game.ask("ReplaceToken", game.host, seat=0, idempotency_secret=str(uuid4()))
        with refused("LIMIT_REACHED", "6 events"):
            await game.change_seat(0, bot="greedy")
        assert sizes[2] < sizes[3] == sizes[5]
        await game.ask("AbortGame", game.host)
        await game.change_seat(0, bot="greedy")


async def how_many(attempt):
    for count in range(1000):
        try:
            await attempt()
        except Refused as refusal:
            assert refusal.reason == "LIMIT_REACHED" and "share" in refusal.message
            return count
    pytest.fail("it was never refused")


async def test_a_seat_that_keeps_dealing_leaves_new_games_for_the_others():
    async with server("--new-games-burst", "20", "--new-games-per-second", "1") as api:
        game, quiet = await api.create(), await api.create()

        async def deal_again():
            nonlocal game
            await game.ask("Resign", 0)
            game = await game.next(0)

        assert await how_many(deal_again) == 9
        await quiet.ask("Resign", 0)
        await quiet.next(0)
        await api.create()


@pytest.mark.parametrize("transport", ["grpc", "connect"])
@pytest.mark.parametrize("limit", ["--new-games-burst", "--max-live-games"])
async def test_an_anonymous_address_leaves_new_games_for_the_others(transport, limit):
    flags = ("--allow-anonymous", "--trusted-proxy", "127.0.0.1", limit, "20")
    async with server(*flags, transport=transport) as api:

        def create(address):
            request = pb.CreateGameRequest(players=[{}, {}])
            return api.call(request, **{"x-forwarded-for": address})

        assert await how_many(lambda: create("192.0.2.1")) == 10
        await create("192.0.2.2")
        await api.create()


@pytest.mark.parametrize("transport", ["grpc", "connect"])
async def test_a_long_game_is_replayed_in_pages_and_only_for_its_own_table(
    transport, new_store, monkeypatch
):
    store, pages, caught_up = new_store("sqlite"), [], GameLog.caught_up
    async with server(store=store) as api:
        game = await play_long_game(api, 600)
        ended, events = await game.wait_for_end(), await game.events()
        record = (await game.ask("ExportGame", None)).record
    assert len(events) > 500

    def counted(log, stored_events):
        longer = caught_up(log, stored_events)
        pages.append(len(longer.events) - len(log.events))
        return longer

    monkeypatch.setattr(GameLog, "caught_up", counted)
    async with server(store=store, transport=transport) as api:
        game = game.via(api)
        for _ in ("as the table's latest game", "as an earlier one"):
            pages.clear()
            for attempt in (game.view("wrong"), game.table("wrong"), anext(game.stream("wrong"))):
                with refused("BAD_TOKEN"):
                    await attempt
            with refused("GAME_NOT_FOUND"):
                await api.call(pb.GetGameRequest(game_id=f"{ended.table_id}-9"), "wrong")
            assert not pages
            assert await game.events() == events and 0 < max(pages) <= 100
            assert (await game.view()).result == ended.result
            assert (await game.ask("ExportGame", None)).record == record
            second = await game.next(game.host)
            await second.ask("AbortGame", game.host)
        pages.clear()
        await game.ask("DeleteGame", game.host)
        assert not pages


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_listing_or_a_poll_walks_its_rarest_filter(kind, new_store, monkeypatch):
    monkeypatch.setattr(queries, "_MANY", 4)

    async def work_of(request):
        # The least of three, since the server's own chores can fall into any call.
        counts = []
        for _ in range(3):
            steps.clear()
            found = (await api.call(request, API_KEY)).games
            counts.append(len(steps))
        return min(counts), [summary.game_id for summary in found]

    with sqlite_steps(10) as steps:
        async with server(store=new_store(kind)) as api:
            for n in range(100):
                labels = {"a": "all", "m": f"{n}", "z": "all"}
                game = await api.create(host_data={"labels": labels})
            for request in (pb.ListGamesRequest, pb.PollWaitingGamesRequest):
                of_all, _ = await work_of(request(labels={"a": "all"}, page_size=100))
                for labels in ({"m": "99"}, {"a": "all", "m": "99"}, {"m": "99", "z": "all"}):
                    work, found = await work_of(request(labels=labels))
                    assert found == [game.id]
                    if kind == "sqlite":
                        assert work < of_all / 10


async def test_a_burst_of_bot_tables_is_played_a_few_at_a_time_and_to_the_end(monkeypatch):
    sizes, write = [], commit.write
    monkeypatch.setattr(commit, "write", lambda *a: sizes.append(len(a[0])) or write(*a))
    async with server() as api:
        bots = {"players": [{"bot": "greedy"}] * 2, "rules": {"turn_limit": 6}}
        games = await asyncio.gather(*(api.create(**bots) for _ in range(150)))
        for game in games:
            await game.wait_for_end()
    assert max(sizes) <= 20


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to set another's limit")
async def test_a_server_out_of_descriptors_delays_a_bot_and_does_not_end_its_game(new_store):
    with running_server("--store", new_store("sqlite")) as running:
        async with GrpcApi(running.address) as api:
            await api.create()
            limits = resource.prlimit(running.pid, resource.RLIMIT_NOFILE)
            used = {int(fd) for fd in os.listdir(f"/proc/{running.pid}/fd")}  # noqa: PTH208
            lowest_free = min(set(range(len(used) + 1)) - used)
            resource.prlimit(running.pid, resource.RLIMIT_NOFILE, (lowest_free, limits[1]))
            game = await api.create(players=[{"bot": "strong"}, {}], dealer=1)

            async def has_waited(times):
                return running.log.count("a bot has to wait") >= times

            await eventually(lambda: has_waited(2))
            resource.prlimit(running.pid, resource.RLIMIT_NOFILE, limits)
            view = await game.wait_until(lambda view: view.turn > 1 or view.HasField("result"))
    assert not view.HasField("result") and "bot failed" not in running.log
