"""Invitations that were all sent to one group chat."""

import pytest
from playwright.async_api import expect

from tests.web.pages import ANYA, BORIS, OPEN, STILL, VERA, Visitor, home, link, saying

pytestmark = pytest.mark.slow


async def join(guest, name):
    await guest.page.get_by_label("Your name").fill(name)
    await guest.press("Take the seat")


async def test_a_seated_guest_cannot_take_a_second_seat(visit, web, api):
    game = await api.create(players=[ANYA, OPEN, OPEN])
    guest = await visit(link(web, game, 1), **STILL)
    opened_before = await guest.page.context.new_page()
    await opened_before.goto(link(web, game, 2))
    await expect(opened_before.get_by_text("Take the seat")).to_be_visible()
    await guest.press("Take the seat")
    await expect(guest.cards).to_have_count(36)

    await opened_before.get_by_text("Take the seat").click()
    await guest.page.goto(link(web, game, 2))
    for page in (opened_before, guest.page):
        await expect(page.locator("main")).to_contain_text("You have a seat here.")
    await guest.page.get_by_role("link", name="To the table").click()
    await expect(guest.cards).to_have_count(36)
    assert (await game.view()).seats[2].player.open


async def test_one_invitation_in_two_tabs_gives_one_seat_to_both(visit, web, api):
    game = await api.create(players=[ANYA, OPEN])
    guest = await visit(link(web, game, 1), **STILL)
    twin = Visitor(await guest.page.context.new_page())
    await twin.page.goto(link(web, game, 1))
    await expect(twin.button("Take the seat")).to_be_visible()
    for tab in (guest, twin):
        await tab.press("Take the seat")
        await expect(tab.cards).to_have_count(27)


async def test_a_name_that_is_at_the_table_is_asked_about(visit, web, api):
    game = await api.create(players=[ANYA, OPEN, OPEN])
    in_browser = await visit(link(web, game, 2), **STILL)
    in_messenger = await visit(link(web, game, 1), **STILL)
    await join(in_messenger, "Boris")
    await expect(in_messenger.cards).to_have_count(36)

    await join(in_browser, "boris ")
    await expect(in_browser.main).to_contain_text("That name is at the table already. Is that you?")
    await expect(in_browser.main).to_contain_text("Continue elsewhere")
    assert (await game.view()).seats[2].player.open
    await in_browser.press("Back", "Take the seat", "No, I am someone else")
    await expect(in_browser.cards).to_have_count(36)


async def test_a_used_invitation_leads_a_seated_player_to_the_table(visit, web, api):
    game = await api.create(players=[ANYA, OPEN])
    in_messenger = await visit(link(web, game, 1), **STILL)
    await in_messenger.press("Take the seat", "Menu", "Continue elsewhere")
    in_browser = await visit(await in_messenger.link_shown(), **STILL)
    await in_browser.sees_turn(1)
    await in_browser.page.goto(link(web, game, 1))
    await expect(in_browser.main).to_contain_text("You have a seat here.")
    await in_browser.page.get_by_role("link", name="To the table").click()
    await expect(in_browser.cards).to_have_count(27)

    elsewhere = await api.create(players=[ANYA, OPEN])
    await elsewhere.change_seat(1, open=True)
    await in_browser.page.goto(link(web, elsewhere, 1))
    await expect(in_browser.main).to_contain_text("This invitation is used up")


async def test_the_loser_of_a_race_is_sent_to_the_other_invitation(visit, web, api):
    game = await api.create(players=[ANYA, OPEN, OPEN])
    vera = await visit(link(web, game, 1), **STILL)
    await expect(vera.button("Take the seat")).to_be_visible()
    await game.ask("AcceptInvitation", game.created.invitations[1], name="Boris")
    await join(vera, "Vera")
    await expect(vera.main).to_contain_text("try the other invitation")
    await vera.page.goto(link(web, game, 2))
    await vera.press("Take the seat")
    await expect(vera.page.locator(".name")).to_have_text(["Vera", "Anya", "Boris"])


async def test_whoever_has_left_the_table_is_not_listed_at_it(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, VERA])
    await game.ask("AbortGame", game.host)
    await game.change_seat(2, bot="greedy")
    invitation = (await game.change_seat(1, open=True)).invitation
    guest = await visit(f"{home(web)}#invitation/{game.id}/{invitation}", **STILL)
    await expect(guest.main).to_contain_text(saying("At the table: Anya and Greedy bot."))
    await join(guest, "Boris")
    await expect(guest.result).to_be_visible()
    await guest.page.get_by_role("link", name="Kosyak").click()
    await expect(guest.page.locator(".saved b")).to_have_text(saying("Anya and Greedy bot"))
