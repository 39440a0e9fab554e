import asyncio
import gzip
from contextlib import asynccontextmanager, suppress

from kosyak_service._clock import SECOND
from kosyak_service._metrics import CHANGES
from kosyak_service._network.metrics_door import MetricsDoor
from kosyak_service._settings import Address, Settings

GET = b"GET /metrics?name[]=%s_total HTTP/1.1\r\nhost: localhost\r\n" % CHANGES._name.encode()


@asynccontextmanager
async def metrics_door(**settings):
    door = MetricsDoor(Settings(metrics=Address("127.0.0.1", 0), **settings))
    yield await door.start()
    await door.stop(0)


async def reply_to(address, request):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(request)
    try:
        with suppress(ConnectionError):
            return await asyncio.wait_for(reader.read(), 25)
        return b""
    finally:
        writer.close()


async def test_a_scrape_may_choose_names_a_format_and_compression():
    asking = b"accept: application/openmetrics-text\r\naccept-encoding: gzip\r\n\r\n"
    async with metrics_door() as address:
        head, _, body = (await reply_to(address, GET + asking)).partition(b"\r\n\r\n")
    assert head.split()[1] == b"200" and b"openmetrics" in head
    assert b"kosyak_changes_total" in (text := gzip.decompress(body)) and b"process_" not in text


async def test_slow_large_and_malformed_requests_are_dropped():
    async with metrics_door(request_timeout=SECOND) as address:
        requests = [b"", GET, GET + b"x: " + b"x" * 40_000 + b"\r\n\r\n", b"nonsense\r\n\r\n"]
        assert await asyncio.gather(*(reply_to(address, each) for each in requests)) == [b""] * 4


async def test_silent_connections_make_way_for_a_scrape():
    async with metrics_door(request_timeout=3600 * SECOND) as address:
        silent = [await asyncio.open_connection(*address) for _ in range(100)]
        assert b"kosyak_changes_total" in await reply_to(address, GET + b"\r\n")
        assert [await reader.read() for reader, _ in silent[:36]] == [b""] * 36
        for _, writer in silent:
            writer.close()
