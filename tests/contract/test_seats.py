"""Tables and players: GetTable, ChangeSeat, acting for a player, and who may deal."""

import asyncio
import hmac
from contextlib import aclosing
from urllib.parse import quote
from uuid import uuid4

from kosyak.records import Record
from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Game, events_from, kinds, refused

HANDS = ("2C 7S 7H", "8S 9S 3C", "9D 4C 4D")
NAMED = [{"name": "Аня"}, {"name": "Борис"}, {"name": "Вера"}]
IDS = {"player_ids": ["a", "b", "v"]}


def acting_for(player_id):
    return f"{API_KEY}/{quote(player_id, safe='')}"


def names(view):
    return [seat.player.name for seat in view.seats]


async def test_any_id_of_a_table_leads_to_its_latest_game(api):
    first = await api.create("7S", "8S", host_data={"labels": {"cup": "winter"}})
    await first.play("7S")
    second = await first.next(0)
    await second.ask("AbortGame", first.host)
    third = await second.next(0)
    await second.ask("DeleteGame", first.host)
    table_id = first.created.game.table_id
    for any_id in (table_id, first.id, second.id, third.id):
        for who in (0, first.spectator, first.host, API_KEY):
            expected = await third.ask("GetGame", who)
            got = await api.call(pb.GetTableRequest(table_id=any_id), first.token(who))
            assert (got.game, got.host_data) == (expected.game, expected.host_data)
    assert got.host_data.labels == {"cup": "winter"}
    assert (await first.next(0)).id == third.id
    with refused("GAME_NOT_FOUND"):
        await second.view()
    for wrong in ("", "nonsense", "0" * 24, f"{table_id}-4", f"{table_id}-0"):
        with refused("GAME_NOT_FOUND"):
            await api.call(pb.GetTableRequest(table_id=wrong), "a wrong token")

    for game in (third, first):
        await game.ask("DeleteGame", first.host)
        assert await first.table(0) == pb.GetTableResponse()
        with refused("BAD_TOKEN"):
            await first.table("wrong")
        with refused("GAME_NOT_FOUND"):
            await first.change_seat(0, bot="greedy")


async def test_looking_at_a_table_is_not_showing_up(api):
    game = await api.create(turn_timeout={"seconds": 60})
    view = (await game.table(0)).game
    assert view.hand and not view.seats[0].shown_up


async def test_the_key_acts_for_a_player_and_only_as_that_seat(api):
    odd = "tg/42 Я%"
    game = await api.create(*HANDS, host_data={"player_ids": [odd, "twin", "twin"]})
    assert await game.ask("GetGame", acting_for(odd)) == await game.ask("GetGame", 0)
    assert (await game.move(acting_for(odd), 1, "7S")).turn == 2
    async with aclosing(game.stream(acting_for(odd))) as stream:
        assert (await anext(stream)).game.viewer_seat == 0
    for who, saying in [("", "empty"), ("nobody", "no seat"), ("twin", "several seats")]:
        with refused("NOT_ALLOWED", saying):
            await game.view(acting_for(who))
    with refused("NOT_ALLOWED"):
        await game.view(f"{API_KEY}/%ff")
    with refused("BAD_TOKEN"):
        await game.view("wrong-key/twin")
    for request in (
        pb.AbortGameRequest(game_id=game.id),
        pb.DeleteGameRequest(game_id=game.id),
        pb.ListGamesRequest(),
        pb.PollWaitingGamesRequest(),
        pb.ForgetPlayerRequest(player_id="twin"),
        pb.CreateGameRequest(players=[{}, {}]),
    ):
        with refused("NOT_ALLOWED"):
            await api.call(request, acting_for(odd))


async def test_the_key_acts_only_for_seats_whose_tokens_it_was_given(own_server):
    ids = {"player_ids": ["a", "b"]}
    async with own_server("--allow-anonymous", "--api-key", f"{API_KEY}/b") as api:
        created = await api.call(pb.CreateGameRequest(players=[{}, {}], host_data=ids))
        anonymous = Game(api, created.game.game_id, created)
        invited = await api.create(players=[{"open": True}, {}], host_data=ids)
        await invited.ask("AcceptInvitation", invited.created.invitations[0])
        replaced = await api.create(host_data=ids)
        await replaced.ask("ReplaceToken", replaced.host, seat=0)
        for game in (anonymous, invited, replaced):
            with refused("NOT_ALLOWED", "not assigned with the API key"):
                await game.view(acting_for("a"))
        await replaced.ask("ReplaceToken", API_KEY, seat=0)
        assert (await replaced.view(acting_for("a"))).hand
        # This one is a key itself, and so the host.
        assert not (await replaced.view(acting_for("b"))).hand


