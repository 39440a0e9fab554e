"""The gRPC transport holds a bounded amount for any caller, for a bounded time."""

import asyncio
import json
import subprocess
from contextlib import ExitStack, aclosing, suppress

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.cli.running import KOSYAK
from tests.harness.api import GrpcApi, Refused, eventually, refusal_in, refused

PLAY = "/kosyak.v1.KosyakService/Play"
SEATS = "/kosyak.v1.KosyakService/StreamSeats"
METHODS = [
    PLAY,
    SEATS,
    "/kosyak.v1.KosyakService/StreamEvents",
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]
# A preface, empty settings, and an acknowledgement of the server's.
HELLO = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0" + b"\0\0\0\4\1\0\0\0\0"


@pytest.fixture(scope="module")
def impatient():
    with running_server("--request-timeout", "1s", "--connection-timeout", "2s") as server:
        yield server
    assert '"level": "error"' not in server.log


async def ending_of(call):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        while await asyncio.wait_for(call.read(), 25) is not grpc.aio.EOF:
            pass
    return refusal_in(caught.value)


async def until_closed(address, sending=b""):
    reader, writer = await asyncio.open_connection(*address.split(":"))
    writer.write(sending)
    with suppress(ConnectionError):
        await asyncio.wait_for(reader.read(), 25)
    writer.close()


async def test_a_call_whose_request_never_comes_is_ended(impatient):
    async with GrpcApi(impatient.address) as api:
        calls = [api.channel.stream_stream(method)() for method in METHODS]
        for ending in await asyncio.gather(*map(ending_of, calls)):
            assert ending.reason == "TRY_AGAIN" and "--request-timeout" in ending.message


async def test_a_call_with_no_request_is_invalid(server):
    async with GrpcApi(server.address) as api:
        call = api.channel.stream_stream(PLAY)(iter(()))
        assert (await ending_of(call)).reason == "INVALID_REQUEST"


async def test_silent_and_unused_connections_are_closed_but_streams_go_on(impatient):
    async with GrpcApi(impatient.address) as api:
        game = await api.create("7H 8S", "9H 6C")
        seats = api.stub.StreamSeats()
        attach = pb.Attach(game_id=game.id, token=game.created.seat_tokens[1])
        await seats.write(pb.StreamSeatsRequest(commands=[pb.Command(attach=attach)]))
        await seats.read()
        async with aclosing(game.stream()) as stream:
            await anext(stream)
            starts = (b"", HELLO[:10], HELLO)
            await asyncio.gather(*(until_closed(impatient.address, start) for start in starts))
            await ending_of(api.stub.StreamSeats())
            await game.ask("Resign", 0)
            assert (await anext(stream)).events and (await seats.read()).notices
        seats.cancel()


async def test_a_little_too_large_has_a_reason_and_far_too_large_is_not_taken_in(server):
    process = psutil.Process(server.pid)
    async with GrpcApi(server.address) as api:
        with refused("LIMIT_REACHED", "--max-message-bytes"):
            await api.create(seed="s" * (262_144 + 60_000))
        before, request = process.memory_info().rss, bytes(8_000_000)
        play = api.channel.unary_unary(PLAY)
        errors = await asyncio.gather(*(play(request) for _ in range(20)), return_exceptions=True)
        assert {error.code().name for error in errors} == {"RESOURCE_EXHAUSTED"}
        assert process.memory_info().rss - before < 40 * 2**20


async def test_refused_requests_are_let_go_at_once():
    with running_server() as server:
        before = psutil.Process(server.pid).memory_info().rss
        async with GrpcApi(server.address) as api:
            for _ in range(200):
                with refused("INVALID_REQUEST"):
                    await api.call(pb.PlayRequest(game_id="g" * 250_000))
        assert psutil.Process(server.pid).memory_info().rss - before < 20 * 2**20


