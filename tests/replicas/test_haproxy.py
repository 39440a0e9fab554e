"""Two replicas behind the proxy that deploy/ ships."""

import asyncio
from collections import Counter
from contextlib import aclosing, suppress
from types import SimpleNamespace

import grpc
import pytest
from pyqwest import Client, HTTPTransport, HTTPVersion

from kosyak.bots import greedy
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import AsyncClient
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, events_from, eventually, refused
from tests.harness.connect import ConnectApi
from tests.harness.haproxy import haproxy
from tests.harness.load import Persistent
from tests.harness.probes import metric

FLAGS = "--http", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--trusted-proxy", "127.0.0.1"
PLAY = "/kosyak.v1.KosyakService/Play"


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    flags = "--store", postgres.new_database(), "--api-key", API_KEY, *FLAGS
    with (
        running_server(*flags) as one,
        running_server(*flags) as other,
        haproxy(tmp_path_factory.mktemp("proxy"), one, other) as front,
    ):
        yield SimpleNamespace(replicas=(one, other), **front._asdict())


def through(site, transport, address=None):
    address, authority = address or site.address, site.authority.read_bytes()
    if transport == "grpc":
        return GrpcApi(address, authority=authority)
    return ConnectApi(address, transport, authority=authority)


@pytest.mark.parametrize("transport", ["grpc", "connect", "grpc-web"])
async def test_one_port_serves_each_protocol_and_spreads_its_calls(site, transport):
    def views():
        labels = {"method": "GetGame", "code": "OK"}
        return [metric(each, "kosyak_calls_total", **labels) or 0 for each in site.replicas]

    async with through(site, transport) as api:
        game = await api.create(rules={"turn_limit": 10})
        streamed, _ = await asyncio.gather(events_from(game.stream()), game.play_out())
        assert streamed == await game.events()
        with refused("GAME_OVER"):
            await game.ask("Resign", 0)
        before = views()
        for _ in range(10):
            await game.view(0)
        assert all(now > then for now, then in zip(views(), before, strict=True))


async def test_a_browser_gets_the_page_over_http_2(site):
    async with (
        HTTPTransport(tls_ca_cert=site.authority.read_bytes()) as transport,
        Client(transport).stream("GET", f"https://{site.address}/") as page,
    ):
        assert (page.status, page.http_version) == (200, HTTPVersion.HTTP2)
        assert page.headers["content-type"].startswith("text/html")


async def test_one_address_has_only_so_many_calls_under_way(site):
    async with through(site, "grpc", site.other_address) as greedy_caller:
        stalled = [greedy_caller.channel.stream_stream(PLAY)() for _ in range(40)]
        codes = asyncio.as_completed([call.code() for call in stalled])
        # HAProxy answers 429 and resets the unfinished request, and gRPC may report either.
        for _ in range(8):
            assert await next(codes) in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
        async with through(site, "grpc") as bystander:
            await bystander.create()
        assert sum(call.cancel() for call in stalled) == 32
        await asyncio.gather(*codes)


async def test_one_address_has_only_so_many_connections(site):
    port, connections = site.address.rpartition(":")[2], []

    def still_open():
        return sum(not (reader.at_eof() or reader.exception()) for reader, _ in connections)

    async def excess_is_refused():
        return still_open() <= 200

    try:
        # With no handshake, so that the first has not timed out before the last is open.
        for _ in range(205):
            with suppress(ConnectionResetError):
                connections.append(await asyncio.open_connection("::1", port))
        # Its threads take them in any order, so there is no saying which ones it refuses.
        # It closes all of them after 90 s, which would prove nothing.
        async with asyncio.timeout(30):
            await eventually(excess_is_refused)
        assert still_open() >= 195
        async with through(site, "connect") as bystander:
            await bystander.create()
    finally:
        for _, writer in connections:
            writer.transport.abort()


@pytest.mark.slow
async def test_a_rolling_restart_costs_no_turn_on_a_clock_of_three_seconds(site):
    moves, games, restarting = Counter(), [], True

    async def keep_playing(transport, play_seat):
        while restarting:
            game = await api.create(turn_timeout={"seconds": 3}, rules={"turn_limit": 40})
            games.append(game)
            await asyncio.gather(*(play_seat(transport, game, seat) for seat in (0, 1)))

    async def with_the_sdk(transport, game, seat):
        async def unhurried(view):
            await asyncio.sleep(0.2)
            moves[transport] += 1
            return greedy(view)

        await client.seat(game.id, game.created.seat_tokens[seat]).run(unhurried)

    async def as_a_page_does(transport, game, seat):
        async with aclosing(game.via(web).stream(seat)) as updates:
            async for update in updates:
                if legal := codec.legal_moves_from_wire(update.game):
                    await asyncio.sleep(0.2)
                    await game.via(web).move(seat, update.game.turn, legal[0])
                    moves[transport] += 1

    async def both_play_on():
        goal = {transport: moves[transport] + 10 for transport in ("grpc", "web")}

        async def reached():
            for table in tables:
                if table.done():
                    table.result()
            return all(moves[transport] >= count for transport, count in goal.items())

        await eventually(reached)

    async with (
        Persistent(through(site, "grpc")) as api,
        Persistent(through(site, "connect")) as web,
        AsyncClient(site.address, tls=site.authority) as client,
    ):
        ways = [("grpc", with_the_sdk), ("web", as_a_page_does)] * 2
        tables = [asyncio.create_task(keep_playing(*way)) for way in ways]
        for replica in site.replicas:
            await both_play_on()
            assert await asyncio.to_thread(replica.stop) == 0
            await both_play_on()
            await asyncio.to_thread(replica.restart)
        await both_play_on()
        restarting = False
        await asyncio.gather(*tables)
        movers = {event.mover for game in games for event in await game.events()}
    assert pb.MOVER_CLOCK not in movers
