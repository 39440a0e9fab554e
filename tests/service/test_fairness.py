"""One caller's work never stalls or ends another's game. The benchmarks have the times."""

import asyncio
import os
import resource
from contextlib import nullcontext
from operator import sub
from uuid import uuid4

import grpc
import pytest
from prometheus_client import REGISTRY

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, Refused, eventually, refused
from tests.harness.clock import ManualClock
from tests.harness.faults import locked, tables_in, until_waiting
from tests.harness.long_game import play_long_game
from tests.harness.servers import server_in_this_process
from tests.harness.stores import READS_EVENTS, query, sqlite_statements, sqlite_steps


def server(*flags, store="memory", transport="grpc"):
    return server_in_this_process(store, transport, ManualClock(), *flags)


def counted(name, **labels):
    """By all the servers that this process has run."""
    return REGISTRY.get_sample_value(name, labels) or 0


async def test_callers_take_turns_the_excess_is_refused_and_who_leaves_frees_a_place(postgres):
    async def listing(label):
        await api.call(pb.ListGamesRequest(labels={label: ""}), API_KEY)
        served.append(label)

    async def overflow():
        calls = [asyncio.create_task(listing("greedy")) for _ in range(400)]
        with refused("TRY_AGAIN", "too many listings"):
            await next(asyncio.as_completed(calls))
        return calls

    async def have_left():
        return counted("kosyak_tasks") < tasks + 20

    served, url = [], postgres.new_database()
    async with server(store=url) as api:
        shed = counted("kosyak_shed_total", limit="listings")
        async with locked(url, "kosyak_games", "ACCESS EXCLUSIVE"):
            under_way = [asyncio.create_task(listing("early")) for _ in range(4)]
            await until_waiting(url)
            tasks = counted("kosyak_tasks")
            for call in (left := await overflow()):
                call.cancel()
            await eventually(have_left)
            calls = [*await overflow(), asyncio.create_task(listing("modest"))]
            # One that needs no turn follows it, and so shows that it has arrived.
            with refused("INVALID_REQUEST"):
                await asyncio.create_task(api.call(pb.ListGamesRequest(page_size=-1), API_KEY))
        await asyncio.gather(*under_way, *left, *calls, return_exceptions=True)
    assert served.index("modest") < 100 and len(served) > 200
    assert counted("kosyak_shed_total", limit="listings") > shed


@pytest.mark.parametrize("burst", ["CreateGame", "ListGames"])
@pytest.mark.parametrize("method", ["Play", "Pass", "GetGame"])
async def test_a_move_is_taken_before_a_burst_that_came_first(burst, method):
    async def refusal(name):
        with pytest.raises(grpc.aio.AioRpcError):
            await api.channel.unary_unary(f"/kosyak.v1.KosyakService/{name}")(b"")
        answered.append(name)

    answered = []
    async with server() as api:
        await api.channel.channel_ready()
        # The server shares this loop, so it takes none of the calls before all are sent.
        await asyncio.gather(*map(refusal, [burst] * 500 + [method]))
    assert answered.index(method) < 400


@pytest.mark.slow
async def test_a_host_cannot_make_a_game_grow_without_end():
    async with server() as api:
        game = await api.create(turn_timeout={"seconds": 60})
        with refused("LIMIT_REACHED", "25000 events"):
            for _ in range(25_000):
                await game.ask("StopClock", game.host)
                await game.ask("StartClock", game.host)
        with refused("LIMIT_REACHED", "25000 events"):
            await game.change_seat(0, bot="greedy")
        await game.ask("AbortGame", game.host)
        await game.change_seat(0, bot="greedy")


@pytest.mark.slow
async def test_nor_what_a_table_remembers_of_its_tokens(postgres):
    async def largest_row_after(replacements):
        for _ in range(replacements):
            await game.ask("ReplaceToken", game.host, seat=0, idempotency_secret=str(uuid4()))
        rows = [f"SELECT length(t::text) FROM {table} t" for table in await tables_in(url)]
        return max(await query(url, " UNION ".join(rows)))[0]

    async with server(store=(url := postgres.new_database())) as api:
        game = await api.create()
        few, many, more = [await largest_row_after(count) for count in (10, 1000, 200)]
    assert few < many == pytest.approx(more, rel=0.001)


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


@pytest.fixture
def event_reads():
    with sqlite_statements(READS_EVENTS) as reads:
        yield reads


@pytest.mark.parametrize("transport", ["grpc", "connect"])
async def test_a_long_game_is_read_in_pages_and_only_for_its_own_table(
    transport, new_store, event_reads
):
    async def work_of(call, reason=None):
        event_reads.clear()
        with refused(reason) if reason else nullcontext():
            await call
        return len(event_reads)

    async with server(store=(store := new_store("sqlite"))) as api:
        game = await play_long_game(api, 600)
        ended, events = await game.wait_for_end(), await game.events()
        record = (await game.ask("ExportGame", None)).record
    assert len(events) > 500

    async with server(store=store, transport=transport) as api:
        game, unknown = game.via(api), pb.GetGameRequest(game_id=f"{ended.table_id}-9")
        for _ in ("as the table's latest game", "as an earlier one"):
            attempts = game.view("wrong"), game.table("wrong"), anext(game.stream("wrong"))
            for_strangers = [await work_of(attempt, "BAD_TOKEN") for attempt in attempts]
            for_strangers.append(await work_of(api.call(unknown, "wrong"), "GAME_NOT_FOUND"))
            assert await work_of(game.view()) > 5
            assert max(for_strangers) <= 1
            assert await game.events() == events
            assert (await game.view()).result == ended.result
            assert (await game.ask("ExportGame", None)).record == record
            second = await game.next(game.host)
            await second.ask("AbortGame", game.host)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_more_games_add_no_work_to_a_listing_or_a_poll_with_a_rare_label(kind, new_store):
    def create(label):
        return api.create(host_data={"labels": {"a": "all", "m": label, "z": "all"}})

    async def work_of(request):
        # The least of three, since the server's own chores can fall into any call.
        counts = []
        for _ in range(3):
            steps.clear()
            found = (await api.call(request, API_KEY)).games
            counts.append(len(steps))
            assert [summary.game_id for summary in found] == [rare.id]
        return min(counts)

    requests = [
        request(labels=labels)
        for request in (pb.ListGamesRequest, pb.PollWaitingGamesRequest)
        for labels in ({"m": "rare"}, {"a": "all", "m": "rare"}, {"m": "rare", "z": "all"})
    ]
    with sqlite_steps(10) as steps:
        async with server(store=new_store(kind)) as api:
            rare, work = await create("rare"), []
            for _ in range(2):
                await asyncio.gather(*(create("common") for _ in range(1200)))
                work.append([await work_of(request) for request in requests])
    if kind == "sqlite":
        assert work[1] == pytest.approx(work[0], abs=10)


async def test_a_burst_of_bot_tables_is_played_a_few_at_a_time_and_to_the_end():
    def changes_and_commits():
        return counted("kosyak_changes_total"), counted("kosyak_commit_seconds_count")

    bots = {"players": [{"bot": "greedy"}] * 2, "bot_pace": {"seconds": 1}}
    async with server_in_this_process("memory", "grpc", clock := ManualClock()) as api:
        games = [await api.create("7S", "8S", **bots) for _ in range(150)]
        before = changes_and_commits()
        await clock.advance(1)
        for game in games:
            await game.wait_for_end()
        changes, commits = map(sub, changes_and_commits(), before)
    assert 150 <= changes <= 20 * commits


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
