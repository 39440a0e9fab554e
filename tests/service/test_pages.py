"""A game's events are stored partly packed and partly with its table. No caller can tell."""

from contextlib import aclosing

import pytest

from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from tests.data.every_kind import Pinned
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process


async def make_a_move(game):
    view = await game.view((await game.view()).seat_to_move)
    return await game.move(view.viewer_seat, view.turn, codec.legal_moves_from_wire(view)[0])


async def first_message(game, cursor=""):
    request = pb.StreamEventsRequest(game_id=game.id, after_cursor=cursor)
    async with aclosing(game.api.stream(request, game.spectator)) as stream:
        return await anext(stream)


async def test_a_replica_catches_up_from_any_event_to_any_other(postgres):
    url, clock = postgres.new_database(), ManualClock()
    async with (
        server_in_this_process(url, "grpc", clock) as here,
        server_in_this_process(url, "grpc", clock) as each_move,
        server_in_this_process(url, "grpc", clock) as seldom,
        server_in_this_process(url, "grpc", clock, "--cached-games", "1") as forgetful,
    ):
        game, other = await here.create(players=[{}] * 5, seed="long"), await here.create()
        view, cursor = await game.view(), ""
        while not view.HasField("result"):
            view, events = await make_a_move(game), await game.events()
            assert await game.via(each_move).events() == events
            if view.turn in (2, 30, 140) or view.HasField("result"):
                assert await game.via(seldom).events() == events
            if view.sequence % 32 in (0, 1, 31):
                await other.via(forgetful).view()
                message = await first_message(game.via(forgetful), cursor)
                assert list(message.events) == events[-len(message.events) :]
                cursor = (await first_message(game)).cursor
                assert message.cursor == cursor
    assert view.turn > 140


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_live_game_of_an_earlier_format_goes_on_across_restarts(kind, new_store):
    pinned, events = Pinned(3), []
    store, clock = await pinned.copy_to(new_store(kind)), ManualClock(pinned.notes["time"] + 10)
    for _ in range(2):
        async with server_in_this_process(store, "grpc", clock) as api:
            game = pinned.game("live", api)
            assert (await game.events())[: len(events)] == events
            await make_a_move(game)
            events = await game.events()
    async with server_in_this_process(store, "grpc", clock) as api:
        assert await game.via(api).events() == events
        await game.via(api).play_out()
        events = await game.via(api).events()
    async with server_in_this_process(store, "grpc", clock) as api:
        assert await game.via(api).events() == events
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
