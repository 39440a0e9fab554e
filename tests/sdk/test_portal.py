"""For a portal with its own front end: issued tokens, a table's stream, the host's controls."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

import kosyak_client as sdk
from kosyak_client import Bot, Client
from tests.harness.api import API_KEY

DEAL = {"hands": ["7S 2C", "8D 9H"], "dealer": 1}


@pytest.fixture
def portal(connect, keyed):
    return connect(keyed.address, api_key=API_KEY)


async def until(updates, is_reached):
    while not is_reached((update := await anext(updates)).view):
        pass
    return update


async def test_a_players_token_and_a_readers(portal, connect, keyed):
    user = str(uuid4())
    issued = await portal.issue_token(user, ttl=3600)
    assert timedelta(minutes=50) < issued.expire_time - datetime.now(UTC) <= timedelta(hours=1)
    assert issued.token not in repr(issued)
    table = await portal.create_game(["Аня", "Борис"], player_ids=[user, "other"], **DEAL)
    await portal.create_game(["Вера", "Гоша"])
    player = connect(keyed.address, api_key=issued.token)
    [own] = [game async for game in player.list_games()]
    assert (own.game_id, own.player_ids, own.viewer_seat) == (table.game_id, (), 0)
    await player.seat(own.game_id, issued.token).play("7S", turn=1)

    reader = connect(keyed.address, api_key=(await portal.issue_token(reader=True)).token)
    assert [game.turn async for game in reader.list_games(player_id=user)] == [2]
    assert (await reader.spectator(table.game_id).view()).turn == 2
    with pytest.raises(sdk.NotAllowed):
        await reader.host(table.game_id).abort()
    for blank in (None, ""):
        with pytest.raises((ValueError, sdk.InvalidRequest), match="player_id"):
            await portal.issue_token(blank)


async def test_revoking_ends_one_seat_of_a_shared_stream(portal):
    user = str(uuid4())
    table = await portal.create_game(["Аня", "Борис"], player_ids=[user, ""], **DEAL)
    lost = portal.seat(table.game_id, (await portal.issue_token(user)).token).updates()
    other = table.seat(1).updates()
    await anext(lost), await anext(other)
    await portal.revoke_tokens(user)
    await portal.seat(table.game_id, (await portal.issue_token(user)).token).play("7S", turn=1)
    with pytest.raises(sdk.BadToken, match="revoked"):
        await anext(lost)
    assert (await anext(other)).view.turn == 2
    await other.aclose()


async def test_an_offer_is_withdrawn_unless_the_game_has_been_dealt(portal):
    table = await portal.create_game(["Аня", "Борис"], next_game_policy="all_seats")
    anya, boris = table.seat(0), table.seat(1)
    await table.abort()
    await anya.offer_next_game()
    assert await anya.withdraw_offer() is None and await boris.offer_next_game() is None
    second = await anya.offer_next_game()
    assert (await boris.withdraw_offer()).game_id == second.game_id


async def test_seats_go_on_without_their_host(portal):
    names, policy = ["Аня", "Борис", "Вера"], "connected_seats"
    table = await portal.create_game(names, turn_timeout=600, next_game_policy=policy)
    await table.stop_clock()
    await table.seat(1).resume_clock()
    assert not (await table.view()).clock_stopped
    await table.abort()
    assert await table.seat(1).offer_next_game() is None
    await table.seat(2).withdraw_offer()
    view = await table.view()
    assert (view.next_game_policy, view.wants_next, view.declines_next) == (policy, {1}, {2})
    assert (await table.seat(1).offer_next_game(without_absent=True)).game_id != table.game_id


async def test_a_wait_for_the_next_game_does_not_undo_a_withdrawal(portal):
    table = await portal.create_game(["Аня", "Борис"], next_game_policy="all_seats")
    await table.abort()
    updates = table.updates(follow_table=True)
    rematch = asyncio.ensure_future(table.seat(0).next_game())
    await until(updates, lambda view: view.wants_next and view.connected)
    await table.seat(0).withdraw_offer()
    await asyncio.sleep(0.2)
    assert await table.seat(1).offer_next_game() is None
    assert (await table.next_game()).game_id == (await rematch).game_id
    await updates.aclose()


async def test_the_key_acts_for_a_seat_that_its_table_gave_out(portal):
    table = await portal.create_game(["Аня", sdk.Player(open=True)], player_ids=["u1", ""])
    await table.change_seat(1, "Гоша", player_id="u9")
    await table.replace_token(0)
    for seat, user in enumerate(["u1", "u9"]):
        assert (await portal.seat_of(table.game_id, user).view()).seat == seat
    # A token that a portal's user brought is never helped out with the key.
    for attempt in (
        portal.host(table.game_id, table.seat(0).token).change_seat(1, "Вера"),
        portal.host(table.game_id, "wrong").replace_token(1),
    ):
        with pytest.raises(sdk.BadToken):
            await attempt


async def test_the_hosts_and_the_spectators_tokens_can_be_taken_back(portal):
    table = await portal.create_game(["Аня", "Борис"])
    lost = [portal.host(table.game_id, table.token), table.spectator()]
    new = [await table.replace_token(role=role) for role in ("host", "spectator")]
    assert [sdk.Link.parse(role.link).role for role in new] == ["host", "spectator"]
    for role in (*new, table):
        await role.view()
    for role in lost:
        with pytest.raises(sdk.BadToken):
            await role.view()


async def test_a_stopped_clock_and_a_walkover(portal):
    table = await portal.create_game(["Аня", "Борис"], turn_timeout=600, show_up_timeout=900)
    [waiting] = [game async for game in portal.list_games(table_id=table.game_id)]
    assert waiting.show_up_deadline == (await table.view()).show_up_deadline is not None
    await table.seat(0).view()
    await table.start_clock()
    await table.stop_clock()
    view = await table.view()
    assert view.clock_stopped and view.turn_deadline is None
    assert timedelta(0) < view.turn_time_left <= timedelta(minutes=10)
    await table.resign(1)
    [update] = [update async for update in table.updates()]
    assert sdk.ClockStopped() in [event.kind for event in update.events]
    assert update.view.departures == (None, "never_came")
    [over] = [game async for game in portal.list_games(table_id=table.game_id)]
    assert over.seats == (sdk.SeatSummary(1, None), sdk.SeatSummary(0, "never_came"))


async def test_a_time_bank_and_a_wait_that_is_stopped_resumed_and_ended(portal):
    clock = {"turn_timeout": 600, "time_bank": 3600, "resign_after_timeouts": 1}
    table = await portal.create_game(["Аня", "Борис"], show_up_timeout=900, **clock)
    await table.seat(0).view()
    await table.stop_clock()
    await table.start_clock()
    await table.start_clock(without_latecomers=True)
    view, hour = await table.view(), timedelta(hours=1)
    assert (view.time_bank, view.resign_after_timeouts) == (hour, 1)
    assert view.time_banks_left == (hour, hour)
    await table.abort()
    [update] = [update async for update in table.updates()]
    kinds = [event.kind for event in update.events]
    assert kinds[-4:-1] == [sdk.ClockStopped(), sdk.WaitResumed(), sdk.ClockStarted()]
    assert update.view.time_banks_left == (None, None)


async def test_one_stream_shows_presence_an_offer_and_the_next_game(portal):
    table = await portal.create_game(["Аня", "Борис"], next_game_policy="all_seats", **DEAL)
    anya, boris = table.seat(0), table.seat(1)
    updates = anya.updates(follow_table=True)
    assert (await until(updates, lambda view: view.connected)).view.connected == {0}
    await anya.play("7S", turn=1)
    midway = await until(updates, lambda view: view.turn == 2)
    await boris.resign()
    rematch = asyncio.ensure_future(boris.next_game())
    offered = await until(updates, lambda view: view.wants_next and 1 in view.connected)
    assert (offered.view.wants_next, offered.view.departures) == ({1}, (None, "resigned"))
    assert not rematch.done()
    second = await anya.offer_next_game()
    dealt = await until(updates, lambda view: view.number == 2)
    assert dealt.view.game_id == second.game_id == (await rematch).game_id
    assert [type(happening) for happening in dealt.view.history] == [sdk.GameStarted]
    assert (await anya.in_game(dealt.view.game_id).view()).hand == dealt.view.hand
    await updates.aclose()

    resumed = second.updates(after_cursor=midway.cursor, follow_table=True)
    first = await anext(resumed)
    assert [event.sequence for event in first.events] == [3, 4]
    assert first.view.history == offered.view.history
    assert (await until(resumed, lambda view: view.number == 2)).events[0].sequence == 1
    await resumed.aclose()


def test_a_table_of_a_keyless_server_still_gives_out_seats_if_the_client_has_a_key(server):
    with Client(server.address, api_key=API_KEY) as client:
        assert client.create_game(["Аня", Bot("greedy")]).replace_token(0).view().hand
