"""A link that the page shows works, and one that was replaced works nowhere."""

import asyncio
import re
from itertools import count

import pytest
from playwright.async_api import expect

from tests.harness.api import kinds, refused
from tests.web.pages import (
    ANYA,
    AS_THE_PAGE,
    BORIS,
    LAN_NAME,
    OPEN,
    STILL,
    VERA,
    Visitor,
    home,
    hosts_link,
    link,
    saying,
)

pytestmark = pytest.mark.slow

PLACES = "Object.entries(localStorage).filter(([key]) => key.includes('/place/'))"
TOKENS = "JSON.stringify(localStorage).match(/kt_[\\w-]+/g).sort()"


async def change(host, name, *choices):
    await host.press("Menu", "Players and links", saying(f"Change: {name}"), *choices)


async def test_an_invitation_that_another_device_replaced_is_not_shown(stopped, visit):
    first = await visit(home(stopped), **STILL)
    first.excuse("401")
    await first.page.get_by_label("Opponent 1").select_option("friend")
    await first.press("Deal", "Close", "Menu", "Continue elsewhere")
    second = await visit(await first.link_shown(), **STILL)
    await first.press("Close", "Menu", "Players and links")
    await expect(first.page.get_by_label("Invitation for")).to_be_visible()
    await change(second, "Player 2", "Make a new invitation")
    await expect(first.dialog).to_contain_text(saying("Player 2 · invited"))
    await expect(first.page.get_by_label("Invitation for")).to_have_count(0)


async def test_the_host_invites_someone_to_their_own_seat(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, VERA])
    anya = await visit(hosts_link(web, game), **STILL)
    anya.excuse("401")
    await change(anya, "Anya", "Invite someone else")
    await expect(anya.status).to_contain_text("You are watching")
    invitation = await anya.link_shown()
    await anya.press("Close", "Menu", "Players and links")
    await expect(anya.page.get_by_label("Invitation for")).to_have_value(invitation)
    newcomer = await visit(invitation)
    await newcomer.press("Take the seat")
    await expect(newcomer.status).to_contain_text("You play from the next game")


async def test_a_choice_says_what_it_does_to_a_game_that_has_just_begun(visit, web, api):
    game = await api.create(players=[ANYA, BORIS])
    await game.ask("Resign", 1)
    anya = await visit(hosts_link(web, game), **STILL)
    await expect(anya.result).to_be_visible()
    await change(anya, "Boris")
    await expect(anya.dialog).to_contain_text("The newcomer plays from the next game")
    await game.next(1)
    await expect(anya.dialog).to_contain_text("A game is running, and this seat resigns it.")


@pytest.mark.parametrize("has_seat", [True, False], ids=["seated", "host-alone"])
async def test_a_new_link_for_the_host_shuts_the_lost_phone_out(visit, web, api, has_seat):
    game = await api.create(players=[ANYA, BORIS])
    lost = await visit(hosts_link(web, game), **STILL)
    await expect(lost.cards).to_have_count(27)
    controls = hosts_link(web, game, 1) if has_seat else f"{home(web)}#host/{game.id}/{game.host}"
    boris = await visit(controls, **STILL)
    for visitor in (lost, boris):
        visitor.excuse("401", "net::ERR_")
    await boris.lose_reply("ReplaceToken")
    await change(boris, "Anya", "Send a new link")
    anya = await visit(await boris.link_shown(), **STILL)
    await expect(lost.main).to_contain_text("has made a new link for it")
    for token in (game.host, game.spectator):
        with refused("BAD_TOKEN"):
            await game.view(token)

    await expect(anya.cards).to_have_count(27)
    await boris.page.reload()
    for host in (boris, anya):
        await change(host, "Boris")
        await expect(host.button("Seat a bot")).to_be_visible()
    await anya.press("Seat a bot")
    await expect(anya.result).to_contain_text("You win!")


@pytest.mark.parametrize("has_seat", [True, False], ids=["seated", "host-alone"])
async def test_signing_out_leaves_a_lost_phone_with_nothing(visit, web, api, has_seat):
    game = await api.create(players=[ANYA, BORIS, OPEN | {"name": "Vera"}], dealer=2)
    await game.ask("Resign", game.host, seat=2)
    await game.ask("Resign", 1)
    game = await game.next(0)
    controls = hosts_link(web, game) if has_seat else f"{home(web)}#host/{game.id}/{game.host}"
    desktop, phone = await visit(controls, **STILL), await visit(controls, **STILL)
    await phone.sees_turn(1)
    hand = (await game.view(0)).hand
    for visitor in (desktop, phone):
        visitor.excuse("401", "net::ERR_")
    if has_seat:
        await change(desktop, "Anya", "Sign out my other devices")
    else:
        await desktop.press("Menu", "Players and links", "Sign out my other devices", "Sign out")
    await expect(desktop.dialog).to_contain_text("Your other devices are signed out")
    await expect(phone.page.locator(".alone")).to_contain_text("The host has")
    for token in (game.host, game.spectator, game.created.invitations[2], *[0] * has_seat):
        with refused("BAD_TOKEN"):
            await game.view(token)

    await desktop.press("Close", "Menu", "Players and links")
    for label in (saying("Invitation for Vera"), "Link for spectators"):
        await game.view((await desktop.page.get_by_label(label).input_value()).split("/")[-1])
    await desktop.press("Close", "Menu", "Continue elsewhere")
    own = await game.view((await desktop.link_shown()).split("/")[5] if has_seat else 0)
    assert own.hand == hand and own.seats[0].wins == 1 and not own.seats[0].resigned
    assert (await game.view(1)).viewer_seat == 1


