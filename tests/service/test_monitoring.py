"""What an operator sees: traces as they arrive over OTLP, audit lines, metrics and /healthz."""

import asyncio
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc
from opentelemetry.sdk.trace import TracerProvider

from kosyak.bots import greedy
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import AsyncClient, Bot, Client, Rules
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, eventually, refused
from tests.harness.connect import ConnectApi
from tests.harness.postgres import free_port
from tests.harness.probes import log_entries, metric, until_metric
from tests.service.test_stream_seats import move, seats_on

EVERYTHING = ("--api-key", API_KEY, "--http", "127.0.0.1:0", "--metrics", "127.0.0.1:0")


@contextmanager
def collector(protocol, received):
    """Gives its port."""

    class OverHttp(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append(otlp.ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.end_headers()

    class OverGrpc(otlp_grpc.TraceServiceServicer):
        def Export(self, request, context):
            received.append(request)
            return otlp.ExportTraceServiceResponse()

    if protocol == "grpc":
        server = grpc.server(ThreadPoolExecutor(1))
        otlp_grpc.add_TraceServiceServicer_to_server(OverGrpc(), server)
        port, stop = server.add_insecure_port("127.0.0.1:0"), lambda: server.stop(None)
        server.start()
    else:
        server = HTTPServer(("127.0.0.1", 0), OverHttp)
        port, stop = server.server_port, server.shutdown
        threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield port
    finally:
        stop()


@pytest.mark.parametrize("protocol", ["HTTP/PROTOBUF", "grpc"])
async def test_calls_moves_and_commits_arrive_under_the_callers_trace(protocol, monkeypatch):
    received, tracer = [], TracerProvider().get_tracer("a portal")

    def spans():
        return [
            s for r in received for g in r.resource_spans for c in g.scope_spans for s in c.spans
        ]

    def under(parent):
        """The names of its children, each with those of its own."""
        span_id = getattr(parent, "span_id", None) or parent.context.span_id.to_bytes(8)
        children = [span for span in spans() if span.parent_span_id == span_id]
        return {(span.name.partition("/")[2] or span.name, *under(span)) for span in children}

    async def play(seat):
        with tracer.start_as_current_span("a seat") as span:
            await seat.run(greedy)
        return span

    with collector(protocol, received) as port:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        monkeypatch.setenv("OTEL_TRACES_EXPORTER", "OTLP")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
        with running_server(*EVERYTHING) as server:
            async with AsyncClient(server.address, api_key=API_KEY) as client:
                with tracer.start_as_current_span("a request") as request:
                    players, rules = ["Zinaida", "", Bot("greedy")], Rules(turn_limit=6)
                    table = await client.create_game(players, rules=rules, seed="hidden-seed")
                seats = await asyncio.gather(play(table.seat(0)), play(table.seat(1)))
            with tracer.start_as_current_span("blocking") as blocking:
                with Client(server.address) as other:
                    other.host(table.game_id, table.token).export()
                ids = blocking.context
                header = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-01"
            async with ConnectApi(server.http_address) as web:
                with refused("GAME_NOT_FOUND"):
                    missing = pb.GetGameRequest(game_id=table.token)
                    await web.call(missing, traceparent=header, tracestate="vendor=7")

            async def all_have_arrived():
                return len(under(blocking)) == 2

            await eventually(all_have_arrived)
    assert under(request) == {("CreateGame", ("commit",))}
    assert under(blocking) == {("ExportGame",), ("GetGame",)}
    for seat in seats:
        assert ("StreamSeats/Move", ("commit",)) in under(seat)
    [refusal] = [span for span in spans() if span.trace_state == "vendor=7"]
    assert {each.key: each.value.string_value for each in refusal.attributes} == {
        "rpc.system.name": "connectrpc",
        "rpc.method": "kosyak.v1.KosyakService/GetGame",
        "rpc.status_code": "not_found",
        "kosyak.outcome": "GAME_NOT_FOUND",
    }
    everything = repr(received)
    assert all(word in everything for word in ('"kosyak"', table.game_id, "GAME_NOT_FOUND"))
    for secret in (API_KEY, table.token, table.seat(0).token, "Zinaida", "hidden-seed"):
        assert secret not in everything
    started = next(entry for entry in log_entries(server) if entry["event"] == "game started")
    assert started["trace_id"] == f"{request.context.trace_id:032x}"


def test_a_collector_that_is_down_stops_nothing(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    with running_server() as server, Client(server.address) as client:
        client.create_game(["Аня", "Борис"])
        assert server.stop() == 0
    assert log_entries(server)


def test_variables_that_a_platform_sets_for_other_programs_stop_nothing(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    monkeypatch.setenv("WEB_CONCURRENCY", "")
    with running_server(*EVERYTHING) as server:
        assert status_of(server, "/healthz") == 200
    assert "http/json" in next(e["cause"] for e in log_entries(server) if e["level"] == "warning")


@pytest.mark.slow
def test_without_the_variables_opentelemetry_is_not_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    sdk = subprocess.run([sys.executable, "-c", "import kosyak_client"], capture_output=True)
    with running_server() as server:
        for imports in (sdk.stderr.decode(), server.log):
            assert " grpc\n" in imports and " opentelemetry" not in imports


async def test_each_act_of_a_host_or_a_key_leaves_an_audit_line():
    with running_server("--api-key", API_KEY) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(host_data={"player_ids": ["user-41", ""]})
            with refused("NOT_ALLOWED"):
                await game.ask("AbortGame", 0)
            await game.ask("ReplaceToken", game.host, seat=0)
            await game.ask("StartClock", game.host)
            await game.ask("AbortGame", API_KEY)
            await game.change_seat(1, API_KEY, name="Zinaida")
            await api.call(pb.RevokeTokensRequest(player_id="user-41"), API_KEY)
            await api.call(pb.ForgetPlayerRequest(player_id="user-41"), API_KEY)
            await game.ask("DeleteGame", game.host)
    key, host = (sha256(text.encode()).hexdigest()[:8] for text in (API_KEY, game.host))
    lines = [entry for entry in log_entries(server) if entry["event"] == "audit"]
    assert [(e["act"], e["by"], e["fingerprint"], e.get("seat")) for e in lines] == [
        ("ReplaceToken", "token", host, 0),
        ("StartClock", "token", host, None),
        ("AbortGame", "key", key, None),
        ("ChangeSeat", "key", key, 1),
        ("RevokeTokens", "key", key, None),
        ("ForgetPlayer", "key", key, None),
        ("DeleteGame", "token", host, None),
    ]
    assert (lines[0]["game_id"], lines[0]["outcome"]) == (game.id, "OK")
    assert not any(word in server.log for word in (API_KEY, game.host, "user-41", "Zinaida"))


def status_of(server, path, body=None, **headers):
    try:
        return urlopen(Request(f"http://{server.http_address}{path}", body, headers)).status
    except HTTPError as error:
        return error.code


async def test_refusals_clock_moves_and_lag_are_counted():
    with running_server(*EVERYTHING) as server:
        assert metric(server, "kosyak_refusals_total", reason="INTERNAL") == 0
        async with GrpcApi(server.address) as api, ConnectApi(server.http_address) as web:
            game = await api.create("7S", "8S", turn_timeout={"seconds": 1})
            await game.view(0)
            await game.view(1)
            for transport in (api, web):
                with refused("BAD_TOKEN"):
                    await game.via(transport).view("wrong")
            async with seats_on(api) as seats:
                await seats.send(move(7, 1, "7S"))
                await seats.next(7, "answer")
            play = "/kosyak.v1.KosyakService/Play"
            assert status_of(server, play, b"{", **{"content-type": "application/json"}) == 400
            assert status_of(server, play, b"", **{"content-type": "application/grpc"}) == 415
            assert status_of(server, "/", **{f"h{n}": "x" for n in range(300)}) == 400
            counted = {"BAD_TOKEN": 2, "INVALID_REQUEST": 2, "HTTP_415": 1, "HTTP_400": 1}
            for reason, count in (counted | {"HTTP_401": None}).items():
                assert metric(server, "kosyak_refusals_total", reason=reason) == count, reason
            await until_metric(server, "kosyak_clock_moves_total", 1)
            assert metric(server, "kosyak_event_loop_lag_seconds_count") > 0


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a file's size")
async def test_healthz_follows_the_store(new_store):
    with running_server("--store", new_store("sqlite"), "--http", "127.0.0.1:0") as server:

        async def answers(status):
            return status_of(server, "/healthz", host="balancer.example") == status

        assert await answers(200)
        limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        await eventually(lambda: answers(503))
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
        await eventually(lambda: answers(200))
