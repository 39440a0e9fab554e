"""The HTTP transport holds a bounded amount for any caller, for a bounded time."""

import asyncio
import json
import ssl
from contextlib import aclosing, suppress

import psutil
import pytest
import trustme

from kosyak_service.testing import running_server
from tests.harness.api import eventually
from tests.harness.connect import ConnectApi
from tests.harness.probes import log_entries
from tests.web.pages import folder_of_files

WEB = ("--http", "127.0.0.1:0")
POST = (
    b"POST /kosyak.v1.KosyakService/ListGames HTTP/1.1\r\n"
    b"host: localhost\r\ncontent-type: application/json\r\n"
)
BODY = b"content-length: 2\r\n\r\n{}"
CALL = POST + BODY


@pytest.fixture(scope="module")
def impatient():
    with running_server(*WEB, "--request-timeout", "1s", "--connection-timeout", "2s") as server:
        yield server
    assert {entry["level"] for entry in log_entries(server)} == {"info"}


@pytest.fixture
async def connect():
    writers = []

    async def connect(address, sending=b"", **options):
        reader, writer = await asyncio.open_connection(*address.split(":"), **options)
        writers.append(writer)
        writer.write(sending)
        return reader, writer

    yield connect
    await hang_up(*writers)


async def answer(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"chunked" in head:
        body = (await reader.readuntil(b"0\r\n\r\n")).split(b"\r\n")[1]
    else:
        body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    return int(head.split()[1]), body.decode()


async def until_closed(reader):
    with suppress(ConnectionError):
        await asyncio.wait_for(reader.read(), 25)


async def hang_up(*writers):
    """Or a server that stops would wait for them."""
    for writer in writers:
        writer.transport.abort()
    await asyncio.gather(*(writer.wait_closed() for writer in writers), return_exceptions=True)


def connections_to(server, address):
    port, held = int(address.split(":")[1]), psutil.Process(server.pid).net_connections()
    return sum(1 for each in held if each.raddr and each.laddr.port == port)


async def test_connections_that_stop_short_or_go_unused_are_closed(impatient, connect):
    starts = [b"", POST, CALL[:-1], CALL, CALL + b"P", POST + b"transfer-encoding: chunked\r\n\r\n"]
    opened = [await connect(impatient.http_address, start) for start in starts]
    await asyncio.gather(*(until_closed(reader) for reader, _ in opened))


@pytest.mark.parametrize(
    ("start", "more"),
    [
        (POST + b"x: ", b"x"),
        (POST + b"content-length: 9999\r\n\r\n", b" "),
        (POST + b"content-length: 999999999999\r\n\r\n", b" " * 100_000),
    ],
    ids=["a header", "a body", "a body that was refused"],
)
async def test_sending_more_buys_no_more_time(impatient, connect, start, more):
    _, writer = await connect(impatient.http_address, start)
    with pytest.raises(ConnectionError):
        for _ in range(500):
            writer.write(more)
            await writer.drain()
            await asyncio.sleep(0.05)


async def test_a_stream_and_a_connection_in_use_outlast_the_timeouts(impatient, connect):
    async with ConnectApi(impatient.http_address) as api:
        game = await api.create("7H 8S", "9H 6C")
        async with aclosing(game.stream()) as stream:
            await anext(stream)
            unused, _ = await connect(impatient.http_address, CALL)
            await until_closed(unused)
            await game.ask("Resign", 0)
            assert (await anext(stream)).events


async def test_a_caller_who_never_reads_is_not_read_either_and_is_cut_off(impatient, connect):
    before = psutil.Process(impatient.pid).memory_info().rss
    _, writer = await connect(impatient.http_address)
    writer.transport.pause_reading()
    path = f"/{folder_of_files(impatient)}language/ru.js"
    requests = f"GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode() * 10_000
    with pytest.raises(ConnectionError):
        for _ in range(100):
            writer.write(requests)
            await writer.drain()
            assert psutil.Process(impatient.pid).memory_info().rss - before < 30 * 2**20


async def test_requests_sent_ahead_are_all_answered(keyless, connect):
    padded = POST + b"content-length: 70002\r\n\r\n{}" + b" " * 70_000
    chunked = POST + b"transfer-encoding: chunked\r\n\r\n2\r\n{}\r\n" + b"1\r\n \r\n" * 999
    reader, _ = await connect(
        keyless.http_address, (CALL * 30 + padded + chunked + b"0\r\n\r\n") * 2
    )
    assert [(await answer(reader))[0] for _ in range(64)] == [200] * 64


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (b"cookie: %s\r\n" % (b"x" * 30_000), 200),
        (b"cookie: %s\r\n" % (b"x" * 36_000), 400),
        (b"x: y\r\n" * 90, 200),
        (b"x: y\r\n" * 250, 400),
        # As curl --http2 and Java's HttpClient send it.
        (
            b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n",
            200,
        ),
        (b"connection: upgrade\r\nupgrade: websocket\r\n", 200),
        (b"no colon\r\n", 400),
    ],
    ids=range(7),
)
async def test_headers(impatient, connect, headers, status):
    reader, _ = await connect(impatient.http_address, POST + headers + BODY)
    head = await reader.readline()
    assert int(head.split()[1]) == status


