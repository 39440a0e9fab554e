"""What the HTTP transport adds to the contract. tests/contract runs through it too."""

import asyncio
import gzip
import http.client
import json
import re
import socket
import ssl
from contextlib import aclosing, closing

import pytest
import trustme

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, events_from, refused
from tests.harness.connect import HTTP_PROTOCOLS, ConnectApi
from tests.harness.servers import refusal_to_start
from tests.web.pages import folder_of_files, home

SERVICE = "/kosyak.v1.KosyakService"
JSON = {"content-type": "application/json", "authorization": f"Bearer {API_KEY}"}
TWO_PLAYERS = b'{"players": [{}, {}]}'
CREATE_FROM_THIS_PAGE = """async ([url, mode, type]) => {
  const headers = type ? { "content-type": type } : {};
  const body = new Blob(['{"players": [{}, {}]}']);
  return fetch(url, { method: "POST", mode, headers, body }).then(({ ok }) => ok, () => false);
}"""


def send(server, verb, path, body=None, headers=JSON, tls=None):
    kind = http.client.HTTPSConnection if tls else http.client.HTTPConnection
    with closing(kind(server.http_address, **({"context": tls} if tls else {}))) as connection:
        connection.request(verb, path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


@pytest.mark.parametrize("transport", HTTP_PROTOCOLS)
async def test_each_protocol_plays_streams_and_refuses(web, transport):
    async with ConnectApi(web.http_address, transport) as api:
        game = await api.create(players=[{"name": "Аня"}, {}], rules={"turn_limit": 10})
        streamed, last = await asyncio.gather(events_from(game.stream()), game.play_out())
        assert streamed == await game.events() and last.seats[0].player.name == "Аня"
        with refused("GAME_OVER"):
            await game.ask("Resign", 0)
        with refused("BAD_CURSOR"):
            await events_from(game.stream(after=999))
        with refused("LIMIT_REACHED", "--max-message-bytes"):
            await api.create(seed="s" * 300_000)
        with refused("LIMIT_REACHED", "--max-message-bytes"):
            await events_from(api.stream(pb.StreamEventsRequest(game_id="g" * 300_000)))


@pytest.mark.parametrize(
    ("body", "saying"),
    [
        (b"", "not JSON"),
        (b'{"gameId": ', "not JSON"),
        (b'{"gameId": "\xff"}', "not JSON"),
        (b"[]", "JSON object"),
        (b"[" * 100_000, "while decoding"),
        (b'{"card": {"rank": "RANK_ELEVEN"}}', "RANK_ELEVEN"),
        (b'{"trun": 1}', "trun"),
        (b'{"turn": -1}', "turn"),
        (b'{"\\ud800": 1}', "PlayRequest"),
        (b'{"%s": 1}' % (b"x" * 100_000), "xxx"),
    ],
    ids=range(10),
)
def test_bad_json_is_an_invalid_request(web, body, saying):
    status, headers, reply = send(web, "POST", f"{SERVICE}/Play", body)
    assert (status, headers["trailer-kosyak-reason"]) == (400, "INVALID_REQUEST")
    assert saying in json.loads(reply)["message"] and len(reply) < 1000


@pytest.mark.parametrize(
    ("verb", "path", "headers", "status"),
    [
        ("POST", f"{SERVICE}/CreateGame", {"authorization": b"Bearer \xff"}, 401),
        ("POST", f"{SERVICE}/CreateGame", {"content-type": "application/proto"}, 400),
        ("POST", f"{SERVICE}/CreateGame", {"content-type": "application/grpc"}, 415),
        ("POST", f"{SERVICE}/CreateGame", {"content-type": "text/plain"}, 415),
        ("GET", f"{SERVICE}/CreateGame", {}, 405),
        ("POST", f"{SERVICE}/Cheat", {}, 404),
        ("GET", "/static/../__init__.py", {}, 404),
        ("GET", "/static/%00", {}, 404),
    ],
)
def test_other_bad_requests(web, verb, path, headers, status):
    assert send(web, verb, path, TWO_PLAYERS, JSON | headers)[0] == status


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (gzip.compress(TWO_PLAYERS + b" " * 200_000), 200),
        (gzip.compress(TWO_PLAYERS + b" " * 20_000_000), 429),
        (gzip.compress(TWO_PLAYERS)[:-1], 400),
        (gzip.compress(TWO_PLAYERS) + b"more", 400),
        (TWO_PLAYERS, 400),
    ],
    ids=["within the limit", "over it", "cut off", "with more behind", "not gzip"],
)
def test_a_gzipped_request(web, body, status):
    headers = JSON | {"content-encoding": "gzip"}
    assert send(web, "POST", f"{SERVICE}/CreateGame", body, headers)[0] == status


