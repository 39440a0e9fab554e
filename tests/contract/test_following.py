"""One stream for a whole table: who is there, offers of a next game, and the games that follow."""

from contextlib import aclosing
from uuid import uuid4

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Game, kinds, refused

HANDS = "7H 2C", "8S 3C"


def follow(game, who=None, **fields):
    request = pb.StreamEventsRequest(game_id=game.id, follow_table=True, **fields)
    return aclosing(game.api.stream(request, game.token(who)))


async def until(stream, condition):
    """The messages up to the first whose view meets the condition."""
    messages = []
    async for message in stream:
        if message.HasField("game"):
            messages.append(message)
            if condition(message.game):
                return messages
    raise AssertionError("the stream ended")


def history(messages):
    return [(m.game.number, event.sequence) for m in messages for event in m.events]


def flags(view, name):
    return [getattr(seat, name) for seat in view.seats]


async def series(api, games):
    played = [await api.create(*HANDS)]
    while len(played) < games:
        await played[-1].ask("Resign", 0)
        played.append(await played[-1].next(1))
    return played


async def test_a_table_is_followed_with_no_gap_from_any_cursor(api):
    first = await api.create(*HANDS)
    async with follow(first, 1) as stream:
        messages = [await anext(stream)]
        await first.play("7H")
        game = first
        for number in (2, 3):
            await game.ask("Resign", 0)
            game = await game.next(0)
            messages += await until(stream, lambda view, n=number: view.number == n)
    whole = [(1, 1), (1, 2), (1, 3), (1, 4), (2, 1), (2, 2), (2, 3), (3, 1)]
    assert history(messages) == whole and messages[-1].game.hand

    for count, message in enumerate(messages, 1):
        async with follow(game, 1, after_cursor=message.cursor) as stream:
            rest = await until(stream, lambda view: view.number == 3)
        assert history(messages[:count] + rest) == whole


async def test_deleted_games_are_skipped_and_deleting_the_latest_ends_the_stream(api):
    first, second, third = await series(api, 3)
    cursor = (await anext(second.stream())).cursor
    await second.ask("DeleteGame", API_KEY)
    async with follow(first, after_cursor=cursor) as stream:
        assert (await anext(stream)).game.number == 3
    async with follow(first) as stream:
        assert {n for n, _ in history(await until(stream, lambda v: v.number == 3))} == {1, 3}
        await third.ask("DeleteGame", API_KEY)
        with refused("GAME_NOT_FOUND"):
            await until(stream, lambda view: False)


async def test_a_cursor_resumes_only_the_history_that_it_is_from(api):
    (first, second), other = await series(api, 2), await api.create(*HANDS)
    cursor = (await anext(stream := second.stream())).cursor
    await stream.aclose()
    await second.ask("Resign", 0)

    def resume(game, cursor):
        request = pb.StreamEventsRequest(game_id=game.id, after_cursor=cursor)
        return api.stream(request, game.spectator)

    assert [kinds(m.events) async for m in resume(second, cursor)] == [
        ["seat_resigned", "game_ended"]
    ]
    for game, wrong in (
        (first, cursor),
        (other, cursor),
        (second, "2"),
        (second, cursor[:-8] + "0" * 8),
    ):
        with refused("BAD_CURSOR"):
            await anext(resume(game, wrong))


async def test_a_seat_is_connected_while_it_streams_or_has_just_polled(own_server, clock):
    async with own_server() as api:
        game = await api.create(*HANDS)
        async with follow(game) as stream:
            assert flags((await anext(stream)).game, "connected") == [False, False]
            async with aclosing(game.stream(1)) as own:
                await anext(own)
                await game.view(0)
                await until(stream, lambda view: flags(view, "connected") == [True, True])
                await clock.advance(10)
                await until(stream, lambda view: flags(view, "connected") == [False, True])
            # The server hears of the closing a moment later.
            while any(flags(await game.view(), "connected")):
                await clock.advance(10)
            [*_, last] = await until(stream, lambda view: not any(flags(view, "connected")))
        assert last.game.sequence == 1


