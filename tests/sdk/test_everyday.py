"""The SDK in real places: behind proxies, across forks and event loops, and with real input."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
from urllib.request import urlopen
from uuid import uuid4

import grpc
import pytest
import trustme

from kosyak_client import AsyncClient, Bot, Card, Client, KosyakError, TryAgain
from kosyak_service.testing import running_server
from tests.cli.running import KOSYAK
from tests.harness.probes import log_entries

PRELUDE = """
import asyncio, os, sys
from kosyak.bots import greedy
from kosyak_client import *
address, rules = sys.argv[1], Rules(turn_limit=10)
"""


def output_of(program, server):
    """In a process of its own, since these tests need their own event loops and forks."""
    command = [sys.executable, "-c", PRELUDE + program, server.address]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("variable", ["http_proxy", "https_proxy", "grpc_proxy"])
def test_calls_to_this_machine_skip_the_proxy(variable, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        environment[variable] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        listing = ["games", "list", "--server", server.address.replace("127.0.0.1", "localhost")]
        done = subprocess.run([*KOSYAK, *listing], env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr


def test_which_addresses_are_on_this_machine_and_so_get_no_tls():
    def is_on_this_machine(address):
        # A client connects only at its first call.
        with Client(address) as client:
            return client.seat("game", "token").link.startswith("kosyak://")

    ours = ["localhost:1", "LOCALHOST", "a.localhost:1", "127.8.0.1:1", "[::1]:1", "0.0.0.0:1"]
    assert all(map(is_on_this_machine, [*ours, "dns:///localhost:1", "ipv4:127.0.0.1:1"]))
    assert not any(map(is_on_this_machine, ["localhost.example:1", "192.0.2.1:1", "127.example"]))


IS_GRPC_OLD = tuple(map(int, grpc.__version__.split(".")[:2])) < (1, 82)


@pytest.mark.skipif(not IS_GRPC_OLD, reason="needs the SDK's oldest grpcio, as in .ci/client")
def test_an_old_grpc_serves_a_forked_child_unless_its_parent_has_streamed(server):
    program = """
