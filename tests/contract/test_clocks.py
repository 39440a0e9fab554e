"""Time moves only when a test moves it."""

import asyncio

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused, kinds, moves_in, refused

MINUTE = {"seconds": 60}
DAY = 86_400
on_disk = pytest.mark.parametrize(
    "backend", [("sqlite", "grpc"), ("postgres", "grpc")], ids="-".join, indirect=True
)
HANDS = ("2C 2D 2H 2S 7H 7S", "8S 8D 8H KC KD KH", "9S 9D 9H QC QD QH")


def seconds_left(view, clock):
    assert view.HasField("turn_deadline")
    return (view.turn_deadline.ToMicroseconds() - clock.now()) / 1e6


def banks(view):
    return [seat.time_bank_left.ToMicroseconds() / 1e6 for seat in view.seats]


async def started(api, *hands, **fields):
    game = await api.create(*hands, turn_timeout=MINUTE, rules={"deadlock_circles": 100}, **fields)
    await game.ask("StartClock", game.host)
    return game


async def pass_the_deadline(game, clock):
    """Gives the view once the server has extended the turn or ended it."""
    await clock.advance(seconds_left(await game.view(), clock))
    return await game.view()


async def test_the_clock_waits_for_every_clients_seat_in_every_game(own_server, clock):
    async with own_server() as api:
        game = await api.create(players=[{}, {}, {"bot": "greedy"}], dealer=2, turn_timeout=MINUTE)
        for _ in range(2):
            with refused("BAD_CURSOR"):
                await game.ask("GetGame", 1, after_sequence=99)
            await game.view(game.host)
            view = await game.view(0)
            assert [seat.shown_up for seat in view.seats] == [True, False, True]
            await clock.advance(3600)
            later = await game.view(0)
            assert later.sequence == view.sequence and not later.HasField("turn_deadline")

            await anext(stream := game.stream(1))
            await stream.aclose()
            assert seconds_left(await game.view(), clock) == 60
            await game.ask("AbortGame", game.host)
            game = await game.next(game.host)


