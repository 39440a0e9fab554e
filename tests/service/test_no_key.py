"""A server with no API key trusts its own machine, but only so far."""

import json
from contextlib import aclosing
from pathlib import Path

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import refused
from tests.harness.servers import open_api, server_in_this_process

HOST_DATA = {"labels": {"cup": "winter"}, "player_ids": ["u1", "u2"]}


@pytest.fixture(scope="module")
def keyless():
    with running_server("--http", "127.0.0.1:0") as server:
        yield server


@pytest.fixture(params=["grpc", "connect"])
async def api(request, keyless):
    async with open_api(request.param, keyless.address, keyless.http_address) as api:
        yield api


async def test_nothing_is_erased_and_no_name_or_host_data_listed(api):
    fields = {"players": [{"name": "Аня"}, {"name": "Boris"}], "host_data": HOST_DATA}
    ended, live = [await api.create(key="", **fields) for _ in range(2)]
    await ended.ask("Resign", 0)
    for request in (pb.ForgetPlayerRequest, pb.RevokeTokensRequest):
        with refused("BAD_TOKEN", "KOSYAK_API_KEY"):
            await api.call(request(player_id="u1"))
    with refused("BAD_TOKEN"):
        await live.ask("DeleteGame", "")
    async with aclosing(api.stream(pb.StreamResultsRequest())) as feed:
        shown = [entry.game for entry in (await anext(feed)).entries]
    for request in (pb.ListGamesRequest(), pb.PollWaitingGamesRequest()):
        assert live.id in [game.game_id for game in (await api.call(request)).games]
        shown += (await api.call(request)).games
    assert not [game for game in shown if game.HasField("host_data")]
    assert {player.name for game in shown for player in game.players} == {""}
    assert (await live.ask("GetGame", live.host)).host_data == pb.HostData(**HOST_DATA)


@pytest.mark.parametrize(
    "header",
    ["x-forwarded-for", "forwarded", "via", "x-forwarded-proto", "x-real-ip", "cf-connecting-ip"],
)
async def test_a_call_through_a_proxy_is_not_this_machines(api, header):
    game, through = await api.create(key=""), {header: ""}
    for request in (pb.CreateGameRequest(players=[{}, {}]), pb.ListGamesRequest()):
        await api.call(request, cookie="")
        with refused("BAD_TOKEN", "through a proxy"):
            await api.call(request, **through)
    assert (await api.call(pb.GetGameRequest(game_id=game.id), game.token(0), **through)).game.hand


@pytest.mark.parametrize("transport", ["grpc", "connect"])
async def test_nor_is_any_call_from_a_trusted_proxy(transport):
    flags = "--trusted-proxy", "127.0.0.1"
    async with server_in_this_process("memory", transport, None, *flags, key=None) as api:
        with refused("BAD_TOKEN", "through a proxy"):
            await api.call(pb.ListGamesRequest())


def test_the_service_config_retries_no_call_that_may_act_twice():
    config = json.loads((Path(__file__).parents[2] / "proto/service_config.json").read_text())
    [left_out] = [each["name"] for each in config["methodConfig"] if "retryPolicy" not in each]
    assert {name["method"] for name in left_out} == {
        method.name
        for method in pb.DESCRIPTOR.services_by_name["KosyakService"].methods
        if method.server_streaming or "idempotency_secret" in method.input_type.fields_by_name
    }
