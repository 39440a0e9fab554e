"""Tokens that a portal issues, and the replacement of a table's shared ones."""

import asyncio
from contextlib import aclosing
from uuid import uuid4

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, events_from, refused

HANDS = "7H 2C", "8S 3C"


async def issue(api, key=API_KEY, **fields):
    return (await api.call(pb.IssueTokenRequest(**fields), key)).token


def table_for(api, *player_ids, **fields):
    host_data = {"labels": {"cup": "winter"}, "player_ids": player_ids}
    return api.create(*HANDS, host_data=host_data, **fields)


async def test_a_players_token_plays_and_finds_that_players_games_alone(api):
    anya, boris = f"Аня/{uuid4()}", str(uuid4())
    token = await issue(api, player_id=anya)
    own, other = await table_for(api, anya, boris), await table_for(api, boris, "someone")
    for request in (pb.ListGamesRequest(), pb.PollWaitingGamesRequest(player_id=anya)):
        [game] = (await api.call(request, token)).games
        assert (game.game_id, game.HasField("host_data")) == (own.id, False)
        assert game.HasField("viewer_seat") and game.viewer_seat == 0
    assert (await own.move(token, 1, "7H")).viewer_seat == 0
    assert not (await own.ask("GetGame", token)).HasField("host_data")

    for request in (
        pb.GetGameRequest(game_id=other.id),
        pb.AbortGameRequest(game_id=own.id),
        pb.DeleteGameRequest(game_id=own.id),
        pb.ReplaceTokenRequest(game_id=own.id, role=pb.ROLE_HOST),
        pb.ResignRequest(game_id=own.id, seat=1),
        pb.CreateGameRequest(players=[{}, {}]),
        pb.ListGamesRequest(player_id=boris),
        pb.PollWaitingGamesRequest(labels={"cup": "winter"}),
        pb.ForgetPlayerRequest(player_id=anya),
        pb.IssueTokenRequest(player_id=anya),
        pb.RevokeTokensRequest(player_id=anya),
    ):
        with refused("NOT_ALLOWED"):
            await api.call(request, token)
    with refused("NOT_ALLOWED"):
        await anext(api.stream(pb.StreamResultsRequest(), token))


async def test_a_readers_token_reads_and_does_nothing_else(api):
    token, game = await issue(api, reader=True), await table_for(api, player := str(uuid4()), "b")
    for request in (pb.ListGamesRequest, pb.PollWaitingGamesRequest):
        [found] = (await api.call(request(player_id=player), token)).games
        assert found.host_data.player_ids == [player, "b"]
    async with aclosing(api.stream(pb.StreamResultsRequest(), token)) as feed:
        await anext(feed)
    for request in (
        pb.PassRequest(game_id=game.id, turn=1),
        pb.ResignRequest(game_id=game.id, seat=0),
        pb.NextGameRequest(game_id=game.id),
        pb.AbortGameRequest(game_id=game.id),
        pb.DeleteGameRequest(game_id=game.id),
        pb.ReplaceTokenRequest(game_id=game.id, seat=0),
        pb.ReplaceTokenRequest(game_id=game.id, role=pb.ROLE_SPECTATOR),
        pb.ChangeSeatRequest(table_id=game.id, seat=0, player={}),
        pb.AcceptInvitationRequest(game_id=game.id),
        pb.RevokeTokensRequest(player_id=player),
        pb.CreateGameRequest(players=[{}, {}]),
        pb.ForgetPlayerRequest(player_id=player),
        pb.IssueTokenRequest(reader=True),
    ):
        with refused("NOT_ALLOWED"):
            await api.call(request, token)


async def test_a_readers_token_is_a_spectators_at_every_table(api):
    token, game = await issue(api, reader=True), await table_for(api, "a", "b")
    assert await game.ask("GetGame", token) == await game.ask("GetGame", game.spectator)
    assert await game.table(token) == await game.table()
    with refused("GAME_NOT_OVER"):
        await game.ask("ExportGame", token)
    await game.play_out()
    assert await events_from(game.stream(token)) == await game.events()
    assert await game.ask("ExportGame", token) == await game.ask("ExportGame", game.host)