async def test_a_seat_that_nobody_took_changes_at_once(api):
    game = await api.create(*HANDS, players=[{}, {"open": True}, {"open": True}])
    changed = await game.change_seat(1, API_KEY, name="Борис", player_id="b")
    assert changed.game.seats[1].player == pb.Player(name="Борис") and not changed.invitation
    assert await game.view(changed.seat_token) == await game.view(acting_for("b"))
    with refused("BAD_TOKEN"):
        await game.view(game.created.invitations[1])
    await game.play("7S")
    await game.move(changed.seat_token, 2, "8S")
    changed = await game.change_seat(2, bot="greedy")
    assert (changed.seat_token, changed.invitation) == ("", "")
    await game.wait_until(lambda view: view.turn > 3)
    events = await game.events()
    assert [e.seat_changed for e in events if e.HasField("seat_changed")] == [
        pb.SeatChanged(seat=1),
        pb.SeatChanged(seat=2),
    ]
    assert "seat_resigned" not in kinds(events)
    assert (await game.ask("GetGame", game.host)).host_data.player_ids == ["", "b", ""]


async def test_a_taken_seat_is_resigned_and_the_newcomer_plays_the_next_game(api):
    first = await api.create("7S", "8S", "9S", players=NAMED, host_data=IDS)
    await first.play("7S")
    game = await first.next(0)
    async with aclosing(game.stream(0)) as stream:
        await anext(stream)
        changed = await game.change_seat(0, API_KEY, name="Глеб", player_id="g")
        with refused("BAD_TOKEN"):
            await events_from(stream)
    with refused("NOT_ALLOWED", "no seat"):
        await game.view(acting_for("a"))
    for newcomer in (changed.seat_token, acting_for("g")):
        view = await game.view(newcomer)
        assert not view.hand and not view.HasField("viewer_seat")
        assert view.HasField("next_viewer_seat") and view.seats[0].resigned
        assert (names(view)[0], view.seats[0].next_player.name) == ("Аня", "Глеб")
        with refused("NOT_ALLOWED", "after this game began"):
            await game.ask("Resign", newcomer)
    told, resigned = [e for e in await game.events() if kinds([e])[0].startswith("seat_")]
    assert told.seat_changed.from_next_game and resigned.mover == pb.MOVER_HOST

    await game.ask("Resign", 1)
    third = await game.next(changed.seat_token)
    view = await third.view(changed.seat_token)
    assert view.hand and names(view) == ["Глеб", "Борис", "Вера"]
    assert [seat.wins for seat in view.seats] == [0, 0, 1]
    assert (await third.ask("GetGame", API_KEY)).host_data.player_ids == ["g", "b", "v"]
    assert (await game.ask("GetGame", API_KEY)).host_data.player_ids == ["a", "b", "v"]
    assert not (await game.view()).seats[0].HasField("next_player")
    record = Record.from_json((await game.ask("ExportGame", 1)).record)
    assert record.verify() and record.players[0].name == "Аня"
    listing = pb.ListGamesRequest(player_id="g", table_id=game.id)
    assert [g.game_id for g in (await api.call(listing, API_KEY)).games] == [third.id]


async def test_what_the_host_does_between_games_is_told_in_the_next(api):
    game = await api.create("7S", "8S", players=NAMED[:2])
    await game.play("7S")
    invitation = (await game.change_seat(0, open=True)).invitation
    guest = (await game.ask("AcceptInvitation", invitation, name="Глеб")).seat_token
    await game.ask("ReplaceToken", game.host, seat=1)
    assert names(await game.view()) == ["Аня", "Борис"]
    second = await game.next(guest)
    assert kinds(await second.events()) == ["game_started", "seat_changed", "token_replaced"]
    assert (await second.view(guest)).seats[0].player == pb.Player(name="Глеб")


async def test_the_hosts_mark_is_shown_to_all_grants_nothing_and_leaves_with_its_player(api):
    game = await api.create(players=[{"host": True}, {}])
    assert [seat.player.host for seat in (await game.view(1)).seats] == [True, False]
    with refused("NOT_ALLOWED"):
        await game.ask("AbortGame", 0)
    await game.change_seat(0, name="Vera")
    assert not (await (await game.next(game.host)).view()).seats[0].player.host