async def test_the_server_moves_at_the_deadline_and_not_before(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        await game.ask("StartClock", game.host)
        await clock.advance(59.999)
        assert kinds(await game.events()) == ["game_started", "clock_started"]
        # A bare jump, to show that the server acts by itself.
        clock.skip(0.001)
        assert seconds_left(await game.wait_until(lambda view: view.turn == 2), clock) == 60
        event = (await game.events())[-1]
        assert event.mover == pb.MOVER_CLOCK
        with refused("STALE_TURN", "the clock ran out"):
            await game.move(0, 1, moves_in([event])[0])


@pytest.mark.parametrize(
    ("most", "own_moves", "last_turn"), [(None, (), 5), (None, (5,), 11), (1, (1,), 3), (4, (), 7)]
)
async def test_timeouts_in_a_row_resign_a_seat(own_server, clock, most, own_moves, last_turn):
    async with own_server() as api:
        game = await started(api, "2C 2D 2H 2S 7C 7D 7H 7S", "10S 10D", resign_after_timeouts=most)
        assert (await game.view()).resign_after_timeouts == (most or 3)
        for turn in range(1, last_turn + 1):
            if turn % 2 == 0:
                await game.play("pass")
            elif turn in own_moves:
                card = (await game.view(0)).legal_plays[0].card
                await game.ask("Play", 0, turn=turn, card=card)
            else:
                await clock.advance(60)
        *_, resigned, ended = await game.events()
        assert (kinds([resigned]), resigned.mover) == (["seat_resigned"], pb.MOVER_CLOCK)
        assert list(ended.game_ended.result.winners) == [1]


async def test_a_seat_does_not_win_by_the_timeout_that_resigns_it(own_server, clock):
    async with own_server() as api:
        game = await started(api, "7S", "10S 10D", resign_after_timeouts=1)
        await asyncio.gather(game.view(0), game.view(1))
        await clock.advance(60)
        view = await game.wait_for_end()
        assert (view.result.winners, view.seats[0].departure) == ([1], pb.DEPARTURE_TIMED_OUT)


async def test_a_clocks_options_are_checked(api):
    for field, value in (("time_bank", MINUTE), ("resign_after_timeouts", 1)):
        with refused("INVALID_REQUEST", f"{field} is part of the turn clock"):
            await api.create(**{field: value})
    for most in (0, 101):
        with refused("INVALID_REQUEST", "resign_after_timeouts must be 1 to 100"):
            await api.create(turn_timeout=MINUTE, resign_after_timeouts=most)
    with refused("INVALID_REQUEST", "time_bank must be"):
        await api.create(turn_timeout=MINUTE, time_bank={"seconds": -1})
    view = (await api.create(turn_timeout=MINUTE)).created.game
    assert not view.HasField("time_bank") and not view.seats[0].HasField("time_bank_left")


async def test_a_bank_runs_down_only_after_the_turns_own_time(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS[:2], time_bank={"seconds": 100})
        await clock.advance(60)
        view = await game.view()
        assert (seconds_left(view, clock), banks(view)) == (100, [100, 100])
        await clock.advance(30)
        assert banks(await game.view()) == [70, 100]
        view = await game.play("2C")
        assert (seconds_left(view, clock), banks(view)) == (160, [70, 100])
        await clock.advance(10)
        view = await game.play("pass")
        assert (seconds_left(view, clock), banks(view)) == (130, [70, 100])

        await clock.advance(80)
        await game.ask("StopClock", game.host)
        await clock.advance(DAY)
        view = await game.view()
        assert (view.turn_time_left.seconds, banks(view)) == (50, [50, 100])
        await game.ask("StartClock", game.host)
        await clock.advance(50)
        assert banks(await game.wait_until(lambda view: view.turn == 4)) == [0, 100]
        assert seconds_left(await game.play("pass"), clock) == 60

        await game.ask("AbortGame", game.host)
        view = await (await game.next(game.host)).view()
        assert (view.time_bank.seconds, banks(view)) == (100, [100, 100])


@on_disk
async def test_a_bank_pays_for_no_downtime_and_is_not_refilled_by_grace(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS[:2], time_bank={"seconds": 100})
        await clock.advance(70)
        clock.stall(7200)
        # At once, so that no heartbeat has yet found the outage.
        view = await game.move(0, 1, "2C")
        assert (seconds_left(view, clock), banks(view)) == (160, [90, 100])
        await clock.advance(150)
    clock.stall(7200)
    async with own_server() as api:
        game = game.via(api)
        assert banks(await game.view()) == [90, 10]
        assert banks(await pass_the_deadline(game, clock)) == [90, 0]
        await clock.advance(5)
        assert banks(await game.play("pass")) == [90, 0]


async def test_a_guest_gets_a_full_bank(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS[:2], players=[{"open": True}, {}], time_bank=MINUTE)
        await clock.advance(100)
        await game.ask("AcceptInvitation", game.created.invitations[0])
        view = await game.view()
        assert (seconds_left(view, clock), banks(view)) == (60, [60, 60])


async def test_a_guest_does_not_inherit_the_empty_seats_timeouts(own_server, clock):
    async with own_server() as api:
        hands, players = ("2C 2D 2H 2S 7C 7D", "10S 10D"), [{"open": True}, {}]
        game = await api.create(*hands, players=players, turn_timeout=MINUTE)
        await game.ask("StartClock", game.host)
        for turn in (1, 3, 5):
            if turn == 5:
                await game.ask("AcceptInvitation", game.created.invitations[0])
            await clock.advance(60)
            assert not (await game.play("pass")).seats[0].resigned


async def test_a_move_that_races_its_deadline_is_made_once(own_server, clock):
    async with own_server() as api:
        movers = set()
        for head_start in (0, 1, 3, 10, 30, 100, 300, None):
            game = await started(api, *HANDS)
            move = asyncio.ensure_future(game.move(0, 1, "7H"))
            if head_start is None:
                await move
            for _ in range(head_start or 0):
                await asyncio.sleep(0)
            clock.skip(60)
            [outcome] = await asyncio.gather(move, return_exceptions=True)
            [event] = [event for event in await game.events() if event.turn == 1 and event.mover]
            if isinstance(outcome, Refused):
                assert (outcome.reason, event.mover) == ("STALE_TURN", pb.MOVER_CLOCK)
            else:
                assert (moves_in([event]), event.mover) == (["7H"], pb.MOVER_CLIENT)
            movers.add(event.mover)
            await game.ask("AbortGame", game.host)
        assert pb.MOVER_CLIENT in movers


async def test_an_outage_moves_a_deadline_by_its_own_length(backend, own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        await clock.advance(20)
    clock.stall(3600)
    async with own_server() as api:
        game = game.via(api)
        if backend[0] == "memory":
            with refused("GAME_NOT_FOUND"):
                await game.view()
            return
        await clock.advance(1)
        view = await game.view()
        assert (view.turn, seconds_left(view, clock)) == (1, 39)


@on_disk
async def test_a_restart_extends_a_turn_once_and_ends_no_game_as_idle(own_server, clock):
    async with own_server() as api:
        clocked, plain = await started(api, *HANDS), await api.create(*HANDS)
        await clock.advance(57)
    clock.stall(8 * DAY)
    async with own_server() as api:
        clocked, plain = clocked.via(api), plain.via(api)
        view = await pass_the_deadline(clocked, clock)
        assert (view.turn, seconds_left(view, clock)) == (1, 30)
        [listed] = (await api.call(pb.ListGamesRequest(table_id=clocked.id), API_KEY)).games
        assert seconds_left(listed, clock) == 30
        # Neither the extended turn nor the next one has seen trouble.
        assert [(await pass_the_deadline(clocked, clock)).turn for _ in range(2)] == [2, 3]
        assert not (await plain.view()).HasField("result")
        await clock.advance(7 * DAY)
        await plain.wait_for_end()


@on_disk
async def test_trouble_extends_a_turn_three_times_at_most(own_server, clock):
    async with own_server() as api:
        game, turns = await started(api, *HANDS), []
    for _ in range(5):
        await clock.advance(1)
        async with own_server() as api:
            turns.append((await pass_the_deadline(game.via(api), clock)).turn)
    assert turns == [1, 1, 1, 2, 2]


async def test_a_frozen_server_takes_no_time_from_a_seat(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        await anext(stream := game.stream())
        clock.stall(100)
        message = await anext(stream)
        await stream.aclose()
        assert (message.events, message.game.turn, seconds_left(message.game, clock)) == ([], 1, 60)


async def test_the_clock_starts_without_the_absent_in_every_game(own_server, clock):
    async with own_server() as api:
        with refused("INVALID_REQUEST", "needs turn_timeout"):
            await api.create(show_up_timeout=MINUTE)
        game = await api.create(
            players=[{}, {"open": True}], turn_timeout=MINUTE, show_up_timeout={"seconds": 30}
        )
        for _ in range(2):
            view = await game.view(0)
            assert view.show_up_deadline.ToMicroseconds() == clock.now() + 30 * 10**6
            await clock.advance(29.9)
            assert not (await game.view()).HasField("turn_deadline")
            await clock.advance(0.1)
            view = await game.wait_until(lambda view: view.HasField("turn_deadline"))
            assert seconds_left(view, clock) == 60 and not view.HasField("show_up_deadline")
            await game.ask("Resign", 0)
            game = await game.next(0)


async def test_bots_keep_their_pace(own_server, clock):
    async with own_server() as api:
        game = await api.create(players=[{"bot": "random"}] * 2, bot_pace={"seconds": 2})
        for turn in (1, 2):
            await clock.advance(1.9)
            assert (await game.view()).turn == turn
            await clock.advance(0.1)
            assert (await game.view()).turn == turn + 1


async def test_a_game_idle_for_seven_days_is_aborted_and_then_kept(own_server, clock):
    async with own_server() as api:
        idle, active = await api.create(*HANDS), await api.create(*HANDS)
        await clock.advance(6 * DAY)
        await active.play("7H")
        await clock.advance(DAY)
        result = (await idle.wait_for_end()).result
        assert (result.reason, result.abort_cause) == (pb.END_REASON_ABORTED, pb.ABORT_CAUSE_IDLE)
        assert not (await active.view()).HasField("result")
        await clock.advance(1000 * DAY)
        await active.wait_for_end()
        assert (await idle.view()).result == result


async def test_retention_deletes_finished_games(own_server, clock):
    async with own_server("--retention", "2d") as api:
        old, recent, live = [await api.create() for _ in range(3)]
        for game in (old, recent):
            await game.ask("AbortGame", game.host)
            await clock.advance(DAY)
        with refused("GAME_NOT_FOUND"):
            await old.view()
        assert (await recent.view()).HasField("result")
        assert not (await live.view()).HasField("result")


async def test_a_running_clock_outlasts_the_idle_limit(own_server, clock):
    async with own_server() as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 10 * DAY})
        await game.ask("StartClock", game.host)
        await clock.advance(9 * DAY)
        # So far ahead there is no timer, and the sweep finds it.
        clock.skip(DAY + 3)
        assert not (await game.wait_until(lambda view: view.turn == 2)).HasField("result")


async def test_a_stopped_clock_keeps_the_time_that_was_left(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        await clock.advance(20)
        with refused("NOT_ALLOWED"):
            await game.ask("StopClock", 0)
        for _ in range(2):
            view = (await game.ask("StopClock", game.host)).game
            assert (view.clock_stopped, view.turn_time_left.seconds) == (True, 40)
            assert not view.HasField("turn_deadline")
            await clock.advance(DAY)
        assert seconds_left((await game.ask("StartClock", game.host)).game, clock) == 40

        await game.ask("StopClock", game.host)
        assert (await game.play("7H")).turn_time_left.seconds == 60
        assert kinds(await game.events())[1:5] == ["clock_started", "clock_stopped"] * 2
        await clock.advance(7 * DAY)
        assert (await game.wait_for_end()).result.abort_cause == pb.ABORT_CAUSE_IDLE


async def test_a_clock_that_is_stopped_before_it_starts_waits_for_the_host(own_server, clock):
    async with own_server() as api:
        game = await api.create(turn_timeout=MINUTE, show_up_timeout=MINUTE)
        await game.ask("StopClock", game.host)
        await asyncio.gather(game.view(0), game.view(1))
        await clock.advance(DAY)
        assert "clock_started" not in kinds(await game.events())
        assert seconds_left((await game.ask("StartClock", game.host)).game, clock) == 60


@pytest.mark.parametrize("ending", ["the wait runs out", "the friend comes", "the host starts"])
async def test_a_stop_keeps_the_wait_for_latecomers(own_server, clock, ending):
    async with own_server() as api:
        game = await api.create(turn_timeout=MINUTE, show_up_timeout={"seconds": 900})
        await game.view(0)
        await clock.advance(120)
        assert not (await game.ask("StopClock", game.host)).game.HasField("show_up_deadline")
        await clock.advance(DAY)
        for _ in ("the call", "its retry"):
            view = (await game.ask("StartClock", game.host)).game
            assert view.show_up_deadline.ToMicroseconds() == clock.now() + 780 * 10**6
            assert not view.clock_stopped and not view.HasField("turn_deadline")
        if ending == "the wait runs out":
            await clock.advance(780)
        elif ending == "the friend comes":
            await game.view(1)
        else:
            await game.ask("StartClock", game.host, without_latecomers=True)
        view = await game.wait_until(lambda view: view.HasField("turn_deadline"))
        assert seconds_left(view, clock) == 60
        assert kinds(await game.events()).count("wait_resumed") == 1


async def test_a_poll_gives_each_deadline_of_a_first_turn(own_server, clock):
    async with own_server() as api:
        await api.create(turn_timeout=MINUTE, show_up_timeout={"seconds": 30})
        first = await api.call(pb.PollWaitingGamesRequest(), API_KEY)
        assert first.games[0].show_up_deadline.ToMicroseconds() == clock.now() + 30 * 10**6
        await clock.advance(30)
        again = pb.PollWaitingGamesRequest(after_cursor=first.cursor, wait=MINUTE)
        [game] = (await api.call(again, API_KEY)).games
        assert (seconds_left(game, clock), game.HasField("show_up_deadline")) == (60, False)