async def test_headers_are_limited(server):
    async with GrpcApi(server.address) as api:
        await api.call(pb.ListGamesRequest(), cookie="x" * 30_000)
        with pytest.raises(Refused) as caught:
            await api.call(pb.ListGamesRequest(), cookie="x" * 34_000)
        assert caught.value.code == "RESOURCE_EXHAUSTED"


async def test_stalled_callers_make_way_for_others():
    flags = ("--max-pending-bytes", str(2**20), "--max-message-bytes", "16384")
    with running_server(*flags, "--request-timeout", "1h") as server:
        async with GrpcApi(server.address) as stalled, GrpcApi(server.address) as other:
            # There is room for 12 of the largest message.
            for method in (SEATS, PLAY):
                calls = [stalled.channel.stream_stream(method)() for _ in range(20)]
                endings = asyncio.as_completed([ending_of(call) for call in calls])
                for _ in range(8):
                    assert (await next(endings)).reason == "TRY_AGAIN"
                await other.create()
                for call in calls:
                    call.cancel()
                await asyncio.gather(*endings, return_exceptions=True)
    assert "--max-pending-bytes" in server.log and '"level": "error"' not in server.log


async def test_commands_with_no_seat_count_as_pending_also_when_the_answers_are_unread():
    flags = ("--max-pending-bytes", str(2**20), "--max-message-bytes", "16384")
    commands = pb.StreamSeatsRequest(commands=[pb.Command()] * 8000)
    never_reads = (("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024))
    with running_server(*flags) as server:
        async with GrpcApi(server.address, *never_reads) as api:
            calls = []
            for _ in range(4):
                calls.append(call := api.stub.StreamSeats())
                await call.write(commands)
                await call.initial_metadata()

            async def one_is_cut_off():
                return "--max-pending-bytes" in server.log

            await eventually(one_is_cut_off)
    assert '"level": "error"' not in server.log


async def test_a_burst_whose_messages_lag_behind_its_headers_is_served_whole(server):
    """As from a caller far away. There are more calls than --max-pending-bytes has room for."""
    async with GrpcApi(server.address) as api:
        calls = [api.channel.stream_unary("/grpc.health.v1.Health/Check")() for _ in range(600)]
        await asyncio.sleep(0.5)
        for call in calls:
            await call.write(b"")
        assert len(set(await asyncio.gather(*calls))) == 1


async def test_connections_and_health_watchers_are_limited():
    with running_server("--max-connections", "2") as server:
        async with GrpcApi(server.address) as one, GrpcApi(server.address) as other:
            await one.create()
            await other.create()
            await until_closed(server.address, HELLO)
            health, watchers = health_pb2_grpc.HealthStub(one.channel), []
            for _ in range(3):
                watchers.append(health.Watch(health_pb2.HealthCheckRequest()))
                await watchers[-1].read()
            assert (await ending_of(watchers[0])).reason == "TRY_AGAIN"


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "most"), [([], 344), (["--http", "127.0.0.1:0"], 172)])
async def test_the_transports_leave_file_descriptors_for_the_rest(flags, most):
    async def is_let_in():
        reader, writer = await asyncio.open_connection(*address.split(":"))
        stack.callback(writer.close)
        writer.write(HELLO)
        with suppress(ConnectionError):
            return bool(await reader.read(1))

    limited = ["sh", "-c", 'ulimit -n 600 && exec "$@"', "sh"]
    command = [*limited, *KOSYAK, "serve", "--listen", "127.0.0.1:0", "--store", "memory", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, ExitStack() as stack:
        stack.callback(process.kill)
        address = json.loads(process.stderr.readline())["grpc"]
        assert [await is_let_in() for _ in range(most + 5)].count(True) == most


async def test_connections_that_fail_give_their_places_back():
    with running_server("--max-connections", "2", "--request-timeout", "1s") as server:
        for start in (b"", b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n"):
            await asyncio.gather(*(until_closed(server.address, start) for _ in range(6)))
        async with GrpcApi(server.address) as api:
            await asyncio.wait_for(api.channel.channel_ready(), 25)
            await api.create()
