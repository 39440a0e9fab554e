"""Nobody wins by staying away, or by dealing to seats that have left."""

import pytest

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_catalog import take_results
from tests.harness.api import API_KEY, kinds, refused

CLOCK = {"turn_timeout": {"seconds": 60}, "show_up_timeout": {"seconds": 0}}
HANDS = "2C 2D 2H 2S 7C 7D 7H 7S", "10S 10D 10H 10C QS QD QH QC"


def departures(game):
    return [seat.departure for seat in game.seats]


async def time_out(game, clock):
    """Seat 0, if it has come, makes its moves. The clock makes the others."""
    view = await game.wait_until(lambda view: not view.HasField("show_up_deadline"))
    while not view.HasField("result"):
        if view.seats[view.seat_to_move].resigned:
            pass
        elif view.seat_to_move == 0 and view.seats[0].shown_up:
            own = await game.view(0)
            play = own.legal_plays[0] if own.legal_plays else None
            fields = {"card": play.card, "declared_rank": play.declared_rank} if play else {}
            await game.ask("Play" if play else "Pass", 0, turn=view.turn, **fields)
        else:
            await clock.advance(60)
        view = await game.wait_until(lambda new, view=view: new.sequence > view.sequence)
    return view


@pytest.mark.parametrize("hands", [HANDS, ("7S", "9S")], ids=["by timeouts", "by going out"])
async def test_a_game_that_nobody_came_to_has_no_winner(own_server, clock, hands):
    async with own_server() as api:
        view = await time_out(await api.create(*hands, **CLOCK), clock)
        assert (view.result.abort_cause, view.result.winners) == (pb.ABORT_CAUSE_NO_OPPONENT, [])
        assert [seat.wins for seat in view.seats] == [0, 0]
        [listed] = (await api.call(pb.ListGamesRequest(), API_KEY)).games
        assert listed.result.winners == []


async def test_a_no_show_loses_only_the_games_that_the_host_dealt(own_server, clock):
    async with own_server() as api:
        game = await api.create(*HANDS, **CLOCK)
        for dealer, wins in ((0, 1), (game.host, 1), (None, 2)):
            await game.view(0)
            assert [seat.wins for seat in (await time_out(game, clock)).seats] == [wins, 0]
            game = game if dealer is None else await game.next(dealer)


async def test_a_seat_that_only_watches_loses_no_game_that_another_dealt(own_server, clock):
    async with own_server() as api:
        game = await api.create(**CLOCK)
        await game.ask("AbortGame", game.host)
        second = await game.next(0)
        await second.view(1)
        view = await time_out(second, clock)
        assert view.result.abort_cause == pb.ABORT_CAUSE_NO_OPPONENT
        assert departures(view) == [0, pb.DEPARTURE_NEVER_CAME]


@pytest.mark.parametrize("policy", [0, pb.NEXT_GAME_POLICY_ALL_SEATS])
async def test_a_seat_that_asked_and_came_cannot_stall_its_way_out(own_server, clock, policy):
    async with own_server() as api:
        game = await api.create(**CLOCK, next_game_policy=policy)
        await game.ask("AbortGame", game.host)
        await game.ask("NextGame", 0)
        second = await game.next(1)
        await second.view(0)
        view = await time_out(second, clock)
        assert (view.result.winners, departures(view)) == ([0], [0, pb.DEPARTURE_TIMED_OUT])


async def test_a_seat_that_offered_sees_its_hand_only_by_coming(api):
    game = await api.create(**CLOCK, next_game_policy=pb.NEXT_GAME_POLICY_ALL_SEATS)
    await game.ask("AbortGame", game.host)
    await game.ask("NextGame", 0)
    second = await game.next(1)
    for reply in (
        await game.table(0),
        await second.ask("GetGame", 0, watch_only=True),
        await game.ask("NextGame", 0, withdraw=True),
    ):
        view = reply.game
        assert view.HasField("viewer_seat") and not (view.hand or view.legal_plays)
    assert (await second.view(0)).hand and (await game.table(0)).game.hand


async def test_a_seat_that_nobody_took_is_no_opponent(api):
    for others, winners in (([{"open": True}], []), ([{"open": True}, {"bot": "greedy"}], [0])):
        game = await api.create(players=[{}, *others], bot_pace={"seconds": 60})
        await game.ask("AbortGame", game.host)
        second = await game.next(0)
        for seat in range(1, 1 + len(others)):
            view = (await second.ask("Resign", game.host, seat=seat)).game
        assert view.result.winners == winners


async def test_asking_for_a_game_that_was_deleted_binds_no_seat_to_a_later_one(api):
    game = await api.create()
    await game.ask("AbortGame", game.host)
    await (second := await game.next(0)).ask("AbortGame", game.host)
    third = await second.next(0)
    await second.ask("DeleteGame", game.host)
    assert (await game.next(1)).id == third.id
    assert not (await third.ask("Resign", game.host, seat=1)).game.result.winners