async def test_a_repeated_change_changes_nothing_even_after_later_ones(api):
    game = await api.create(*HANDS)
    secret = hmac.new(b"the backend's secret", b"press 17", "sha256").hexdigest()
    change = {"name": "Глеб", "idempotency_secret": secret}
    first, *others = await asyncio.gather(*(game.change_seat(2, **change) for _ in range(3)))
    assert {other.seat_token for other in others} == {first.seat_token}
    await game.change_seat(2, bot="random")
    events = await game.events()
    again = await game.change_seat(2, **change | {"idempotency_secret": secret.upper()})
    assert again.seat_token == first.seat_token and await game.events() == events
    assert again.game.seats[2].next_player.bot == "random"
    with refused("BAD_TOKEN"):
        await game.view(first.seat_token)
    for seat, other in ((1, change), (2, change | {"name": "Даша"})):
        with refused("INVALID_REQUEST", "idempotency_secret"):
            await game.change_seat(seat, **other)


async def test_bad_changes_are_refused_by_name(api):
    game = await api.create()
    for saying, seat, fields in [
        ("seat", None, {}),
        ("seat must be 0 to 1", 2, {}),
        ("player.bot", 0, {"bot": "nobody"}),
        ("player.open", 0, {"bot": "greedy", "open": True}),
        ("player.name", 0, {"name": "\x1b[2J"}),
        ("player_id", 0, {"player_id": "x" * 257}),
        *(("idempotency_secret", 0, {"idempotency_secret": bad}) for bad in BAD_SECRETS),
    ]:
        with refused("INVALID_REQUEST", saying):
            await game.change_seat(seat, **fields)
    with refused("INVALID_REQUEST", "player is required"):
        await api.call(pb.ChangeSeatRequest(table_id=game.id, seat=0), game.host)
    for who in (0, game.spectator):
        with refused("NOT_ALLOWED"):
            await game.change_seat(0, who)
    assert kinds(await game.events()) == ["game_started"]


BAD_SECRETS = ["1234567" * 4, "0" * 64, "12" * 64 + "1", "xy" * 32]


async def test_secrets_of_32_to_128_hex_digits_make_retries_safe(api):
    for length in (32, 33, 64, 128):
        secret = (uuid4().hex * 4)[:length]
        one, other = [await api.create(idempotency_secret=secret) for _ in range(2)]
        assert one.created == other.created


async def test_a_seat_that_nobody_took_does_not_win_by_resignations(api):
    game = await api.create(*HANDS, players=[{}, {}, {"open": True}])
    await game.ask("Resign", 1)
    for _ in range(2):
        result = (await game.ask("Resign", 0)).game.result
        assert (result.reason, list(result.winners)) == (pb.END_REASON_ABORTED, [])
        assert result.abort_cause == pb.ABORT_CAUSE_NO_OPPONENT
    Record.from_json((await game.ask("ExportGame", 0)).record).verify()


async def test_a_name_given_after_the_end_is_the_seats_from_then_on(api):
    game = await api.create("7S", "8S", players=[{}, {"open": True, "name": "Guest"}])
    await game.play("7S")
    await game.ask("AcceptInvitation", game.created.invitations[1], name="Борис")
    view = await game.view()
    assert (names(view)[1], view.seats[1].next_player.name) == ("Guest", "Борис")
    assert (await (await game.next(0)).view()).seats[1].player == pb.Player(name="Борис")


async def test_the_host_alone_may_be_allowed_to_deal(api):
    game = await api.create(host_data={"player_ids": ["a", "b"]}, next_game_policy=1)
    for _ in range(2):
        await game.ask("AbortGame", game.host)
        for who in (0, acting_for("a")):
            with refused("NOT_ALLOWED", "host"):
                await game.next(who)
        game = await game.next(game.host)
        assert (await game.view()).next_game_policy == pb.NEXT_GAME_POLICY_HOST_ONLY
    with refused("INVALID_REQUEST", "next_game_policy"):
        await api.create(next_game_policy=7)


async def test_a_rule_option_from_a_newer_client_is_refused_not_ignored(api, backend):
    if backend[1] == "grpc":  # JSON has no way to carry it.
        with refused("INVALID_REQUEST", "rules"):
            await api.create(rules=pb.Rules.FromString(b"\xf8\x07\x01"))
    assert (await api.create(rules={"joker_optional": True})).created.game.rules.joker_optional
