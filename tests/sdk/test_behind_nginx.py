"""Behind nginx with its defaults, which allow 128 calls at once on a connection."""

import asyncio
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import pytest

from kosyak.bots import greedy
from kosyak_client import AsyncClient, Bot, Client, KosyakError, Rules, Seat
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY
from tests.harness.tools import require

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen {grpc} http2; location / {{ {excuses} grpc_pass {server.address}; }} }}
  proxy_buffering off;
  server {{ listen {web}; location / {{ {excuses} proxy_pass http://{server.http_address}; }} }}
}}
"""
STATUSES = (404, 403, 429, 200)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    """While `folder` holds a file that is named after a status, nginx answers with that."""
    program, folder = require("nginx"), tmp_path_factory.mktemp("nginx")
    ports = free_address(), free_address()
    grpc, web = (f"{host}:{port}" for host, port in ports)
    excuses = " ".join(f"if (-f {folder}/{n}) {{ return {n} 'not Kosyak'; }}" for n in STATUSES)
    flags = "--api-key", API_KEY, "--http", "127.0.0.1:0", "--store", str(folder / "games.db")
    with running_server(*flags) as server:
        text = CONFIGURATION.format(grpc=grpc, web=web, excuses=excuses, server=server)
        (folder / "nginx.conf").write_text(text)
        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                with Client(grpc, timeout=120) as client:
                    client.list_bots()
                yield SimpleNamespace(address=grpc, web=web, folder=folder, server=server)
            finally:
                proxy.kill()


def test_130_seats_and_as_many_followers_share_a_blocking_client(nginx):
    all_seated = Barrier(130)

    def bot(view):
        if view.turn == 1:
            all_seated.wait()
        return greedy(view)

    with ThreadPoolExecutor(260) as threads, Client(nginx.address, api_key=API_KEY) as client:
        players, rules = ["Аня", Bot("greedy")], Rules(turn_limit=4)
        tables = [client.create_game(players, rules=rules, dealer=1) for _ in range(130)]
        followed = threads.map(lambda table: table.wait(), tables)
        assert list(threads.map(lambda table: table.seat(0).run(bot), tables)) == list(followed)


async def test_130_long_polls_leave_room_for_the_call_that_they_wait_for(nginx):
    async with AsyncClient(nginx.address, api_key=API_KEY, timeout=60, retry_for=0) as client:
        await client.list_bots()
        polls = asyncio.gather(
            *(client.poll_waiting_games(player_id="late", wait=60) for _ in range(130))
        )
        await asyncio.sleep(0)
        await client.create_game(["Аня", "Борис"], player_ids=["late", ""], dealer=1)
        assert [len(poll.games) for poll in await polls] == [1] * 130


@pytest.mark.parametrize("status", STATUSES)
@pytest.mark.parametrize("transport", ["grpc", "web"])
def test_what_the_proxy_says_in_the_servers_place_is_an_outage(nginx, transport, status, caplog):
    excuse = nginx.folder / str(status)
    with Client(nginx.address, api_key=API_KEY) as client:
        own = client.create_game(["Аня", "Борис"], hands=["7S", "QC"], dealer=1).seat(0)
    link = (
        own.link if transport == "grpc" else f"http://{nginx.web}/#seat/{own.game_id}/{own.token}"
    )

    def come_back(record):
        excuse.unlink(missing_ok=True)
        return True

    caplog.handler.addFilter(come_back)
    with Seat.connect(link) as seat:
        seat.view()
        for attempt in (seat.view, lambda: seat.run(greedy), seat.wait):
            excuse.touch()
            attempt()
        assert seat.view().result.winners == (0,)
    caplog.handler.removeFilter(come_back)
    assert caplog.text.count("lost the server") == 3


def test_a_404_from_an_address_that_has_never_answered_is_a_wrong_address(nginx):
    (excuse := nginx.folder / "404").touch()
    with Client(nginx.address) as client, pytest.raises(KosyakError, match=r"answered .*404"):
        client.list_bots()
    excuse.unlink()


def test_a_request_that_is_too_large_is_no_outage(server):
    with Client(server.address) as client:
        client.list_bots()
        with pytest.raises(KosyakError, match="larger than max"):
            client.create_game(["x" * 3_000_000, ""])
