"""A call's work grows neither with other callers nor with history. The benchmarks have times."""

import asyncio
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, eventually, kinds, refused
from tests.harness.clock import ManualClock
from tests.harness.faults import locked, until_waiting
from tests.harness.feeds import read_waiting
from tests.harness.servers import server_in_this_process
from tests.harness.stores import READS_EVENTS, connect, query, sqlite_statements


def server(store, *flags):
    return server_in_this_process(store, "grpc", ManualClock(), *flags)


async def start_polls(api, *filters):
    """Each waits for the next turn that its filters take."""

    async def are_waiting():
        return REGISTRY.get_sample_value("kosyak_open_streams") == len(filters)

    async def poll(cursor, own):
        request = pb.PollWaitingGamesRequest(after_cursor=cursor, wait={"seconds": 60}, **own)
        return [game.game_id for game in (await api.call(request, API_KEY)).games]

    cursors = [(await read_waiting(api, **own))[1] for own in filters]
    polls = [asyncio.create_task(poll(*each)) for each in zip(cursors, filters, strict=True)]
    await eventually(are_waiting)
    return polls


async def test_a_turn_makes_no_work_for_the_polls_that_it_does_not_concern(new_store):
    with sqlite_statements("t.position >") as looks:
        async with server(new_store("sqlite")) as api:
            host_data = {"player_ids": ["a", "b"], "labels": {"cup": "1"}}
            others = [{"player_id": f"idle {number}"} for number in range(20)]
            polls = await start_polls(api, *others, {"labels": {"cup": "2"}})
            await asyncio.sleep(0.2)
            looks.clear()
            for _ in range(8):
                await (await api.create(host_data=host_data)).ask("Resign", 0)
                await asyncio.sleep(0.06)
            # On a slow machine each may look once, at its heartbeat.
            assert len(looks) <= len(polls) and not any(poll.done() for poll in polls)
            for poll in polls:
                poll.cancel()


async def test_a_turn_on_one_replica_wakes_the_polls_that_it_concerns_on_another(postgres):
    url = postgres.new_database()
    async with server(url) as here, server(url) as there:
        labels = {"cup": "1", "room": "2"}
        host_data = {"player_ids": ["a", "b"], "labels": labels}
        game = await here.create("7H 2C", "8S 3C", host_data=host_data)
        filters = [{}, {"player_id": "b"}, {"labels": labels}]
        filters += [{"labels": {key: value}} for key, value in labels.items()]
        polls = await start_polls(there, *filters)
        await asyncio.sleep(0.2)
        await game.play("7H")
        # Sooner than a heartbeat, at which a poll looks even if nothing woke it.
        async with asyncio.timeout(8):
            assert await asyncio.gather(*polls) == [[game.id]] * len(filters)


async def test_spectators_who_follow_from_an_earlier_game_share_its_replay(new_store):
    async def follow():
        request, events = pb.StreamEventsRequest(game_id=first.id, follow_table=True), []
        async with aclosing(api.stream(request, first.spectator)) as stream:
            while (message := await anext(stream)).game.game_id != second.id:
                events += message.events
        return events

    with sqlite_statements(f"SELECT group_concat({READS_EVENTS}, '') FROM") as reads:
        async with server(new_store("sqlite")) as api:
            first = await api.create(seed="short")
            await first.play_out()
            events, second = await first.events(), await first.next(first.host)
            for _ in "ab":
                assert await asyncio.gather(*(follow() for _ in range(150))) == [events] * 150
    assert 1 <= sum(sql.startswith("SELECT") for sql in reads) <= 2


async def test_spectators_may_pass_a_tokens_limit_while_the_server_is_half_empty():
    async def watch(who):
        await anext(await streams.enter_async_context(aclosing(game.stream(who))))

    flags = "--max-streams", "10", "--max-streams-per-token", "2"
    async with server("memory", *flags) as api, AsyncExitStack() as streams:
        game = await api.create()
        for _ in range(5):
            await watch(None)
        with refused("LIMIT_REACHED", "takes no more spectators"):
            await watch(None)
        game = await api.create()
        for who in (None, None, 0, 1):
            await watch(who)
        with refused("LIMIT_REACHED", "takes no more spectators"):
            await watch(None)


async def test_calls_that_were_given_up_behind_a_commit_are_dropped(postgres):
    async def under_way():
        return REGISTRY.get_sample_value("kosyak_tasks")

    async with server(url := postgres.new_database()) as api:
        game = await api.create()
        async with locked(url, "kosyak_tables"):
            first = asyncio.create_task(game.ask("ReplaceToken", API_KEY, seat=0))
            await until_waiting(url)
            idle = await under_way()
            rivals = [
                asyncio.create_task(game.ask("ReplaceToken", API_KEY, seat=1)) for _ in range(40)
            ]
            while await under_way() < idle + 80:
                await asyncio.sleep(0.01)
            for rival in rivals:
                rival.cancel()
            while await under_way() > idle + 5:
                await asyncio.sleep(0.01)
        await first
        await game.ask("Resign", 1)
        assert kinds(await game.events()).count("token_replaced") == 1


async def test_erasing_in_earlier_games_does_not_reload_the_live_one(new_store):
    with sqlite_statements(READS_EVENTS) as reads:
        async with server(new_store("sqlite")) as api:
            games = [await api.create(host_data={"player_ids": ["stays", "leaves"]})]
            for number in range(6):
                await games[-1].ask("AbortGame", API_KEY)
                if number == 5:
                    await games[-1].change_seat(1, API_KEY, player_id="comes")
                games.append(await games[-1].next(API_KEY))
            async with aclosing(games[-1].stream()) as stream:
                await anext(stream)
                reads.clear()
                await api.call(pb.ForgetPlayerRequest(player_id="leaves"), API_KEY)
                await games[0].ask("DeleteGame", API_KEY)
                await games[-1].ask("Resign", 0)
                assert (await anext(stream)).game.result.winners == [1]
                assert not reads
            assert (await games[1].ask("GetGame", API_KEY)).host_data.player_ids == ["stays", ""]


async def test_a_finished_game_takes_little_room(new_store):
    sizes, store = [], new_store("sqlite")
    for batch in "ab":
        async with server(store) as api:
            players = [{"bot": "greedy"}] * 2
            creations = (api.create(players=players, seed=f"{batch}{n}") for n in range(100))
            for game in await asyncio.gather(*creations):
                await game.wait_for_end()
        sizes.append(Path(store).stat().st_size)
    assert (sizes[1] - sizes[0]) / 100 < 3500


@pytest.mark.slow
async def test_a_backup_of_postgres_does_not_make_each_move_dearer_than_the_last(postgres):
    async def pages_read_by(games):
        sql = """SELECT sum(heap_blks_hit + heap_blks_read)::int FROM pg_statio_user_tables
                 WHERE relname IN ('kosyak_epochs', 'kosyak_service')"""
        others = """SELECT FROM pg_stat_activity
                    WHERE datname = current_database() AND application_name LIKE 'kosyak%'"""

        async def have_reported():
            return not await query(url, others)

        [(before,)] = await query(url, sql)
        async with server(url) as api:
            for _ in range(games):
                await (await api.create()).ask("Resign", 0)
        await eventually(have_reported)
        return ((await query(url, sql))[0][0] - before) / games

    url = postgres.new_database()
    async with server(url):
        await query(url, "VACUUM ANALYZE")
    await pages_read_by(1)
    async with await connect(url) as backup:
        await backup.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert await pages_read_by(100) * 1.5 > await pages_read_by(1000)
