import asyncio

from kosyak_service._store.batcher import Batcher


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