def test_the_stream_for_many_seats_is_left_to_grpc(web):
    headers = {"content-type": "application/connect+json"}
    *_, reply = send(web, "POST", f"{SERVICE}/StreamSeats", b"\0\0\0\0\2{}", headers)
    assert json.loads(reply[5:])["error"]["code"] == "unimplemented"


def test_the_page_may_load_nothing_foreign_and_be_framed_by_nobody(web):
    status, headers, _ = send(web, "GET", "/")
    policy = headers["content-security-policy"]
    assert status == 200 and "unsafe" not in policy
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy


def test_a_keyless_server_answers_to_no_name_that_a_site_could_own(keyless, web):
    def status(server, host):
        return send(server, "POST", f"{SERVICE}/ListGames", b"{}", JSON | {"host": host})[0]

    ours = ["localhost:8080", "LOCALHOST", "127.0.0.1:1", "[::1]:8080", "[::1]"]
    assert {status(keyless, host) for host in ours} == {200}
    foreign = ["site.test:8080", "localhost.site.test", "127.0.0.1.site.test", ""]
    assert {status(keyless, host) for host in foreign} == {403}
    assert status(web, "site.test") == 200


async def test_a_foreign_page_can_call_only_if_its_origin_is_allowed(visit, web):
    allowed = home(web).upper()
    with running_server("--http", "127.0.0.1:0", "--allow-origin", allowed) as server:
        url = f"http://{server.http_address}{SERVICE}/CreateGame"

        async def games_after_attempts_from(origin):
            visitor = await visit(f"{origin}{folder_of_files(web)}icon.svg", bypass_csp=True)
            for mode in ("cors", "no-cors"):
                for kind in ("application/json", "text/plain", None):
                    await visitor.page.evaluate(CREATE_FROM_THIS_PAGE, [url, mode, kind])
            await visitor.page.close()
            visitor.errors.clear()
            listed = json.loads(send(server, "POST", f"{SERVICE}/ListGames", b"{}")[2])
            return len(listed.get("games", []))

        assert await games_after_attempts_from(f"http://{web.http_address}/") == 0
        assert await games_after_attempts_from(home(web)) == 1
        _, headers, _ = send(
            server, "POST", f"{SERVICE}/Play", b"{}", JSON | {"origin": home(web)[:-1]}
        )
        assert "trailer-kosyak-reason" in headers["access-control-expose-headers"]


def test_no_origin_is_allowed_by_default(web):
    asking = {"origin": "https://site.test", "access-control-request-method": "POST"}
    status, headers, _ = send(web, "OPTIONS", f"{SERVICE}/Play", headers=asking)
    assert (status, headers["access-control-allow-origin"]) == (400, None)


@pytest.mark.parametrize(
    "origin",
    ["site.test", "https://site.test/play", "https://*.site.test", "null", "http://a:99999"],
)
async def test_a_malformed_origin_stops_the_start(origin):
    line = await refusal_to_start("--http", "127.0.0.1:0", "--allow-origin", origin)
    assert re.search(r"--allow-origin .* is not an origin", line)


def test_any_origin_is_too_many_for_a_keyless_server():
    flags = ("--http", "127.0.0.1:0", "--allow-origin", "*")
    with pytest.raises(RuntimeError, match="would let any site"), running_server(*flags):
        pass


def test_tls_and_a_log_with_the_trace_id_and_nothing_of_aiohttps(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    pem = str(tmp_path / "server.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    traced = JSON | {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    with running_server("--http", "127.0.0.1:0", "--tls-cert", pem, "--tls-key", pem) as server:
        assert send(server, "POST", f"{SERVICE}/CreateGame", TWO_PLAYERS, traced, trust)[0] == 200
    log = {line["event"]: line for line in map(json.loads, server.log.splitlines())}
    assert list(log) == ["listening", "game started", "stopping"]
    assert log["game started"]["trace_id"] == "ab" * 16


async def test_a_stop_ends_streams_and_waits_for_no_stalled_caller():
    with running_server("--http", "127.0.0.1:0") as server:
        host, port = server.http_address.split(":")
        with socket.create_connection((host, port)) as stalled:
            stalled.sendall(
                f"POST {SERVICE}/Play HTTP/1.1\r\nhost: {host}\r\n"
                "content-type: application/json\r\ncontent-length: 99\r\n\r\n{".encode()
            )
            async with ConnectApi(server.http_address) as api:
                game = await api.create()
                async with aclosing(game.stream()) as stream:
                    await anext(stream)
                    assert await asyncio.to_thread(server.stop) == 0
                    with refused("TRY_AGAIN", "stopping"):
                        await events_from(stream)
    assert '"level": "error"' not in server.log
