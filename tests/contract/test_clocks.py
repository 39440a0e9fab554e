"""Time moves only when a test moves it."""

import asyncio

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store import commit
from tests.harness.api import API_KEY, Refused, eventually, kinds, moves_in, refused

MINUTE = {"seconds": 60}
DAY = 86_400
on_disk = pytest.mark.parametrize(
    "backend", [("sqlite", "grpc"), ("postgres", "grpc")], ids="-".join, indirect=True
)
HANDS = ("2C 2D 2H 2S 7H 7S", "8S 8D 8H KC KD KH", "9S 9D 9H QC QD QH")


def seconds_left(view, clock):
    assert view.HasField("turn_deadline")
    return (view.turn_deadline.ToMicroseconds() - clock.now()) / 1e6


async def started(api, *hands):
    game = await api.create(*hands, turn_timeout=MINUTE, rules={"deadlock_circles": 100})
    await game.ask("StartClock", game.host)
    return game


async def let_the_server_act(api, clock):
    """Whatever is due now has happened by the time that a bot has played a whole game."""
    clock.advance(0)
    bots = await api.create(players=[{"bot": "greedy"}] * 2, rules={"turn_limit": 4})
    await bots.wait_for_end()


async def test_the_clock_waits_for_every_clients_seat_in_every_game(own_server, clock):
    async with own_server() as api:
        game = await api.create(players=[{}, {}, {"bot": "greedy"}], dealer=2, turn_timeout=MINUTE)
        for _ in range(2):
            with refused("BAD_CURSOR"):
                await game.ask("GetGame", 1, after_sequence=99)
            await game.view(game.host)
            view = await game.view(0)
            assert [seat.shown_up for seat in view.seats] == [True, False, True]
            clock.advance(3600)
            await let_the_server_act(api, clock)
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
        clock.advance(59.999)
        await let_the_server_act(api, clock)
        assert kinds(await game.events()) == ["game_started", "clock_started"]
        clock.advance(0.001)
        assert seconds_left(await game.wait_until(lambda view: view.turn == 2), clock) == 60
        event = (await game.events())[-1]
        assert event.mover == pb.MOVER_CLOCK
        with refused("STALE_TURN", "the clock ran out"):
            await game.move(0, 1, moves_in([event])[0])


@pytest.mark.parametrize(("own_moves", "last_turn"), [((), 5), ((5,), 11)])
async def test_three_timeouts_in_a_row_resign_a_seat(own_server, clock, own_moves, last_turn):
    async with own_server() as api:
        game = await started(api, "2C 2D 2H 2S 7C 7D 7H 7S", "10S 10D")
        for turn in range(1, last_turn + 1):
            if turn % 2 == 0:
                await game.play("pass")
            elif turn in own_moves:
                card = (await game.view(0)).legal_plays[0].card
                await game.ask("Play", 0, turn=turn, card=card)
            else:
                clock.advance(60)
                await game.wait_until(lambda view, turn=turn: view.turn > turn)
        *_, resigned, ended = await game.events()
        assert (kinds([resigned]), resigned.mover) == (["seat_resigned"], pb.MOVER_CLOCK)
        assert list(ended.game_ended.result.winners) == [1]


async def test_a_guest_does_not_inherit_the_empty_seats_timeouts(own_server, clock):
    async with own_server() as api:
        hands, players = ("2C 2D 2H 2S 7C 7D", "10S 10D"), [{"open": True}, {}]
        game = await api.create(*hands, players=players, turn_timeout=MINUTE)
        await game.ask("StartClock", game.host)
        for turn in (1, 3, 5):
            if turn == 5:
                await game.ask("AcceptInvitation", game.created.invitations[0])
            clock.advance(60)
            await game.wait_until(lambda view, turn=turn: view.turn > turn)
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
            clock.advance(60)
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
        clock.advance(20)
    clock.advance(3600)
    async with own_server() as api:
        game = game.via(api)
        if backend[0] == "memory":
            with refused("GAME_NOT_FOUND"):
                await game.view()
            return
        clock.advance(1)
        await let_the_server_act(api, clock)
        view = await game.view()
        assert (view.turn, seconds_left(view, clock)) == (1, 39)
        clock.advance(39)
        await game.wait_until(lambda view: view.turn == 2)


@on_disk
async def test_a_restart_leaves_a_few_seconds_and_ends_no_game_as_idle(own_server, clock):
    async with own_server() as api:
        clocked, plain = await started(api, *HANDS), await api.create(*HANDS)
        clock.advance(59.5)
    clock.advance(8 * DAY)
    async with own_server() as api:
        await let_the_server_act(api, clock)
        assert seconds_left(await clocked.via(api).view(), clock) == 5
        [listed] = (await api.call(pb.ListGamesRequest(table_id=clocked.id), API_KEY)).games
        assert seconds_left(listed, clock) == 5
        assert not (await plain.via(api).view()).HasField("result")
        clock.advance(7 * DAY)
        await plain.via(api).wait_for_end()


