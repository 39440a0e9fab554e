"""Replicas that write the same rows at once wait for each other, and never deadlock."""

import asyncio

import pytest

from tests.harness.api import eventually, refused
from tests.harness.clock import ManualClock
from tests.harness.faults import hold_rows_longer, locked, reverse_on_disk, until_waiting
from tests.harness.feeds import read_feed
from tests.harness.servers import server_in_this_process

HANDS = "7H 2C 9D", "8S 3C 4D"


@pytest.fixture
def url(postgres):
    earlier = len(postgres.deadlocks())
    yield postgres.new_database()
    assert postgres.deadlocks()[earlier:] == []


async def test_replicas_start_and_stop_together(url):
    async def come_and_go(*flags):
        async with server_in_this_process(url, "grpc", None, *flags) as api:
            await api.create(*HANDS)

    await come_and_go()
    await hold_rows_longer(url)
    for _ in range(20):
        await asyncio.gather(*(come_and_go() for _ in range(4)))
    # The count of live games has kept all 81.
    await come_and_go("--max-live-games", "82")
    with refused("LIMIT_REACHED"):
        await come_and_go("--max-live-games", "82")


async def test_replicas_trim_the_feed_together_whatever_order_their_plans_read_in(url):
    def replica(*steps):
        options = "%20".join(f"-cenable_{step}%3Doff" for step in steps)
        flags = "--feed-retention", "1s", "--heartbeat", "50ms"
        return server_in_this_process(f"{url}?options={options}", "grpc", clock, *flags)

    async def is_trimmed():
        return not await read_feed(one)

    clock = ManualClock()
    async with (
        replica("indexscan", "bitmapscan", "nestloop") as one,
        replica("seqscan", "bitmapscan", "hashjoin"),
    ):
        for _ in range(16):
            await (await one.create(*HANDS)).ask("Resign", 0)
        await reverse_on_disk(url, "kosyak_results")
        await hold_rows_longer(url)
        async with locked(url, "kosyak_results"):
            clock.skip(2)
            await until_waiting(url, sessions=2)
        await eventually(is_trimmed)