async def test_the_next_game_waits_for_every_taken_seats_offer(api):
    players = [{}, {}, {"bot": "greedy"}, {"open": True}]
    game = await api.create(players=players, next_game_policy=pb.NEXT_GAME_POLICY_ALL_SEATS)
    with refused("GAME_NOT_OVER"):
        await game.ask("NextGame", 0)
    await game.ask("AbortGame", game.host)
    async with follow(game) as stream:
        for _ in range(2):
            assert not (await game.ask("NextGame", 1)).HasField("game")
        await until(stream, lambda view: flags(view, "wants_next") == [False, True, False, False])
        newcomer = (await game.change_seat(1, name="Гоша")).seat_token
        assert not (await game.ask("NextGame", 0)).HasField("game")
        second = await game.next(newcomer)
        [*_, last] = await until(stream, lambda view: view.number == 2)
    assert not any(flags(last.game, "wants_next"))
    assert (await game.next(0)).id == second.id
    await second.ask("AbortGame", game.host)
    assert (await second.ask("NextGame", game.host)).game.number == 3


async def table_with_two_offers(api, third="", **fields):
    game = await api.create(
        players=[{}] * 3,
        host_data={"player_ids": ["", "", third]},
        next_game_policy=pb.NEXT_GAME_POLICY_ALL_SEATS,
        **fields,
    )
    await game.ask("AbortGame", game.host)
    for seat in (0, 1):
        await game.ask("NextGame", seat)
    return game


@pytest.mark.parametrize("how", ["bot", "open", "forgotten"])
async def test_offers_are_dealt_whatever_completes_them(api, how):
    game = await table_with_two_offers(api, third := str(uuid4()))
    if how == "forgotten":
        await api.call(pb.ForgetPlayerRequest(player_id=third), API_KEY)
    else:
        changed = await game.change_seat(2, **({"bot": "greedy"} if how == "bot" else {how: True}))
        assert changed.game.number == 2
    latest = await game.table(game.host)
    assert latest.game.number == 2 and (how != "forgotten" or third not in str(latest))


async def test_a_game_that_a_change_of_seat_dealt_counts_as_a_seats(api):
    for comer in (0, 1):
        game = await table_with_two_offers(api, turn_timeout={"seconds": 600})
        second = Game(api, (await game.change_seat(2, open=True)).game.game_id, game.created)
        await second.view(comer)
        await second.ask("Resign", game.host, seat=2)
        view = (await second.ask("Resign", game.host, seat=1 - comer)).game
        assert view.result.abort_cause == pb.ABORT_CAUSE_NO_OPPONENT


async def test_a_limit_does_not_undo_the_change_that_completes_the_offers(own_server):
    async with own_server("--max-live-games", "1") as api:
        game, other = await table_with_two_offers(api), await api.create()
        assert (await game.change_seat(2, bot="greedy")).game.seats[2].next_player.bot == "greedy"
        await other.ask("AbortGame", other.host)
        assert (await game.ask("NextGame", 0)).game.number == 2


async def test_an_offer_can_be_withdrawn_until_the_deal(api):
    game = await table_with_two_offers(api)
    for _ in range(2):
        assert not (await game.ask("NextGame", 1, withdraw=True)).HasField("game")
    assert not (await game.ask("NextGame", 2)).HasField("game")
    assert flags(await game.view(), "wants_next") == [True, False, True]
    with refused("NOT_ALLOWED", "withdraw"):
        await game.ask("NextGame", game.host, withdraw=True)
    second = await game.next(1)
    assert (await game.ask("NextGame", 0, withdraw=True)).game.game_id == second.id


async def test_a_no_lasts_while_an_offer_stands_and_the_seat_has_one_holder(api):
    game = await table_with_two_offers(api)

    async def declines_after(seat, withdraw):
        await game.ask("NextGame", seat, withdraw=withdraw)
        return flags(await game.view(), "declines_next")

    assert await declines_after(2, withdraw=True) == [False, False, True]
    assert await declines_after(1, withdraw=True) == [False, True, True]
    assert await declines_after(1, withdraw=False) == [False, False, True]
    await game.change_seat(2, name="Гоша")
    assert await declines_after(1, withdraw=True) == [False, True, False]
    assert await declines_after(0, withdraw=True) == [False, False, False]


