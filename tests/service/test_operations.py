import asyncio
from contextlib import aclosing

import grpc
import psutil
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, Refused, events_from, refusal_in, refused
from tests.harness.probes import is_serving, log_entries, metric, until_metric

METRICS = ("--metrics", "127.0.0.1:0")
# So that the server's writes to a client that does not read really block.
TINY_WINDOW = [("grpc.http2.lookahead_bytes", 1), ("grpc.http2.bdp_probe", 0)]
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


async def test_health_and_reflection_need_no_key():
    with running_server("--api-key", API_KEY) as server:
        async with GrpcApi(server.address) as api:
            assert await is_serving(api) and await is_serving(api, "kosyak.v1.KosyakService")
            stub = reflection_pb2_grpc.ServerReflectionStub(api.channel)
            ask = reflection_pb2.ServerReflectionRequest(list_services="")
            [reply] = [reply async for reply in stub.ServerReflectionInfo([ask])]
    assert "kosyak.v1.KosyakService" in [s.name for s in reply.list_services_response.service]


async def test_bytes_that_are_no_request(server):
    async with GrpcApi(server.address) as api:
        with pytest.raises(grpc.aio.AioRpcError) as caught:
            await api.channel.unary_unary("/kosyak.v1.KosyakService/Play")(b"\x0a\x02\xff\xfe")
    assert refusal_in(caught.value).reason == "INVALID_REQUEST"


async def test_sigterm_ends_streams_and_answers_calls_truly(new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with GrpcApi(server.address) as api:
            games = [await api.create("2C 7S", "8S 9S") for _ in range(40)]
            streams = [games[0].stream(), api.stream(pb.StreamResultsRequest())]
            for stream in streams:
                await anext(stream)
            moves = [asyncio.ensure_future(game.move(0, 1, "7S")) for game in games[1:]]
            await moves[0]
            assert await asyncio.to_thread(server.stop) == 0
            outcomes = await asyncio.gather(*moves, return_exceptions=True)
            for stream in streams:
                with refused("TRY_AGAIN", "stopping"):
                    await anext(stream)
        server.restart()
        async with GrpcApi(server.address) as api:
            turns = [(await game.via(api).view()).turn for game in games[1:]]
    assert turns == [1 if isinstance(outcome, Refused) else 2 for outcome in outcomes]
    assert {entry["level"] for entry in log_entries(server)} == {"info"}


async def test_logs_have_the_game_and_the_trace_and_no_secret():
    with running_server("--log-level", "debug", "--api-key", API_KEY) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(players=[{"name": "Zinaida"}, {}], dealer=1)
            hand = codec.cards_from_wire((await game.view(0)).hand)
            with refused("GAME_NOT_FOUND"):
                await api.call(pb.GetGameRequest(game_id=game.host), game.host)
            with refused("NOT_YOUR_TURN"):
                await game.move(1, 1, hand[0])
            header = f"00-{TRACE}-00f067aa0ba902b7-01"
            request = pb.AbortGameRequest(game_id=game.id)
            seed = (await api.call(request, game.host, traceparent=header)).game.seed
    entries = log_entries(server)
    traced = [(e["event"], e["game_id"]) for e in entries if e.get("trace_id") == TRACE]
    assert sorted(traced) == [("audit", game.id), ("call", game.id), ("game ended", game.id)]
    for secret in (API_KEY, game.host, *game.created.seat_tokens, seed, "Zinaida", hand[0]):
        assert secret not in server.log


async def test_metrics():
    with running_server(*METRICS) as server:
        async with GrpcApi(server.address) as api:
            game, _ = await api.create("7S", "8S"), await api.create()
            async with aclosing(game.stream()) as stream:
                await anext(stream)
                assert metric(server, "kosyak_open_streams") == 1
                assert metric(server, "kosyak_live_games") == 2
                with refused("MUST_PLAY"):
                    await game.move(0, 1, "pass")
                await game.move(0, 1, "7S")
                await events_from(stream)
        assert metric(server, "kosyak_open_streams") == 0
        assert metric(server, "kosyak_live_games") == 1
        assert metric(server, "kosyak_calls_total", method="Pass", code="FAILED_PRECONDITION") == 1
        assert metric(server, "kosyak_calls_total", method="StreamEvents", code="OK") == 1
        assert metric(server, "kosyak_call_seconds_count", method="CreateGame") == 2
        assert metric(server, "kosyak_commit_seconds_count") == 3


async def test_a_reader_that_never_reads_holds_up_no_game(server):
    async with GrpcApi(server.address) as api, GrpcApi(server.address, *TINY_WINDOW) as slow:
        game = await api.create(players=[{"name": "я" * 64}] * 5, seed="long")
        async with aclosing(game.via(slow).stream(0)) as stream:
            first = await anext(stream)
            last = await game.play_out()
            rest = [message async for message in stream]
        assert len(rest) < last.turn / 2
        assert [e for message in (first, *rest) for e in message.events] == await game.events()


@pytest.mark.slow
async def test_twenty_thousand_dropped_streams_leave_nothing_behind():
    with running_server(*METRICS, "--max-streams-per-token", "1000") as server:
        process, samples = psutil.Process(server.pid), []
        for _ in range(10):
            async with GrpcApi(server.address) as api:
                request = pb.StreamEventsRequest(game_id=(game := await api.create()).id)
                metadata = [("authorization", f"Bearer {game.spectator}")]
                for batch in range(8):
                    calls = [api.stub.StreamEvents(request, metadata=metadata) for _ in range(250)]
                    await asyncio.gather(*(call.read() for call in calls))
                    # The last are dropped with their connection.
                    for call in calls * (batch < 7):
                        call.cancel()
            await until_metric(server, "kosyak_open_streams", 0)
            samples.append(
                (process.memory_info().rss, metric(server, "kosyak_tasks"), process.num_fds())
            )
    memory, tasks, files = zip(*samples, strict=True)
    # The last 10,000 streams. Each that was kept would hold about 25 KiB.
    assert memory[-1] - memory[4] < 10_000 * 1024
    assert min(tasks[-3:]) < 20 and min(files[-3:]) <= files[4]
    complaints = {entry["event"] for entry in log_entries(server) if entry["level"] != "info"}
    assert complaints <= {"turns may run long"}  # As on a busy machine.


async def test_a_thinking_bot_survives_its_workers_death():
    with running_server() as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(players=[{"bot": "strong"}, {}], dealer=1)
            await game.wait_until(lambda view: view.turn > 1)
            [worker] = psutil.Process(server.pid).children()
            worker.kill()
            async for message in game.stream(1):
                if legal := codec.legal_moves_from_wire(message.game):
                    await game.move(1, message.game.turn, legal[0])
            assert message.game.result.winners
            children = psutil.Process(server.pid).children()
            server.kill()
    while any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children):
        await asyncio.sleep(0.05)


async def test_slow_readers_that_leave_are_no_error():
    with running_server(*METRICS) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(players=[{"name": "я" * 64}] * 5, seed="long")
            slow = [GrpcApi(server.address, *TINY_WINDOW) for _ in range(8)]
            streams = [game.via(each).stream(0) for each in slow]
            for stream in streams:
                await anext(stream)
            await game.play_out()
            for stream, each in zip(streams, slow, strict=True):
                await stream.aclose()
                await each.close()
            await until_metric(server, "kosyak_open_streams", 0)
    assert {entry["level"] for entry in log_entries(server)} == {"info"}
