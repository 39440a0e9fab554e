"""Replicas that write the same rows at once wait for each other, and never deadlock."""

import asyncio

import pytest

from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._store.erasure import Erasure
from kosyak_service._store.queries import Queries
from kosyak_service._store.store import Store
from tests.harness.servers import server_in_this_process
from tests.harness.stores import query

HANDS = "7H 2C 9D", "8S 3C 4D"


@pytest.fixture
def url(postgres):
    earlier = len(postgres.deadlocks())
    yield postgres.new_database()
    assert postgres.deadlocks()[earlier:] == []


async def hold_rows_longer(url, *tables):
    """A race that takes weeks to show then comes about in a few tries."""
    body = "BEGIN PERFORM pg_sleep(0.01); RETURN coalesce(NEW, OLD); END"
    await query(url, f"CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    for table in tables:
        when = f"BEFORE UPDATE OR DELETE ON kosyak_{table} FOR EACH ROW"
        await query(url, f"CREATE TRIGGER dawdle {when} EXECUTE FUNCTION dawdle()")


async def test_replicas_start_and_stop_together(url):
    async def come_and_go():
        async with server_in_this_process(url, "grpc", Clock()) as api:
            await api.create(*HANDS)

    await come_and_go()
    await hold_rows_longer(url, "lanes")
    for _ in range(20):
        await asyncio.gather(*(come_and_go() for _ in range(4)))
    assert await query(url, "SELECT sum(live_games) FROM kosyak_lanes") == [(81,)]


@pytest.mark.parametrize("table", ["results", "events"])
async def test_replicas_tidy_together_whatever_order_their_plans_read_in(url, table):
    clock = Clock()
    async with server_in_this_process(url, "grpc", clock) as api:
        for _ in range(16):
            game = await api.create(*HANDS)
            await game.ask("Resign", 0)
            await game.ask("DeleteGame", game.host)
    await query(url, "UPDATE kosyak_lingering SET erase_at = 0")
    # On disk the rows now lie in the reverse of their index's order.
    taken = f"WITH taken AS (DELETE FROM kosyak_{table} RETURNING *)"
    await query(url, f"{taken} INSERT INTO kosyak_{table} SELECT * FROM taken ORDER BY 1 DESC")
    await hold_rows_longer(url, table)

    async def tidy(store):
        if table == "results":
            await Queries(store, None, None).drop_results(clock.now() + SECOND)
        else:
            await Erasure(store, clock).erase_lingering_events()

    plans = ("indexscan", "bitmapscan", "nestloop"), ("seqscan", "bitmapscan", "hashjoin")
    options = ["%20".join(f"-cenable_{step}%3Doff" for step in plan) for plan in plans]
    stores = [Store(f"{url}?options={each}") for each in options]
    try:
        for store in stores:
            await store.open(lambda topics: None)
        await asyncio.gather(*map(tidy, stores))
    finally:
        for store in stores:
            await store.close()
    # The feed keeps its last entry as a marker.
    assert await query(url, f"SELECT count(*) FROM kosyak_{table}") == [(int(table == "results"),)]