async def deals(game, seat, **fields):
    return (await game.ask("NextGame", seat, **fields)).HasField("game")


@pytest.mark.parametrize("policy", ["ALL_SEATS", "CONNECTED_SEATS"])
async def test_only_one_policy_lets_a_seat_deal_without_those_who_are_away(api, policy):
    game = await api.create(players=[{}] * 4, next_game_policy=f"NEXT_GAME_POLICY_{policy}")
    await game.ask("AbortGame", game.host)
    async with (
        follow(game, 1) as one,
        follow(game, 2) as two,
        follow(game, 3, watch_only=True) as w,
    ):
        for stream in (one, two, w):
            await anext(stream)
        assert not await deals(game, 0, without_absent=True)
        assert not await deals(game, 1, without_absent=True)
        assert not await deals(game, 2, withdraw=True, without_absent=True)
        assert not await deals(game, 0)
        assert await deals(game, 0, without_absent=True) == (policy == "CONNECTED_SEATS")


@pytest.mark.parametrize(
    ("players", "clock", "left_out"),
    [
        ([{}, {}, {}, {"open": True}], None, [0, 3]),
        ([{}, {}, {}], {"seconds": 600}, []),
        ([{}, {}], None, []),
    ],
    ids=["no-clock", "clock", "nobody-to-play"],
)
async def test_the_absent_are_left_out_only_where_no_clock_would_end_the_wait(
    api, players, clock, left_out
):
    policy = pb.NEXT_GAME_POLICY_CONNECTED_SEATS
    game = await api.create(
        players=players, dealer=2 % len(players), turn_timeout=clock, next_game_policy=policy
    )
    await game.ask("AbortGame", game.host)
    if len(players) > 2:
        await game.ask("NextGame", 2)
    view = (await game.ask("NextGame", 1, without_absent=True)).game
    assert [seat for seat, out in enumerate(flags(view, "resigned")) if out] == left_out
    assert {view.seats[seat].departure for seat in left_out} <= {pb.DEPARTURE_NEVER_CAME}
    await Game(api, view.game_id, game.created).wait_until(
        lambda new: new.seat_to_move not in left_out
    )


async def test_a_seat_can_resume_the_clock_but_not_stop_it_or_cut_the_wait_short(api):
    clock = {"turn_timeout": {"seconds": 600}}
    game = await api.create(**clock, next_game_policy=pb.NEXT_GAME_POLICY_CONNECTED_SEATS)
    await game.ask("StartClock", 0)
    for call, fields in [("StopClock", {}), ("StartClock", {"without_latecomers": True})]:
        with refused("NOT_ALLOWED"):
            await game.ask(call, 0, **fields)
    for _ in ("the wait", "the turn"):
        await game.ask("StopClock", game.host)
        with refused("NOT_ALLOWED"):
            await game.ask("StartClock", game.spectator)
        for _ in range(2):
            assert not (await game.ask("StartClock", 0)).game.clock_stopped
        await game.ask("StartClock", game.host, without_latecomers=True)
    assert kinds(await game.events())[1:] == [
        *("clock_stopped", "wait_resumed", "clock_started"),
        *("clock_stopped", "clock_started"),
    ]
    portals = await api.create(**clock, next_game_policy=pb.NEXT_GAME_POLICY_ALL_SEATS)
    await portals.ask("StopClock", portals.host)
    with refused("NOT_ALLOWED"):
        await portals.ask("StartClock", 0)


async def test_withdrawing_never_deals_and_nor_does_a_change_with_no_offer(api):
    for policy in (pb.NEXT_GAME_POLICY_UNSPECIFIED, pb.NEXT_GAME_POLICY_ALL_SEATS):
        game = await api.create(players=[{}, {"bot": "greedy"}], next_game_policy=policy)
        await game.ask("AbortGame", game.host)
        assert not (await game.ask("NextGame", 0, withdraw=True)).HasField("game")
        assert (await game.change_seat(0, bot="greedy")).game.number == 1