async def test_an_endless_header_is_not_taken_in(keyless, connect):
    _, writer = await connect(keyless.http_address, POST + b"x: ")
    with pytest.raises(ConnectionError):
        for _ in range(50):
            writer.write(b"x" * 1_000_000)
            await writer.drain()


async def test_json_with_very_many_values_is_refused_before_it_is_converted(keyless, connect):
    body = json.dumps({"players": [{}] * 50_000}).encode()
    request = POST.replace(b"ListGames", b"CreateGame") + b"content-length: %d\r\n\r\n" % len(body)
    status, reply = await answer((await connect(keyless.http_address, request + body))[0])
    assert status == 400 and "more than 2000 values" in reply


async def test_refused_requests_are_let_go_at_once(connect):
    with running_server(*WEB) as server:
        before = psutil.Process(server.pid).memory_info().rss
        reader, writer = await connect(server.http_address)
        for size in (250_000, 270_000) * 100:
            writer.write(POST + b"content-length: %d\r\n\r\n" % size + b"x" * size)
            assert (await answer(reader))[0] in (400, 429)
        assert psutil.Process(server.pid).memory_info().rss - before < 20 * 2**20
        await hang_up(writer)


async def test_a_full_transport_turns_newcomers_away_until_a_place_is_free(connect):
    with running_server(*WEB, "--max-connections", "2") as server:
        # One after the other, since a connection counts twice at the moment that it opens.
        reader, writer = await connect(server.http_address, CALL)
        assert (await answer(reader))[0] == 200
        other, leaving = await connect(server.http_address, CALL)
        assert (await answer(other))[0] == 200
        for _ in range(20):
            await until_closed((await connect(server.http_address))[0])
        assert connections_to(server, server.http_address) == 2
        writer.write(CALL)
        assert (await answer(reader))[0] == 200
        leaving.close()

        async def a_newcomer_is_answered():
            with suppress(ConnectionError):
                return await (await connect(server.http_address, CALL))[0].read(1)

        await eventually(a_newcomer_is_answered)
    warnings = [entry for entry in log_entries(server) if entry["level"] != "info"]
    assert len(warnings) == 1 and "--max-connections" in warnings[0]["limit"]


async def test_unfinished_requests_share_a_bounded_memory(connect):
    flags = ("--max-pending-bytes", str(2**20), "--max-message-bytes", "16384")
    with running_server(*WEB, *flags, "--request-timeout", "1h") as server:
        half = POST + b"content-length: 16002\r\n\r\n{}" + b" " * 15_999
        opened = [await connect(server.http_address, half) for _ in range(90)]
        await asyncio.gather(*(until_closed(reader) for reader, _ in opened[:20]))
        reader, writer = opened[-1]
        writer.write(b" ")
        assert (await answer(reader))[0] == 200
        await hang_up(*(writer for _, writer in opened))
    assert "--max-pending-bytes" in server.log


async def test_tls_handshakes_count_as_connections_and_have_a_deadline(tmp_path, connect):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    pem = str(tmp_path / "server.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    flags = ("--tls-cert", pem, "--tls-key", pem, "--max-connections", "3")
    with running_server(*WEB, *flags, "--request-timeout", "3s") as server:
        silent = [await connect(server.http_address) for _ in range(10)]
        await until_closed(silent[-1][0])
        assert connections_to(server, server.http_address) <= 3
        await asyncio.gather(*(until_closed(reader) for reader, _ in silent))
        large = POST + b"content-length: 200002\r\n\r\n{}" + b" " * 200_000

        async def admitted():
            # A connection's place is free a moment after it has been closed.
            with suppress(ConnectionError):
                return await connect(server.http_address, CALL + large + CALL, ssl=trust)

        reader, _ = await eventually(admitted)
        assert [(await answer(reader))[0] for _ in range(3)] == [200] * 3
        await until_closed((await connect(server.http_address, CALL))[0])
    assert '"level": "error"' not in server.log
