import asyncio

from kosyak_service._queues.batcher import Batcher
from kosyak_service._queues.fair import FairQueue


async def test_an_outage_fails_the_whole_queue_with_one_attempt():
    attempts, outcomes = [], []

    async def hang_and_fail(items):
        attempts.append(len(items))
        await asyncio.sleep(0)
        raise TimeoutError

    batcher = Batcher(hang_and_fail, TimeoutError)
    for item in range(500):
        batcher.submit(item, outcomes.append)
    await batcher.finish()
    assert attempts == [128]
    assert [type(outcome) for outcome in outcomes] == [TimeoutError] * 500


async def test_a_cancelled_waiter_gives_up_its_place_in_a_fair_queue():
    queue = FairQueue("tests", at_once=1, most_a_caller=1, most=1)

    async def take_a_turn():
        async with queue.turn("caller"):
            return True

    async with queue.turn("first"):
        for _ in range(3):
            waiter = asyncio.create_task(take_a_turn())
            await asyncio.sleep(0)
            assert waiter.cancel()
            await asyncio.wait([waiter])
        last = asyncio.create_task(take_a_turn())
        await asyncio.sleep(0)
    assert await last
