"""Tables and players: what a backend that stores no tokens does."""

import asyncio
from datetime import timedelta
from hashlib import sha256
from uuid import uuid4

import pytest

import kosyak_client as sdk
from kosyak.bots import greedy
from kosyak_client import Bot, Player
from kosyak_service.testing import running_server
from tests.harness.api import eventually

KEY = "the/key"
HANDS = ["2C 7S JOKER", "8S 9H"]


@pytest.fixture(scope="module")
def keyed_server():
    with running_server("--api-key", KEY) as server:
        yield server


@pytest.fixture
def client(connect, keyed_server):
    return connect(keyed_server.address, api_key=KEY)


def secret():
    return sha256(uuid4().bytes).hexdigest()


async def series(table, length):
    """The table's host in each of its games, of which only the last is live."""
    games = [table]
    for _ in range(length - 1):
        await games[-1].abort()
        games.append(await games[-1].next_game())
    return games


async def test_the_key_acts_for_a_player_and_never_gets_into_a_link(client, connect, server):
    player_id = "Аня/17 %41+"
    table = await client.create_game(["a", Bot("greedy")], player_ids=[player_id, ""])
    seat = client.seat_of(table.game_id, player_id)
    assert await seat.run(greedy) == await table.wait()
    for same in (seat, await seat.next_game(), await seat.latest_game()):
        assert (await same.view()).seat == 0
        with pytest.raises(ValueError, match="API key"):
            _ = same.link
    for stranger in ("", "nobody"):
        with pytest.raises(sdk.NotAllowed):
            await client.seat_of(table.game_id, stranger).view()
    with pytest.raises(ValueError, match="api_key"):
        connect(server.address).seat_of(table.game_id, player_id)


async def test_a_seat_that_nobody_took_changes_at_once(client):
    table = await client.create_game(["a", Player(open=True)], hands=HANDS, dealer=1)
    invitation = await table.change_seat(1, Player("b", open=True))
    assert "/invitation/" in invitation.link
    same = secret()
    first = await table.change_seat(1, "Вера", player_id="vera", idempotency_secret=same)
    again = await table.change_seat(1, "Вера", player_id="vera", idempotency_secret=same)
    view = await first.view()
    assert (again.token, view.hand, view.is_newcomer) == (first.token, ("8S", "9H"), False)
    assert (await table.host_data()).player_ids == ("", "vera")
    with pytest.raises(sdk.BadToken):
        await invitation.accept()


async def test_a_newcomer_watches_this_game_and_plays_the_next(client):
    table = await client.create_game(["a", "b", "c"])
    newcomer = await table.change_seat(1, "Вера")
    view = await newcomer.view()
    assert (view.seat, view.is_newcomer, view.hand, view.legal_moves) == (1, True, (), ())
    assert (view.players[1], view.next_players) == (Player("b"), (None, Player("Вера"), None))
    assert await table.change_seat(2, Bot("greedy")) is None
    assert (await newcomer.run(None)).winners == (0,)
    [update] = [update async for update in table.updates()]
    told = [(event.kind, event.mover) for event in update.events]
    assert (sdk.SeatChanged(1, True), None) in told and (sdk.SeatResigned(1), "host") in told
    view = await (await newcomer.next_game()).view()
    assert view.hand and not view.is_newcomer and view.players[2].bot == "greedy"


async def test_a_tables_settings(client):
    table = await client.create_game(
        ["a", Player(open=True)],
        turn_timeout=900,
        show_up_timeout=600,
        next_game_policy="host_only",
    )
    view = await table.view()
    assert (view.show_up_timeout, view.next_game_policy) == (timedelta(minutes=10), "host_only")
    assert view.show_up_deadline.tzinfo and view.turn_deadline is None
    await table.seat(0).resign()
    assert (await table.view()).abort_cause == "no_opponent"
    with pytest.raises(sdk.NotAllowed):
        await table.seat(0).next_game()
    at_once = await client.create_game(["a", "b"], turn_timeout=900, show_up_timeout=0)
    assert (await at_once.view()).show_up_timeout == timedelta()
    with pytest.raises(ValueError, match="'host_only', 'all_seats', 'connected_seats', not"):
        await client.create_game(["a", "b"], next_game_policy="host")


