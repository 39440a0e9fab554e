"""A move that waits in gRPC's queues behind a burst of calls loses nothing to its clock."""

import asyncio
from contextlib import aclosing

import grpc
import psutil
import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

HANDS = "7H 2C 9D", "2S 3C 4D"


@pytest.mark.parametrize("calls", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("before", "move"), [("", "7H"), ("7H", "pass")])
async def test_the_clock_waits_for_a_move_that_came_in_time(before, move, calls):
    clock = ManualClock()
    async with server_in_this_process("memory", "grpc", clock) as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 60})
        await game.ask("StartClock", game.host)
        view, method = await game.play(before), "Pass" if move == "pass" else "Play"
        # The server shares this loop, so it takes none of the calls before all are sent.
        send = api.channel.unary_unary(f"/kosyak.v1.KosyakService/{method}")
        burst = [asyncio.ensure_future(send(b"")) for _ in range(calls)]
        moving = asyncio.create_task(game.move(view.seat_to_move, view.turn, move))
        await asyncio.sleep(0)
        # Without these, the move would lead the server's probe by a millisecond, and could lose.
        burst += [asyncio.ensure_future(send(b"")) for _ in range(300)]
        await asyncio.wait(burst[:300])
        clock.skip(61)
        await asyncio.gather(*burst, return_exceptions=True)
        assert (await moving).turn == view.turn + 1
        assert pb.MOVER_CLOCK not in [event.mover for event in await game.events()]


async def test_the_private_socket_serves_nothing(server):
    names = {each.laddr for each in psutil.Process(server.pid).net_connections("unix")}
    [name] = [name for name in names if name.startswith("@")]
    async with GrpcApi(f"unix-abstract:{name[1:]}") as api:
        for path in ("/kosyak.v1.KosyakService/ListBots", "/grpc.health.v1.Health/Check"):
            with pytest.raises(grpc.aio.AioRpcError, match="this socket serves nothing"):
                await api.channel.unary_unary(path)(b"")


async def test_silent_calls_on_a_shared_connection_do_not_hold_up_a_move():
    with running_server("--request-timeout", "1h") as server:
        async with GrpcApi(server.address) as proxy:
            game = await proxy.create(*HANDS)
            start = proxy.channel.stream_stream("/kosyak.v1.KosyakService/Play")
            silent = [start() for _ in range(100)]
            await asyncio.sleep(0.2)
            await asyncio.wait_for(game.move(0, 1, "7H"), 25)
            assert not any(call.done() for call in silent)


async def test_a_connection_at_its_limit_waits_by_itself():
    with running_server("--max-calls-per-connection", "1") as server:
        async with GrpcApi(server.address) as full, GrpcApi(server.address) as other:
            game = await full.create(*HANDS)
            async with aclosing(game.stream()) as stream:
                await anext(stream)
                with pytest.raises(grpc.aio.AioRpcError) as caught:
                    await full.stub.ListBots(pb.ListBotsRequest(), timeout=0.5)
                assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
                waiting = asyncio.create_task(game.view())
                await game.via(other).move(0, 1, "7H")
            assert (await waiting).turn == 2
