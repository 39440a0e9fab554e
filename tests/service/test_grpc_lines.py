"""A move that waits behind a burst of calls at the gRPC door loses nothing to its clock."""

import asyncio
import time
from contextlib import aclosing

import grpc
import pytest
from prometheus_client import REGISTRY

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._clock import Clock
from kosyak_service._network import lines
from kosyak_service._service import Service
from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi, eventually
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

HANDS = "7H 2C 9D", "2S 3C 4D"


def burst(api, method, calls):
    """The server shares this loop, so it takes none of the calls before all are sent."""
    send = api.channel.unary_unary(f"/kosyak.v1.KosyakService/{method}")
    return asyncio.gather(*(send(b"") for _ in range(calls)), return_exceptions=True)


def on_each_empty_call(monkeypatch, act):
    call, seen = Service.call, []

    def watched(service, method, request, caller):
        if not request:
            seen.append(method)
            act(len(seen))
        return call(service, method, request, caller)

    monkeypatch.setattr(Service, "call", watched)


def refusals():
    return REGISTRY.get_sample_value("kosyak_refusals_total", {"reason": "INVALID_REQUEST"}) or 0


@pytest.mark.parametrize(("before", "move"), [("", "7H"), ("7H", "pass")])
async def test_the_clock_lines_up_behind_a_move_that_came_in_time(monkeypatch, before, move):
    clock = ManualClock()
    monkeypatch.setattr(lines, "_PATIENCE_SECONDS", 60)
    on_each_empty_call(monkeypatch, lambda number: number == 300 and clock.advance(61))
    async with server_in_this_process("memory", "grpc", clock) as api:
        game = await api.create(*HANDS, turn_timeout={"seconds": 60})
        await game.ask("StartClock", game.host)
        view, refused_before = await game.play(before), refusals()
        flood = burst(api, "Pass" if move == "pass" else "Play", 1000)
        await asyncio.gather(flood, game.move(view.seat_to_move, view.turn, move))
        assert (await game.view()).turn == view.turn + 1
        assert pb.MOVER_CLOCK not in [event.mover for event in await game.events()]
        assert refusals() == refused_before + 1000


@pytest.mark.parametrize("method", ["Play", "Pass", "GetGame", "ListBots"])
async def test_a_long_line_is_a_pause_while_it_lasts(monkeypatch, method):
    is_slow = True
    on_each_empty_call(monkeypatch, lambda _: is_slow and time.sleep(0.005))
    async with server_in_this_process("memory", "connect", Clock()) as web:
        game = await web.create(*HANDS, turn_timeout={"seconds": 600})
        await game.ask("StartClock", game.host)
        deadline = (await game.view()).turn_deadline.ToSeconds()

        async def has_moved_or_is_too_late():
            return flood.done() or (await game.view()).turn_deadline.ToSeconds() > deadline

        async with GrpcApi(web.grpc_address) as api:
            await api.channel.channel_ready()
            flood = burst(api, method, 3000)
            await eventually(has_moved_or_is_too_late)
            assert not flood.done()
            is_slow = False
            await flood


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