async def test_every_link_leads_on_from_a_deleted_game(client):
    table = await client.create_game(["a", Player(open=True), Bot("greedy")])
    *_, latest = await series(table, 3)
    await table.delete()
    seat, spectator = table.seat(0).link, table.spectator().link
    assert (await client.seat(seat).view()).game_id == latest.game_id
    assert (await anext(client.spectator(spectator).updates())).view.game_id == latest.game_id
    assert (await client.seat(seat).next_game()).game_id == latest.game_id
    guest = await client.invitation(table.invitation(1).link).accept("b")
    runner = client.seat(seat)
    await asyncio.gather(runner.run(greedy), guest.run(greedy))
    assert guest.game_id == runner.game_id == latest.game_id and latest.game_id in runner.link
    assert (await client.host(table.link).replace_token(0)).game_id == latest.game_id
    await latest.delete()
    with pytest.raises(sdk.GameNotFound, match="ended its series"):
        await client.spectator(spectator).view()


async def test_what_was_meant_for_a_deleted_game_never_reaches_another(client):
    table = await client.create_game(["a", "b"])
    watching = client.spectator(table.link)
    await watching.view()
    _, latest = await series(table, 2)
    host, seat = client.host(table.link), table.seat(0).link
    await host.delete()
    await client.host(table.link).delete()
    for call in (
        host.view,
        watching.view,
        client.host(table.game_id).view,
        client.host(table.link).abort,
        client.host(table.link).export,
        client.seat(seat).resign,
        lambda: client.seat(seat).play("7S", turn=1),
        lambda: anext(client.seat(seat).updates(after=1)),
    ):
        with pytest.raises(sdk.GameNotFound):
            await call()
    assert (await latest.view()).sequence == 1


async def test_a_gap_in_the_series_is_stepped_over(client):
    first, second, third = await series(await client.create_game(["a", "b"]), 3)
    await second.delete()
    by_table = client.host((await first.view()).table_id)
    for found in (first.seat(0).next_game(), second.next_game(), by_table.latest_game()):
        assert (await found).game_id == third.game_id


@pytest.mark.slow
async def test_a_link_outlives_retention(connect):
    with running_server("--retention", "2s") as server:
        client = connect(server.address)
        table = await client.create_game(["a", "b"])
        await table.seat(0).resign()
        second = await table.next_game()

        async def leads_on():
            return (await client.seat(table.seat(0).link).view()).game_id == second.game_id

        await eventually(leads_on)


async def test_polling_pages_and_then_waits_past_the_timeout(connect, keyed_server):
    client, labels = connect(keyed_server.address, api_key=KEY), {"run": str(uuid4())}
    tables = [
        await client.create_game(
            ["a", "b"], hands=HANDS, dealer=1, labels=labels, player_ids=["anya", "boris"]
        )
        for _ in range(2)
    ]
    one = await client.poll_waiting_games(labels=labels, page_size=1)
    two = await client.poll_waiting_games(one.cursor, labels=labels, page_size=1)
    assert {game.game_id for game in one.games + two.games} == {table.game_id for table in tables}
    [game] = one.games
    assert (game.turn, game.seat_to_move, game.player_id_to_move) == (1, 0, "anya")
    assert (game.deal_kind, game.rules, game.turn_deadline) == ("arranged", sdk.Rules(), None)

    hasty = connect(keyed_server.address, api_key=KEY, timeout=1, retry_for=0)
    filters = {"labels": labels, "player_id": "boris"}
    nothing = await hasty.poll_waiting_games(wait=1.5, **filters)
    assert nothing.games == ()
    poll = asyncio.ensure_future(client.poll_waiting_games(nothing.cursor, wait=60, **filters))
    await tables[0].seat(0).play("7S", turn=1)
    assert [(game.game_id, game.turn) for game in (await poll).games] == [(tables[0].game_id, 2)]


async def test_one_tables_games_and_a_forgotten_player(client):
    player_id = str(uuid4())
    table = await client.create_game(["Аня", "Борис"], player_ids=[player_id, "boris"])
    await client.create_game(["another", "table"])
    await series(table, 2)
    await client.forget_player(player_id)
    games = [game async for game in client.list_games(table_id=(await table.view()).table_id)]
    assert [(game.number, game.player_ids) for game in games] == [
        (n, ("", "boris")) for n in (2, 1)
    ]
    assert "Аня" not in repr(games) + await table.export()
    with pytest.raises(sdk.BadToken):
        await table.seat(0).view()
