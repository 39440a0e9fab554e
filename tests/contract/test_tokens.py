import asyncio
from contextlib import aclosing
from uuid import uuid4

from tests.harness.api import Refused, events_from, kinds, refused


async def replace(game, seat, secret=""):
    reply = await game.ask("ReplaceToken", game.host, seat=seat, idempotency_secret=secret)
    return reply.seat_token


async def test_a_replaced_token_stops_at_once_and_everyone_is_told(api):
    game = await api.create("2C 7H", "8S 9S")
    async with aclosing(game.stream(0)) as stream:
        await anext(stream)
        token = await replace(game, 0)
        with refused("BAD_TOKEN"):
            await events_from(stream)
    with refused("BAD_TOKEN"):
        await game.move(0, 1, "7H")
    assert (await game.move(token, 1, "7H")).viewer_seat == 0
    assert kinds(await game.events()) == ["game_started", "token_replaced", "card_played"]


async def test_a_late_retry_does_not_bring_an_old_token_back(api):
    game, secret = await api.create(), str(uuid4())
    [older] = set(await asyncio.gather(*(replace(game, 1, secret) for _ in range(3))))
    newer = await replace(game, 1, str(uuid4()))
    assert await replace(game, 1, secret) == older
    with refused("BAD_TOKEN"):
        await game.view(older)
    assert (await game.view(newer)).viewer_seat == 1
    with refused("INVALID_REQUEST", "idempotency_secret"):
        await replace(game, 0, secret)
    assert kinds(await game.events()).count("token_replaced") == 2


async def test_a_late_guest_gets_the_seat_but_not_a_place_in_the_record(api):
    game = await api.create("7S", "8S", players=[{}, {"open": True}])
    await game.play("7S")
    record = await game.ask("ExportGame", 0)
    reply = await game.ask("AcceptInvitation", game.created.invitations[1], name="Вера")
    assert await game.ask("ExportGame", 0) == record
    assert not (await game.ask("NextGame", reply.seat_token)).game.seats[1].player.open


async def test_a_replacement_holds_for_every_game_at_the_table(api):
    first = await api.create("7S", "8S")
    await first.play("7S")
    log, second = await first.events(), await first.next(0)
    token = await replace(first, 0)
    assert await first.events() == log
    assert kinds(await second.events())[-1] == "token_replaced"
    for game in (first, second):
        assert (await game.view(token)).HasField("viewer_seat")
        with refused("BAD_TOKEN"):
            await game.view(0)


async def test_a_bots_seat_has_no_token(api):
    game = await api.create(players=[{}, {"bot": "greedy"}])
    with refused("INVALID_REQUEST", "bot"):
        await replace(game, 1)


async def test_an_invitation_shows_no_hand_and_is_exchanged_once(api):
    game = await api.create(players=[{}, {"open": True, "name": "guest"}], dealer=0)
    assert game.created.seat_tokens[1] == game.created.invitations[0] == ""
    invitation = game.created.invitations[1]
    view = await game.view(invitation)
    assert view == await game.view() and view.seats[1].player.open
    with refused("NOT_ALLOWED"):
        await game.move(invitation, 1, "pass")

    async def accept(secret):
        return await game.ask(
            "AcceptInvitation", invitation, idempotency_secret=secret, name="Вера"
        )

    secrets = [str(uuid4()) for _ in range(3)]
    outcomes = await asyncio.gather(*map(accept, secrets), return_exceptions=True)
    assert [out.reason for out in outcomes if isinstance(out, Refused)] == ["BAD_TOKEN"] * 2
    [(secret, reply)] = [
        p for p in zip(secrets, outcomes, strict=True) if not isinstance(p[1], Refused)
    ]
    assert await accept(secret) == reply
    view = await game.view(reply.seat_token)
    assert (reply.seat, view.viewer_seat, len(view.hand)) == (1, 1, 27)
    assert (view.seats[1].player.name, view.seats[1].player.open) == ("Вера", False)
    assert kinds(await game.events()) == ["game_started", "invitation_accepted"]
    with refused("BAD_TOKEN"):
        await game.view(invitation)


async def test_the_creator_cannot_reach_an_open_seat_unnoticed(api):
    fields = {"players": [{}, {"open": True}], "idempotency_secret": str(uuid4())}
    game = await api.create(**fields)
    token = await replace(game, 1)
    assert token not in repr((await api.create(**fields)).created)
    assert kinds(await game.events())[-1] == "token_replaced"
    with refused("BAD_TOKEN"):
        await game.ask("AcceptInvitation", game.created.invitations[1])
