"""The database goes back to a base backup under two replicas that keep running."""

import asyncio
from contextlib import aclosing, asynccontextmanager
from uuid import uuid4

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import (
    API_KEY,
    Refused,
    events_from,
    eventually,
    moves_in,
    refused,
    without_presence,
)
from tests.harness.cluster import running_cluster
from tests.harness.feeds import read_feed, read_waiting

pytestmark = pytest.mark.slow

HANDS = "7H 2C 9D", "8S 3C 4D"


@pytest.fixture(scope="module")
async def cluster(own_postgres):
    async with running_cluster(own_postgres, "--heartbeat", "200ms") as running:
        yield running
    assert running.faults() == []


@pytest.fixture
def a(cluster):
    return cluster.replicas[0].patient


@pytest.fixture
def b(cluster):
    return cluster.replicas[1].patient


@asynccontextmanager
async def lost_time(cluster):
    backup = await cluster.back_up()
    yield
    await cluster.fail_over(backup)


async def finish_a_game(api):
    game = await api.create(*HANDS)
    await game.ask("AbortGame", game.host)
    return game


async def test_a_version_that_comes_round_again_is_not_taken_for_the_lost_one(cluster, a, b):
    # Each game meets A's old cache with another call.
    games = refusing, accepting, reading, retried = [await a.create(*HANDS) for _ in range(4)]
    async with lost_time(cluster):
        for game in games:
            await game.move(0, 1, "7H")
    for game in games:
        await game.via(b).move(0, 1, "2C")

    with refused("CARD_DOES_NOT_FOLLOW"):
        await refusing.move(1, 2, "8S")
    await accepting.move(1, 2, "3C")
    assert moves_in(await accepting.via(b).events()) == ["2C", "3C"]
    assert without_presence(await reading.view(0)) == without_presence(await reading.via(b).view(0))
    with refused("STALE_TURN"):
        await retried.move(0, 1, "7H")
    assert (await refusing.play_out()).result.winners


async def test_a_history_that_has_grown_past_the_lost_one_is_read_afresh(cluster, a, b):
    game = await a.create(*HANDS)
    async with lost_time(cluster):
        await game.move(0, 1, "7H")
    await game.via(b).play("2C 3C 4D")
    assert moves_in(await game.events()) == ["2C", "3C", "4D"]


async def test_a_retry_of_a_lost_move_stores_it_again(cluster, a, b):
    game = await a.create(*HANDS)
    async with lost_time(cluster):
        await game.move(0, 1, "7H")
    await game.move(0, 1, "7H")
    assert moves_in(await game.via(b).events()) == ["7H"]


async def test_a_game_that_was_lost_whole_takes_no_move_and_can_be_made_again(cluster, a, b):
    secret = str(uuid4())
    async with lost_time(cluster):
        gone = await a.create(*HANDS)
        first = await a.create(*HANDS, idempotency_secret=secret)
        await first.move(0, 1, "7H")
    with refused("GAME_NOT_FOUND"):
        await gone.move(0, 1, "7H")

    again = await a.create(*HANDS, idempotency_secret=secret)
    assert again.id == first.id and again.created.game.turn == 1
    await again.move(0, 1, "2C")
    assert moves_in(await again.via(b).events()) == ["2C"]


async def test_lost_tokens_deals_and_deletions_are_forgotten_by_the_cache_too(cluster, a, b):
    replaced, deleted = await a.create(*HANDS), await a.create(*HANDS)
    ended = await finish_a_game(a)
    async with lost_time(cluster):
        lost_token = (await replaced.ask("ReplaceToken", replaced.host, seat=0)).seat_token
        lost_deal = await (await ended.next(0)).view()
        await deleted.ask("DeleteGame", deleted.host)

    await replaced.via(b).ask("ReplaceToken", replaced.host, seat=1)
    with refused("BAD_TOKEN"):
        await replaced.move(lost_token, 1, "7H")
    await replaced.move(0, 1, "7H")

    second = await ended.via(b).next(0)
    assert (await second.view()).commitment != lost_deal.commitment
    assert without_presence(await second.via(a).view(0)) == without_presence(await second.view(0))
    assert (await deleted.move(0, 1, "7H")).turn == 2


