"""RevokeTokens, and ForgetPlayer, which does the same."""

import asyncio
from uuid import uuid4

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.contract.test_portal_tokens import issue, table_for
from tests.harness.api import API_KEY, events_from, refused
from tests.harness.servers import server_in_this_process

YEAR = 365 * 86_400


async def revoke(api, player_id):
    await api.call(pb.RevokeTokensRequest(player_id=player_id), API_KEY)


async def test_earlier_tokens_stop_working_and_later_ones_work(lasting_server):
    """The clock stands still, so only their order tells the tokens apart."""
    async with lasting_server() as api:
        game, lost = await table_for(api, "a", "b"), []
        kept = await issue(api, player_id="b"), await issue(api, reader=True), game.token(0)
        for _ in range(2):
            lost.append(await issue(api, player_id="a"))
            assert (await game.view(lost[-1])).hand
            await revoke(api, "a")
            with refused("BAD_TOKEN", "revoked"):
                await game.move(lost[-1], 1, "7H")
        new = await issue(api, player_id="a")
    async with lasting_server() as api:
        game = game.via(api)
        for token in lost:
            for request in (
                pb.GetGameRequest(game_id=game.id),
                pb.GetTableRequest(table_id=game.id),
                pb.DeleteGameRequest(game_id=game.id),
                pb.AcceptInvitationRequest(game_id=game.id),
                pb.ReplaceTokenRequest(game_id=game.id, role=pb.ROLE_HOST),
                pb.ListGamesRequest(),
                pb.PollWaitingGamesRequest(),
            ):
                with refused("BAD_TOKEN", "revoked"):
                    await api.call(request, token)
        for token in (new, *kept, f"{API_KEY}/a"):
            await game.view(token)


async def test_open_streams_and_polls_end(own_server):
    async with own_server("--heartbeat", "50ms") as api:
        game, token = await table_for(api, "a", "b"), await issue(api, player_id="b")
        poll = asyncio.create_task(
            api.call(pb.PollWaitingGamesRequest(wait={"seconds": 60}), token)
        )
        await anext(stream := game.stream(token))
        await revoke(api, "b")
        for waiting in (poll, events_from(stream)):
            with refused("BAD_TOKEN", "revoked"):
                await waiting


async def test_a_forgotten_players_token_does_not_show_a_newcomers_hand(api):
    token = await issue(api, player_id=(reused := str(uuid4())))
    await api.call(pb.ForgetPlayerRequest(player_id=reused), API_KEY)
    game = await table_for(api, reused, "b")
    with refused("BAD_TOKEN", "revoked"):
        await game.view(token)
    assert (await game.view(await issue(api, player_id=reused))).hand


async def test_a_revocation_is_kept_for_as_long_as_any_token_lasts(lasting_server, clock):
    async with lasting_server() as api:
        token = await issue(api, player_id="a", ttl={"seconds": YEAR})
        await revoke(api, "a")
        await clock.advance(YEAR - 1)
        await revoke(api, "b")
    async with lasting_server() as api:
        with refused("BAD_TOKEN"):
            await api.call(pb.ListGamesRequest(), token)


async def test_a_revocation_that_the_store_has_dropped_spares_new_tokens(clock):
    """The second server stands for a replica that started after it was dropped."""
    async with server_in_this_process("memory", "grpc", clock) as knowing:
        await revoke(knowing, "a")
        await clock.advance(YEAR + 86_400)
        async with server_in_this_process("memory", "grpc", clock) as unknowing:
            token = await issue(unknowing, player_id="a")
        assert not (await knowing.call(pb.ListGamesRequest(), token)).games


async def test_a_token_cannot_be_edited_to_look_newer(api):
    old = await issue(api, player_id=(player := str(uuid4())))
    await revoke(api, player)
    new = await issue(api, player_id=player)
    with refused("BAD_TOKEN"):
        await api.call(pb.ListGamesRequest(), new[:-32] + old[-32:])


@pytest.mark.parametrize("player_id", ["", "a\n", "a" * 257])
async def test_a_bad_id_is_refused(api, player_id):
    with refused("INVALID_REQUEST", "player_id"):
        await revoke(api, player_id)