async def test_nobody_wins_with_the_clocks_moves(own_server, clock):
    async with own_server() as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 60})
        await game.view(0)
        view = await game.view(1)
        while not view.HasField("result"):
            await clock.advance(60)
            view = await game.wait_until(lambda new, view=view: new.sequence > view.sequence)
        assert (view.result.abort_cause, view.result.winners) == (pb.ABORT_CAUSE_NO_OPPONENT, [])


async def test_a_resignation_that_voids_the_game_is_on_record(own_server):
    async with own_server() as api:
        game = await api.create(turn_timeout={"seconds": 60})
        view = (await game.ask("Resign", 0)).game
        assert view.result.abort_cause == pb.ABORT_CAUSE_NO_OPPONENT
        assert (await game.ask("Resign", 0)).game == view
        with refused("GAME_OVER"):
            await game.ask("Resign", 1)
        [entry] = await take_results(api, 1)
        assert departures(entry.game) == [pb.DEPARTURE_RESIGNED, pb.DEPARTURE_NEVER_CAME]


async def test_a_move_that_voids_the_game_is_stored(lasting_server):
    async with lasting_server() as api:
        hands, rules = ("2C 7S 7H", "9S 9H", "KS"), {"turn_limit": 1}
        game = await api.create(*hands, rules=rules, turn_timeout={"seconds": 60})
        view = await game.play("2C pass")
        assert (view.result.abort_cause, view.turn) == (pb.ABORT_CAUSE_NO_OPPONENT, 3)
        assert kinds(await game.events())[-2:] == ["pile_taken", "game_ended"]
    async with lasting_server() as api:
        game = game.via(api)
        assert (await game.move(1, 2, "pass")).result == view.result
        record = Record.from_json((await game.ask("ExportGame", 0)).record)
        assert (record.verify().result.winners, len(record.moves)) == ((), 2)


async def test_the_dealer_that_resigns_loses_to_a_seat_that_has_only_looked(api):
    game = await api.create(turn_timeout={"seconds": 600})
    await game.ask("AbortGame", game.host)
    game = await game.next(0)
    await game.view(1)
    view = (await game.ask("Resign", 0)).game
    assert (view.result.winners, departures(view)) == ([1], [pb.DEPARTURE_RESIGNED, 0])


async def test_a_game_that_a_seat_dealt_counts_once_an_opponent_has_come(api):
    game = await api.create(turn_timeout={"seconds": 600})
    await game.ask("AbortGame", game.host)
    game = await game.next(0)
    assert (await game.ask("Resign", 1)).game.result.winners == [0]


async def test_watching_with_a_seats_token_is_not_showing_up(api):
    game = await api.create(turn_timeout={"seconds": 600})
    assert (await game.ask("GetGame", 0, watch_only=True)).game.hand
    stream = api.stream(pb.StreamEventsRequest(game_id=game.id, watch_only=True), game.token(1))
    assert not any(seat.connected for seat in (await anext(stream)).game.seats)
    await stream.aclose()
    assert kinds(await game.events()) == ["game_started"]


async def test_the_feed_tells_how_each_seat_left(own_server, clock):
    async with own_server() as api:
        hands = [" ".join(f"{rank}{suit}" for suit in "CDHS" * 3) for rank in "2468Q"]
        game = await api.create(
            *hands, turn_timeout={"seconds": 60}, rules={"deadlock_circles": 100}
        )
        for seat in (0, 1, 2, 3):
            await game.view(seat)
        with refused("NOT_ALLOWED"):
            await game.ask("Resign", 1, seat=2)
        with refused("NOT_ALLOWED"):
            await game.ask("Resign", game.host)
        for _ in range(2):
            await game.ask("Resign", game.host, seat=4)
        assert (await game.view(4)).HasField("turn_deadline")
        await game.ask("Resign", API_KEY, seat=3)
        await game.ask("Resign", 2, seat=2)
        left = [pb.DEPARTURE_RESIGNED, pb.DEPARTURE_REMOVED, pb.DEPARTURE_NEVER_CAME]
        [live] = (await api.call(pb.ListGamesRequest(), API_KEY)).games
        assert [seat.departure for seat in live.seats] == [0, 0, *left]

        view = await time_out(game, clock)
        await game.ask("DeleteGame", game.host)
        [entry] = await take_results(api, 1)
        expected = [(1, 0), *((0, how) for how in (pb.DEPARTURE_TIMED_OUT, *left))]
        for seats in (view.seats, entry.game.seats):
            assert [(seat.wins, seat.departure) for seat in seats] == expected
