"""Clients that share no code with the server: Node, the official web client, and curl."""

import asyncio
import json
import re

import pytest
from google.protobuf import descriptor_pb2, duration_pb2, timestamp_pb2
from google.rpc import error_details_pb2

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi, moves_in
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process
from tests.harness.tools import require
from tests.web.programs import JS, ROOT, npm_install, run

MANUAL = (ROOT / "docs/http.md").read_text("utf-8")


@pytest.fixture(scope="module")
def node_bot():
    return npm_install(ROOT / "examples/node") / "bot.js"


@pytest.mark.parametrize("flags", re.findall(r"^kosyak serve (.*)", MANUAL, re.MULTILINE))
async def test_the_manuals_servers_start(flags):
    async with server_in_this_process("memory", "connect", ManualClock(), *flags.split()) as api:
        assert (await api.create()).id


async def test_the_manual_plays_a_game_with_curl(keyless):
    require("curl")
    require("jq")
    [script] = re.findall(r"## A game with curl.*?```sh\n(.*?)```", MANUAL, re.DOTALL)
    script = script.replace("127.0.0.1:8080", keyless.http_address)
    done = await run("bash", "-euo", "pipefail", "-c", script)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["winners"]


async def test_the_node_bot_outlasts_a_restart(node_bot, new_store):
    with running_server("--store", new_store("sqlite")) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create("2C 2D 7S JOKER", "3S 8S KD KH")
            seat = f"kosyak://{server.address}/seat/{game.id}#{game.token(0)}"
            playing = asyncio.create_task(run("node", node_bot, seat))
            await game.wait_until(lambda view: view.turn == 2)
        await asyncio.to_thread(server.restart)
        async with GrpcApi(server.address) as api:
            game = game.via(api)
            for turn, move in [(2, "3S"), (3, "8S"), (6, "pass")]:
                await game.wait_until(lambda view, turn=turn: view.turn == turn)
                await game.move(1, turn, move)
            assert (await playing).stdout == "The Node bot won.\n"
            assert moves_in(await game.events())[:5] == ["2C", "3S", "8S", "7S", "2D"]


async def test_the_node_bot_says_what_is_wrong_with_a_link(node_bot, web, api):
    wrong_token = f"kosyak://{web.address}/seat/{(await api.create()).id}#wrong"
    for text, saying in [("hello", "give a seat link"), (wrong_token, "UNAUTHENTICATED")]:
        done = await run("node", node_bot, text)
        assert done.returncode == 1 and saying in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("protocol", ["connect", "grpc-web"])
async def test_the_official_web_client_plays_a_game(web, api, tmp_path, protocol):
    files = descriptor_pb2.FileDescriptorSet()
    for module in (duration_pb2, timestamp_pb2, error_details_pb2, pb):
        module.DESCRIPTOR.CopyToProto(files.file.add())
    # Python's descriptors leave out what protoc would put in.
    for message in (message for file in files.file for message in file.message_type):
        for field in message.field:
            field.json_name = re.sub("_(.)", lambda match: match[1].upper(), field.name)
    (tmp_path / "contract").write_bytes(files.SerializeToString())

    arguments = (f"http://{web.http_address}", API_KEY, protocol, tmp_path / "contract")
    done = await run("node", npm_install(JS) / "play.js", *arguments)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["refusal"] == ["FailedPrecondition", "GAME_OVER", "GAME_OVER"]
    request = pb.GetGameRequest(game_id=seen["gameId"], after_sequence=0)
    events = (await api.call(request, API_KEY)).events
    assert seen["moves"] == sum(event.mover == pb.MOVER_CLIENT for event in events) > 0
    assert events[-1].game_ended.result.winners