@pytest.mark.parametrize("moves_since", ["", "2C", "2C 3C 4D"])
async def test_a_stream_that_showed_a_lost_move_ends(moves_since, cluster, a, b):
    here = cluster.replicas[0]
    game = await a.create(*HANDS)
    backup = await cluster.back_up()
    await game.move(0, 1, "7H")
    async with aclosing(game.via(here.api).stream(1)) as stream:
        await anext(stream)
        # So that its replica sees nothing until the other history is there.
        async with here.stopped():
            await cluster.fail_over(backup)
            await game.via(b).play(moves_since)
        with pytest.raises(Refused) as ending:
            await events_from(stream)
    assert ending.value.reason in ("BAD_CURSOR", "TRY_AGAIN")


async def test_a_bot_makes_its_lost_moves_again(cluster, a):
    game = await a.create(*HANDS, players=[{}, {"bot": "greedy"}], bot_pace={"seconds": 3})
    await game.move(0, 1, "7H")
    async with lost_time(cluster):
        await game.wait_until(lambda view: view.turn > 2)
    await game.wait_until(lambda view: view.turn > 2)
    assert moves_in(await game.events())[:2] == ["7H", "8S"]
    # Or its next move would show in another test's poll.
    await game.ask("AbortGame", game.host)


async def test_no_clock_counts_lost_time_even_if_no_statement_failed(cluster, a):
    game = await a.create(*HANDS, turn_timeout={"seconds": 3600})
    deadline = (await game.ask("StartClock", game.host)).game.turn_deadline
    await asyncio.sleep(7)
    # All that a failover would undo here, with no break in the connections, as behind a pooler.
    await cluster.sql("UPDATE kosyak_uptime SET beat_at = beat_at - 7000000")

    async def has_moved():
        return (await game.view()).turn_deadline.seconds >= deadline.seconds + 6

    await eventually(has_moved)


async def test_a_feed_cursor_from_lost_time_is_refused_for_good(cluster, a, b):
    await finish_a_game(a)
    game = await a.create(*HANDS)
    kept = (await read_feed(a))[-1].cursor
    async with lost_time(cluster):
        await game.ask("Resign", 0)
        [lost] = await read_feed(a, kept)

    with refused("BAD_CURSOR", "lost"):
        await read_feed(a, lost.cursor)
    # The same game ends at the same place in the feed, with the other winner.
    await game.ask("Resign", 1)
    later = await finish_a_game(b)
    for api in (a, b):
        with refused("BAD_CURSOR", "lost"):
            await read_feed(api, lost.cursor)
    entries = await read_feed(b, kept)
    assert [entry.game.game_id for entry in entries] == [game.id, later.id]
    assert (lost.game.result.winners, entries[0].game.result.winners) == ([1], [0])


async def test_an_open_feed_that_sent_a_lost_entry_ends(cluster, a, b):
    here = cluster.replicas[0]
    await finish_a_game(a)
    request = pb.StreamResultsRequest(after_cursor=(await read_feed(a))[-1].cursor)
    backup = await cluster.back_up()
    await finish_a_game(a)
    async with aclosing(here.api.stream(request, API_KEY)) as stream:
        assert (await anext(stream)).entries
        async with here.stopped():
            await cluster.fail_over(backup)
            await asyncio.gather(finish_a_game(b), finish_a_game(b))
        with pytest.raises(Refused) as ending:
            async for message in stream:
                assert not message.entries
    assert ending.value.reason in ("BAD_CURSOR", "TRY_AGAIN")


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_cursor_of_waiting_games_from_lost_time_is_refused_for_good(
    restarts, cluster, a, b
):
    game = await a.create(*HANDS)
    _, kept = await read_waiting(a)
    async with lost_time(cluster):
        await game.move(0, 1, "7H")
        _, lost = await read_waiting(b, kept)
    if restarts:
        await cluster.replicas[0].restart()

    with refused("BAD_CURSOR", "lost"):
        await read_waiting(b, lost)
    newer = [await api.create(*HANDS) for api in (a, b) * 3]
    for api in (a, b):
        with refused("BAD_CURSOR", "lost"):
            await read_waiting(api, lost)
    assert (await read_waiting(b, kept))[0].keys() == {each.id for each in newer}
    assert (await read_waiting(b))[0][game.id].turn == 1


async def test_a_cursor_that_skipped_a_turn_for_a_lost_ending_is_refused(cluster, a, b):
    _, before = await read_waiting(a)
    game = await a.create(*HANDS)
    async with lost_time(cluster):
        await game.via(b).ask("AbortGame", game.host)
        skipped, cursor = await read_waiting(a, before)
    assert not skipped
    with refused("BAD_CURSOR", "lost"):
        await read_waiting(a, cursor)
    assert (await read_waiting(a, before))[0].keys() == {game.id}