async def test_a_slow_commit_takes_no_time_from_the_next_seat(own_server, clock, monkeypatch):
    async with own_server() as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 3})
        await game.ask("StartClock", game.host)
        statements_for = commit.statements_for

        def slowly(changes):
            clock.stall(3.5, fire_timers=False)
            return statements_for(changes)

        with monkeypatch.context() as patch:
            patch.setattr(commit, "statements_for", slowly)
            assert seconds_left(await game.move(0, 1, "7H"), clock) == 3
        await let_the_server_act(api, clock)
        assert (await game.move(1, 2, "8S")).turn == 3


async def test_a_frozen_server_takes_no_time_from_a_seat(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        await anext(stream := game.stream())
        clock.stall(100)
        assert seconds_left(await game.view(), clock) == 60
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
            clock.advance(29.9)
            await let_the_server_act(api, clock)
            assert not (await game.view()).HasField("turn_deadline")
            clock.advance(0.1)
            view = await game.wait_until(lambda view: view.HasField("turn_deadline"))
            assert seconds_left(view, clock) == 60 and not view.HasField("show_up_deadline")
            await game.ask("Resign", 0)
            game = await game.next(0)


async def test_bots_keep_their_pace(own_server, clock):
    async with own_server() as api:
        game = await api.create(players=[{"bot": "random"}] * 2, bot_pace={"seconds": 2})
        for turn in (1, 2):
            clock.advance(1.9)
            await let_the_server_act(api, clock)
            assert (await game.view()).turn == turn
            clock.advance(0.1)
            await game.wait_until(lambda view, turn=turn: view.turn == turn + 1)


async def test_a_game_idle_for_seven_days_is_aborted_and_then_kept(own_server, clock):
    async with own_server() as api:
        idle, active = await api.create(*HANDS), await api.create(*HANDS)
        clock.advance(6 * DAY)
        await active.play("7H")
        clock.advance(DAY)
        result = (await idle.wait_for_end()).result
        assert (result.reason, result.abort_cause) == (pb.END_REASON_ABORTED, pb.ABORT_CAUSE_IDLE)
        assert not (await active.view()).HasField("result")
        clock.advance(1000 * DAY)
        await active.wait_for_end()
        assert (await idle.view()).result == result


async def test_retention_deletes_finished_games(own_server, clock):
    async with own_server("--retention", "2d") as api:
        old, recent, live = [await api.create() for _ in range(3)]
        for game in (old, recent):
            await game.ask("AbortGame", game.host)
            clock.advance(DAY)

        async def old_is_gone():
            [outcome] = await asyncio.gather(old.view(), return_exceptions=True)
            return isinstance(outcome, Refused) and outcome.reason == "GAME_NOT_FOUND"

        await eventually(old_is_gone)
        assert (await recent.view()).HasField("result")
        assert not (await live.view()).HasField("result")


async def test_a_running_clock_outlasts_the_idle_limit(own_server, clock):
    async with own_server() as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 10 * DAY})
        await game.ask("StartClock", game.host)
        clock.advance(9 * DAY)
        await let_the_server_act(api, clock)
        # So far ahead there is no timer, and the sweep finds it.
        clock.advance(DAY + 1)
        assert not (await game.wait_until(lambda view: view.turn == 2)).HasField("result")


async def test_a_stopped_clock_keeps_the_time_that_was_left(own_server, clock):
    async with own_server() as api:
        game = await started(api, *HANDS)
        clock.advance(20)
        with refused("NOT_ALLOWED"):
            await game.ask("StopClock", 0)
        for _ in range(2):
            view = (await game.ask("StopClock", game.host)).game
            assert (view.clock_stopped, view.turn_time_left.seconds) == (True, 40)
            assert not view.HasField("turn_deadline")
            clock.advance(DAY)
            await let_the_server_act(api, clock)
        assert seconds_left((await game.ask("StartClock", game.host)).game, clock) == 40

        await game.ask("StopClock", game.host)
        assert (await game.play("7H")).turn_time_left.seconds == 60
        assert kinds(await game.events())[1:5] == ["clock_started", "clock_stopped"] * 2
        clock.advance(7 * DAY)
        assert (await game.wait_for_end()).result.abort_cause == pb.ABORT_CAUSE_IDLE


async def test_a_clock_that_is_stopped_before_it_starts_waits_for_the_host(own_server, clock):
    async with own_server() as api:
        game = await api.create(turn_timeout=MINUTE, show_up_timeout=MINUTE)
        await game.ask("StopClock", game.host)
        await asyncio.gather(game.view(0), game.view(1))
        clock.advance(DAY)
        await let_the_server_act(api, clock)
        assert "clock_started" not in kinds(await game.events())
        assert seconds_left((await game.ask("StartClock", game.host)).game, clock) == 60


async def test_a_poll_gives_each_deadline_of_a_first_turn(own_server, clock):
    async with own_server() as api:
        await api.create(turn_timeout=MINUTE, show_up_timeout={"seconds": 30})
        first = await api.call(pb.PollWaitingGamesRequest(), API_KEY)
        assert first.games[0].show_up_deadline.ToMicroseconds() == clock.now() + 30 * 10**6
        clock.advance(30)
        again = pb.PollWaitingGamesRequest(after_cursor=first.cursor, wait=MINUTE)
        [game] = (await api.call(again, API_KEY)).games
        assert (seconds_left(game, clock), game.HasField("show_up_deadline")) == (60, False)