@pytest.mark.parametrize("replies_that_come", range(4))
async def test_signing_out_goes_on_after_a_lost_reply_and_a_reload(
    visit, web, api, replies_that_come
):
    game = await api.create(players=[ANYA, OPEN])
    anya = await visit(hosts_link(web, game), **STILL)
    anya.excuse("401", "net::ERR_")
    calls, is_lost = count(), asyncio.Event()

    async def lose_one_reply(route):
        reply = await route.fetch(url=route.request.url.replace(LAN_NAME, "127.0.0.1"))
        if next(calls) == replies_that_come:
            is_lost.set()
        else:
            await route.fulfill(response=reply)

    await anya.page.route(re.compile("ReplaceToken|ChangeSeat"), lose_one_reply)
    await change(anya, "Anya", "Sign out my other devices")
    await is_lost.wait()
    await anya.page.reload()
    await expect(anya.dialog).to_contain_text("Your other devices are signed out")
    await expect(anya.cards).to_have_count(27)
    await anya.press("Close", "Menu", "Players and links")
    invitation = await anya.page.get_by_label("Invitation for").input_value()
    seen = await game.ask("GetGame", invitation.split("/")[-1], after_sequence=1)
    assert kinds(seen.events) == ["seat_changed", "token_replaced"]


async def test_this_browsers_other_tabs_stay_signed_in(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, OPEN], **AS_THE_PAGE)
    await game.ask("AbortGame", game.host)
    anya = await visit(hosts_link(web, game), **STILL)
    anya.excuse("401", "net::ERR_")
    await expect(anya.result).to_be_visible()
    twin, reviewer, front, watcher = [Visitor(await anya.page.context.new_page()) for _ in range(4)]
    for tab, address in [(twin, anya.page.url), (reviewer, anya.page.url), (front, home(web))]:
        await tab.page.goto(address)
    await reviewer.press("Review")
    stale = await anya.page.evaluate(PLACES)

    await anya.lose_reply("ReplaceToken")
    await change(anya, "Anya", "Sign out my other devices")
    await watcher.page.goto(link(web, game, None))
    await expect(anya.dialog).to_contain_text("Your other devices are signed out")
    # As a tab does that notes a move before it has heard of the new tokens.
    await twin.page.evaluate("(all) => all.map((each) => localStorage.setItem(...each))", stale)
    await game.ask("NextGame", 1)
    for tab in (twin, reviewer, front):
        await expect(tab.page).to_have_title("Play again? · Kosyak")
    await anya.page.reload()
    await anya.press("Menu", "Players and links")
    invitation = await anya.page.get_by_label("Invitation for").input_value()
    await game.view(invitation.split("/")[-1])
    await anya.press("Close", "Play again")
    await expect(twin.cards).to_have_count(36)


async def test_a_host_whose_controls_were_replaced_is_told_and_plays_on(visit, web, api):
    game = await api.create(players=[ANYA, BORIS])
    anya = await visit(hosts_link(web, game), **STILL)
    anya.excuse("401")
    await change(anya, "Boris")
    await game.ask("ReplaceToken", game.host, role="ROLE_HOST")
    await anya.press("Seat a bot")
    await expect(anya.note).to_contain_text("you no longer have them")
    await expect(anya.cards).to_have_count(27)


async def test_two_presses_offline_give_one_link_which_outlasts_the_game(visit, web, api):
    game = await api.create(players=[ANYA, BORIS])
    anya = await visit(hosts_link(web, game), **STILL)
    anya.excuse("net::ERR_")
    is_online = asyncio.Event()
    await anya.page.route(
        "**/ReplaceToken", lambda route: route.continue_() if is_online.is_set() else route.abort()
    )
    await change(anya, "Boris", "Send a new link")
    await expect(anya.dialog).to_contain_text("No connection")
    await anya.hesitate()
    await anya.button("Send a new link").click(force=True)
    is_online.set()
    shown = await anya.link_shown()
    await game.ask("Resign", 0)
    await expect(anya.result).to_be_visible()
    await game.next(0)
    await expect(anya.result).to_be_hidden()
    assert await anya.link_shown() == shown
    assert (await game.view(shown.split("/")[-1])).viewer_seat == 1
    assert kinds(await game.events()).count("token_replaced") == 1


async def test_a_link_with_one_wrong_character_changes_nothing(visit, web, api):
    game = await api.create(players=[ANYA, BORIS])
    good = hosts_link(web, game)
    anya = await visit(good, **STILL)
    anya.excuse("401")
    await expect(anya.cards).to_have_count(27)
    saved = await anya.page.evaluate(TOKENS)
    for token, problem in [
        (game.token(0), "This link is wrong"),
        (game.host, "Part of this link is wrong"),
        (game.spectator, "Part of this link is wrong"),
    ]:
        await anya.page.goto("about:blank")
        await anya.page.goto(good.replace(token, token[:-1] + "AB"[token[-1] == "A"]))
        await expect(anya.main).to_contain_text(problem)
        assert await anya.page.evaluate(TOKENS) == saved
