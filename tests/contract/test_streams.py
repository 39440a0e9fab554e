import asyncio
import time
from contextlib import aclosing

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import events_from, kinds


async def test_a_stream_resumed_from_each_cursor_gives_exactly_the_rest(api):
    game = await api.create(seed="cursors", rules={"turn_limit": 25})
    last = await game.play_out()
    events = await game.events()
    assert [event.sequence for event in events] == list(range(1, last.sequence + 1))
    for after in range(len(events) + 1):
        messages = [message async for message in game.stream(0, after)]
        assert [event for message in messages for event in message.events] == events[after:]
        assert messages[-1].game == await game.view(0)


async def test_live_streams_get_whole_moves_each_with_the_view_after_it(api):
    game = await api.create(seed="live", players=[{}] * 3, rules={"turn_limit": 40})

    async def follow(who):
        return [message async for message in game.stream(who) if message.HasField("game")]

    *followed, _ = await asyncio.gather(follow(0), follow(None), game.play_out())
    for messages in followed:
        assert [event for message in messages for event in message.events] == await game.events()
        for message in messages:
            assert message.game.sequence == message.events[-1].sequence
            assert kinds(message.events)[0] not in ("pile_discarded", "game_ended")
    assert all(message.game.HasField("viewer_seat") for message in followed[0])
    assert not any(message.game.hand for message in followed[1])


async def test_the_first_message_has_a_view_even_with_nothing_missed(api):
    game = await api.create()
    async with aclosing(game.stream(1, after=1)) as stream:
        first = await anext(stream)
    assert first == pb.StreamEventsResponse(game=await game.view(1), cursor=first.cursor)


async def test_an_idle_stream_gets_heartbeats(own_server):
    async with own_server("--heartbeat", "20ms") as api:
        game = await api.create()
        async with aclosing(game.stream()) as stream:
            messages = [await anext(stream) for _ in range(3)]
    assert messages[1:] == [pb.StreamEventsResponse()] * 2


async def test_a_heartbeat_comes_only_after_a_whole_silence(own_server):
    async with own_server("--heartbeat", "300ms") as api:
        game = await api.create("2C 7S", "8S 9S")
        async with aclosing(game.stream()) as stream:
            await anext(stream)
            await asyncio.sleep(0.15)
            before_the_move = time.monotonic()
            await game.play("7S")
            while not (await anext(stream)).events:
                pass
            assert await anext(stream) == pb.StreamEventsResponse()
            assert time.monotonic() - before_the_move > 0.29


async def test_a_stream_still_ends_well_when_the_table_has_moved_on(api):
    first = await api.create("7S", "8S")
    await first.play("7S")
    await first.next(0)
    assert kinds(await events_from(first.stream(1)))[-1] == "game_ended"