async def test_a_listing_names_the_players_own_seat_if_there_is_just_one(api):
    own = str(uuid4())
    tables = [await table_for(api, *ids) for ids in (("a", own), (own, "a"), (own, own))]
    for token, seats in ((await issue(api, player_id=own), [1, 0, None]), (API_KEY, [None] * 3)):
        games = (await api.call(pb.ListGamesRequest(player_id=own), token)).games
        shown = {g.game_id: g.viewer_seat if g.HasField("viewer_seat") else None for g in games}
        assert [shown[table.id] for table in tables] == seats


async def test_no_token_is_issued_for_nobody_and_none_can_be_edited(api):
    for fields in ({}, {"player_id": ""}, {"reader": False}, {"reader": True, "ttl": {}}):
        with refused("INVALID_REQUEST"):
            await issue(api, **fields)
    with refused("BAD_TOKEN"):
        await issue(api, key="", reader=True)
    token = await issue(api, player_id="a")
    for edited in (token.replace("_61_", "_62_"), token.replace("_61_", "__"), f"ki_9{token[4:]}"):
        with refused("BAD_TOKEN"):
            await api.call(pb.ListGamesRequest(), edited)


async def test_a_token_expires_also_under_an_open_stream(own_server, clock):
    async with own_server("--heartbeat", "50ms") as api:
        game = await table_for(api, "a", "b")
        reply = await api.call(pb.IssueTokenRequest(player_id="a", ttl={"seconds": 60}), API_KEY)
        assert reply.expire_time.ToMicroseconds() == clock.now() + 60 * 10**6
        reader = await issue(api, reader=True, ttl={"seconds": 60})
        streams = game.stream(reply.token), api.stream(pb.StreamResultsRequest(), reader)
        await asyncio.gather(*map(anext, streams))
        await clock.advance(60)
        for stream in streams:
            with refused("BAD_TOKEN", "expired"):
                async for _ in stream:
                    pass
        with refused("BAD_TOKEN", "expired"):
            await game.move(reply.token, 1, "7H")


async def test_a_token_dies_with_the_key_that_issued_it(own_server):
    other_key = "another-key-of-the-tests"
    async with own_server("--api-key", other_key) as api:
        kept, lost = await issue(api, reader=True), await issue(api, other_key, reader=True)
        await api.call(pb.ListGamesRequest(), lost)
    async with own_server() as api:
        await api.call(pb.ListGamesRequest(), kept)
        with refused("BAD_TOKEN"):
            await api.call(pb.ListGamesRequest(), lost)


@pytest.mark.parametrize("role", [pb.ROLE_HOST, pb.ROLE_SPECTATOR])
async def test_a_shared_token_can_be_taken_back(api, role):
    game = await api.create(*HANDS)
    old = game.host if role == pb.ROLE_HOST else game.spectator
    await anext(stream := game.stream(old))
    with refused("NOT_ALLOWED"):
        await game.ask("ReplaceToken", 0, role=role)
    with refused("INVALID_REQUEST", "either"):
        await game.ask("ReplaceToken", game.host, role=role, seat=0)

    request = {"role": role, "idempotency_secret": str(uuid4())}
    reply = await game.ask("ReplaceToken", game.host, **request)
    assert await game.ask("ReplaceToken", game.host, **request) == reply
    assert (await game.ask("GetGame", reply.token)).HasField("host_data") == (role == pb.ROLE_HOST)
    with refused("BAD_TOKEN"):
        await events_from(stream)
    with refused("BAD_TOKEN"):
        await game.ask("ReplaceToken", old, role=role, idempotency_secret=str(uuid4()))
    assert (await game.move(0, 1, "7H")).turn == 2
