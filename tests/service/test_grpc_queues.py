"""A move that waits behind a burst of calls at the gRPC transport loses nothing to its clock."""

import asyncio
import os
import time
from contextlib import aclosing
from types import SimpleNamespace

import grpc
import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import Clock
from kosyak_service._calls.service import Service
from kosyak_service._transports import grpc_probe as probe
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


def paused_seconds():
    return REGISTRY.get_sample_value("kosyak_paused_seconds_total")


def refusals():
    return REGISTRY.get_sample_value("kosyak_refusals_total", {"reason": "INVALID_REQUEST"}) or 0


@pytest.mark.parametrize(("before", "move"), [("", "7H"), ("7H", "pass")])
async def test_the_clock_waits_behind_a_move_that_came_in_time(monkeypatch, before, move):
    clock = ManualClock()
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


@pytest.mark.parametrize("method", ["Play", "ListBots"])
async def test_a_long_queue_is_a_pause_while_it_lasts(monkeypatch, method):
    is_slow = True
    on_each_empty_call(monkeypatch, lambda _: is_slow and sum(range(300_000)))
    async with server_in_this_process("memory", "connect", Clock()) as web:
        game = await web.create(*HANDS, turn_timeout={"seconds": 600})
        await game.ask("StartClock", game.host)
        deadline = (await game.view()).turn_deadline.ToSeconds()

        async def has_moved_or_is_too_late():
            return flood.done() or (await game.view()).turn_deadline.ToSeconds() > deadline

        async with GrpcApi(web.grpc_address) as api:
            await api.channel.channel_ready()
            paused_before, began = paused_seconds(), time.monotonic()
            flood = burst(api, method, 3000)
            await eventually(has_moved_or_is_too_late)
            assert not flood.done()
            is_slow = False
            await flood
            assert 0.9 < paused_seconds() - paused_before < time.monotonic() - began + 2


async def test_the_probe_waits_for_a_queue_that_is_too_full_to_join():
    attempts = []

    async def turn_away_twice(_requests, context):
        attempts.append(context)
        code = grpc.StatusCode.CANCELLED if len(attempts) < 3 else grpc.StatusCode.UNIMPLEMENTED
        await context.abort(code)

    server = grpc.aio.server()
    watched = probe.Probe(server, ["/full/Queue"])
    handlers = {"Queue": grpc.stream_unary_rpc_method_handler(turn_away_twice)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("full", handlers)])
    await server.start()
    await watched.wait()
    assert len(attempts) == 3
    await watched.close()
    await server.stop(None)


async def test_the_private_socket_serves_nothing(monkeypatch):
    monkeypatch.setattr(probe, "secrets", SimpleNamespace(token_hex=lambda _: f"{os.getpid()}"))
    async with (
        server_in_this_process("memory", "grpc", Clock()),
        GrpcApi(f"unix-abstract:kosyak-{os.getpid()}") as api,
    ):
        for path in ("/kosyak.v1.KosyakService/ListBots", "/grpc.health.v1.Health/Check"):
            with pytest.raises(grpc.aio.AioRpcError, match="this socket serves nothing"):
                await api.channel.unary_unary(path)(b"")


async def test_the_server_runs_without_its_private_socket(monkeypatch):
    monkeypatch.setattr(probe, "secrets", SimpleNamespace(token_hex=lambda _: "too long" * 50))
    with capture_logs() as logs:
        async with server_in_this_process("memory", "grpc", Clock()) as api:
            game = await api.create(*HANDS)
            await burst(api, "Play", 200)
            assert (await game.play("7H")).turn == 2
    assert any("will not pause the clocks" in line["event"] for line in logs)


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
