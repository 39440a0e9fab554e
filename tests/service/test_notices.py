"""Idle streams cost the database nothing, and a lost notice still reaches them."""

import asyncio
from contextlib import AsyncExitStack, aclosing

from kosyak_service._store import cache
from kosyak_service._store.loading import Loader
from kosyak_service._store.postgres.database import Postgres
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process


async def next_view(stream):
    while not (message := await anext(stream)).HasField("game"):
        pass
    return message.game


async def test_a_table_is_loaded_when_a_notice_comes_or_goes_missing(new_store, monkeypatch):
    monkeypatch.setattr(cache, "_SPOT_CHECKS", 0)
    store, clock, loads, load = new_store("postgres"), ManualClock(), [], Loader.table
    monkeypatch.setattr(Loader, "table", lambda *a: loads.append(a[1]) or load(*a))
    async with AsyncExitStack() as stack:
        here, there = [
            await stack.enter_async_context(
                server_in_this_process(store, "grpc", clock, "--heartbeat", "100ms")
            )
            for _ in range(2)
        ]
        game = await here.create("2C 2D 7S", "8S 9S")
        stream = await stack.enter_async_context(aclosing(game.via(there).stream()))
        await next_view(stream)
        await game.play("2C")
        assert (await next_view(stream)).turn == 2

        while loads:
            loads.clear()
            for _ in range(5):
                assert not (await anext(stream)).HasField("game")

        with monkeypatch.context() as patch:
            patch.setattr(Postgres, "announce", lambda *_: None)
            await game.move(1, 2, "pass")
        # A later notice from the same replica must not cover up for the lost one.
        await here.create()
        assert (await asyncio.wait_for(next_view(stream), 60)).turn == 3