with Client(address) as client:
    table = client.create_game(["Аня", Bot("greedy")], rules=rules, dealer=1)
    for _ in range(2):
        if not (child := os.fork()):
            try:
                print(table.view().turn, flush=True)
            except KosyakError as error:
                print(error, flush=True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        next(updates := table.updates())
"""
    turn, refusal = output_of(program, server)
    assert turn == "1" and "needs grpcio 1.82" in refusal


@pytest.mark.skipif(IS_GRPC_OLD, reason="needs grpcio 1.82")
def test_a_forked_child_goes_on_with_its_parents_client_and_stream(server):
    program = """
with Client(address) as client:
    table = client.create_game(["Аня", Bot("greedy")], rules=rules, dealer=1)
    updates = table.spectator().updates()
    next(updates)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
    else:
        print(table.seat(0).run(greedy).reason)
    print(list(updates)[-1].view.result.reason, flush=True)
if not child:
    os._exit(0)
"""
    assert output_of(program, server) == ["TURN_LIMIT"] * 3


@pytest.mark.skipif(IS_GRPC_OLD, reason="needs grpcio 1.82")
def test_an_asyncio_client_works_in_a_forked_child_and_in_many_loops_at_once(server):
    program = """
from concurrent.futures import ThreadPoolExecutor
client = AsyncClient(address)

async def play():
    table = await client.create_game(["Аня", Bot("greedy")], rules=rules)
    return (await table.seat(0).run(greedy)).reason

asyncio.run(play())
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
print(*set(ThreadPoolExecutor(4).map(lambda _: asyncio.run(play()), range(8))), flush=True)
if not child:
    os._exit(0)
"""
    assert output_of(program, server) == ["TURN_LIMIT"] * 2


def test_an_asyncio_client_outlives_its_event_loop_and_a_stream_says_that_it_does_not(server):
    program = """
client = AsyncClient(address)
table = asyncio.run(client.create_game(["Аня", Bot("greedy")], rules=rules))
streams = [table.updates(), client.list_games()]

async def step(stream):
    try:
        return type(await anext(stream)).__name__
    except KosyakError as error:
        return error

for stream in streams * 2:
    print(asyncio.run(step(stream)))
print(asyncio.run(table.seat(0).run(greedy)).reason)
asyncio.run(client.close())
"""
    ended = "this stream's event loop has ended: open the stream again"
    assert output_of(program, server) == ["Update", "GameSummary", ended, ended, "TURN_LIMIT"]


@pytest.mark.parametrize("ending", ["feed.close()", "del feed", "client.close()"])
def test_a_feed_starts_no_thread_for_a_message_and_leaves_none_behind(ending, server):
    program = f"""
import threading
started, start = [], threading.Thread.start
threading.Thread.start = lambda thread: (started.append(thread), start(thread))
client = Client(address)
feed = client.results()
for _ in range(4):
    started.clear()
    table = client.create_game(["Аня", "Борис"])
    table.abort()
    next(entry for entry in feed if entry.game.game_id == table.game_id)
print(len(started))
{ending}
for thread in set(threading.enumerate()) - {{threading.main_thread()}}:
    thread.join()
"""
    assert output_of(program, server) == ["0"]


async def test_closing_a_client_fails_its_calls_and_cancels_nobody(server):
    async with AsyncClient(server.address) as client:
        player_id = str(uuid4())
        await client.poll_waiting_games(player_id=player_id)
        poll = asyncio.create_task(client.poll_waiting_games(player_id=player_id, wait=60))
        await client.create_game(["Аня", "Борис"])
    with pytest.raises(KosyakError, match="closed"):
        await poll


def test_addresses_as_people_write_them(server):
    for address in (f"http://{server.address}/", f" grpc://{server.address}\n"):
        with Client(address) as client:
            link = client.create_game(["Аня", "Борис"]).link
            assert link.startswith(f"kosyak://{server.address}/")
    for wrong, saying in [("50051", "a host and a port"), (link, "is a link")]:
        with pytest.raises(ValueError, match=saying):
            Client(wrong)


def test_tls_files_as_editors_save_them_and_tls_that_is_forgotten(tmp_path):
    authority = trustme.CA()
    issued = authority.create_child_ca().issue_cert("127.0.0.1")
    files = {
        "ca": [authority.cert_pem],
        "cert": issued.cert_chain_pems,
        "key": [issued.private_key_pem],
    }
    for name, blobs in files.items():
        text = "".join(blob.bytes().decode() for blob in blobs).strip()
        (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    cert, key, ca = (str(tmp_path / name) for name in ("cert", "key", "ca"))
    with running_server("--tls-cert", cert, "--tls-key", key, "--http", "127.0.0.1:0") as server:
        with Client(f"https://{server.address}", tls=ca) as client:
            client.create_game(["Аня", "Борис"])
        context = ssl.create_default_context()
        authority.configure_trust(context)
        assert urlopen(f"https://{server.http_address}/", context=context).status == 200
        for tls, saying in [(False, "if the server uses TLS"), (True, "private authority")]:
            with (
                Client(server.address, tls=tls, retry_for=0) as client,
                pytest.raises(TryAgain, match=saying),
            ):
                client.create_game(["Аня", "Борис"])
    # Every line parses, though gRPC saw two handshakes fail.
    assert {entry["level"] for entry in log_entries(server)} == {"info"}


def test_tls_at_a_plain_port_and_a_file_that_is_no_certificate(server, tmp_path):
    trustme.CA().private_key_pem.write_to_path(key := tmp_path / "no_certificate.pem")
    with Client(server.address, tls=True) as client, pytest.raises(TryAgain, match="tls=False"):
        client.create_game(["Аня", "Борис"])
    with pytest.raises(ValueError, match=r"no_certificate\.pem holds no certificate"):
        Client(server.address, tls=key)


def test_numbers_and_uuids_serve_as_seeds_ids_and_labels(server):
    with Client(server.address) as client:
        one = client.create_game(
            ["Аня", "Борис"],
            seed=42,
            player_ids=[17, user := uuid4()],
            labels={"round": 3},
            idempotency_secret=uuid4(),
        )
        assert (
            one.seat(0).view().hand == client.create_game(["", ""], seed="42").seat(0).view().hand
        )
        assert one.host_data().player_ids == ("17", str(user))
        [found] = client.list_games(player_id=user, labels={"round": 3})
        assert found.game_id == one.game_id


def test_a_wrong_argument_is_named(server):
    with Client(server.address) as client:
        table = client.create_game(["Аня", Bot("greedy")])
        for name, wrong in [
            ("seed", 4.2),
            ("player_ids", [None, None]),
            ("labels", ["cup"]),
            ("dealer", "0"),
            ("dealer", -1),
            ("turn_timeout", "30s"),
            ("bot_pace", float("nan")),
            ("rules", {"turn_limit": 5}),
        ]:
            with pytest.raises((TypeError, ValueError), match=name):
                client.create_game(["Аня", "Борис"], **{name: wrong})
        for name, attempt in {
            "turn": lambda: table.seat(0).play("7H", turn="1"),
            "seat": lambda: table.replace_token("0"),
            "token": lambda: client.seat(table.game_id, 17).view(),
            "page_size": lambda: list(client.list_games(page_size=1.5)),
            "after": lambda: next(table.updates(after="3")),
            "Latin letters": lambda: Card("7С"),
        }.items():
            with pytest.raises((TypeError, ValueError), match=name):
                attempt()
