import asyncio
from contextlib import AsyncExitStack, aclosing, suppress
from uuid import uuid4

from tests.harness.api import Game, Refused, eventually, refused


async def test_live_games(own_server):
    async with own_server("--max-live-games", "3") as api:
        secret = str(uuid4())
        game = await api.create("7S 2C", "8S", idempotency_secret=secret)
        burst = await asyncio.gather(*(api.create() for _ in range(6)), return_exceptions=True)
        assert sum(isinstance(outcome, Game) for outcome in burst) == 2
        with refused("LIMIT_REACHED", "3 live games is reached (--max-live-games)"):
            await api.create()
        assert (await api.create("7S 2C", "8S", idempotency_secret=secret)).id == game.id
        await game.play("7S 8S")
        await asyncio.gather(game.next(0), game.next(1), game.next(game.host))


async def test_the_rate_of_new_games(own_server, clock):
    async with own_server("--new-games-per-second", "0.5", "--new-games-burst", "2") as api:
        game, _ = await api.create("7S", "8S"), await api.create()
        await game.play("7S")
        for attempt in (api.create(), game.next(0)):
            with refused("LIMIT_REACHED", "--new-games-per-second"):
                await attempt
        await clock.advance(2)
        await api.create()
        with refused("LIMIT_REACHED"):
            await api.create()


async def test_streams_for_a_token_and_in_all(own_server):
    flags = ("--max-streams", "3", "--max-streams-per-token", "2")
    async with own_server(*flags) as api, AsyncExitStack() as stack:
        game = await api.create("2C 7S", "8S 9S", "3C", turn_timeout={"seconds": 60})

        async def opened(who):
            stream = await stack.enter_async_context(aclosing(game.stream(who)))
            await anext(stream)
            return stream

        first, _ = await opened(0), await opened(0)
        with refused("LIMIT_REACHED", "--max-streams-per-token"):
            await opened(0)
        await opened(1)
        with refused("LIMIT_REACHED", "(--max-streams)"):
            await opened(2)
        assert not (await game.play("7S")).seats[2].shown_up

        async def a_slot_is_free():
            with suppress(Refused):
                return await opened(2)

        await first.aclose()
        await eventually(a_slot_is_free)


async def test_message_size(own_server):
    async with own_server("--max-message-bytes", "20000") as api:
        with refused("LIMIT_REACHED", "20000 bytes (--max-message-bytes)"):
            await api.create(seed="s" * 30_000)
        await api.create()
