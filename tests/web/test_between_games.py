"""Who is there, who wants another game, and how a player hears that the table needs them."""

import re

import pytest
from playwright.async_api import expect

from tests.web.pages import (
    ANYA,
    BORIS,
    BY_AGREEMENT,
    HEAR_ALERTS,
    PHONE,
    QUICK,
    STILL,
    VERA,
    home,
    hosts_link,
    link,
    saying,
)

CLOCK = {"turn_timeout": {"seconds": 60}, "show_up_timeout": {"seconds": 0}}


@pytest.mark.slow
async def test_everyone_sees_who_is_there_and_who_the_host_is(stopped, visit):
    anya = await visit(home(stopped), **STILL)
    await anya.page.get_by_label("Your name").fill("Anya")
    await anya.page.get_by_label("Opponent 1").select_option("friend")
    await anya.press("Deal")
    boris = await visit(await anya.page.get_by_label("Invitation for").input_value(), **PHONE)
    await boris.press("Take the seat")
    await expect(boris.seat("Anya").get_by_role("img", name="online")).to_be_visible()
    await expect(boris.page.locator(".seat:has(.host) .name")).to_have_text(["Anya"])
    await boris.press("Menu", "Players and links")
    await expect(boris.dialog).to_contain_text(saying("Anya · host · online"))
    await anya.page.close()
    while "away" not in await boris.dialog.text_content():
        await stopped.clock.advance(1)
    await expect(boris.seat("Anya")).to_contain_text("away")


@pytest.mark.slow
async def test_play_again_is_an_offer_and_the_host_can_deal_without_the_rest(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, VERA], dealer=0, **BY_AGREEMENT)
    await game.ask("AbortGame", game.host)
    anya = await visit(hosts_link(web, game), **STILL)
    boris, vera = [await visit(link(web, game, seat), **PHONE, **STILL) for seat in (1, 2)]
    await vera.press("Review")
    await boris.press("Play again")
    await expect(anya.result).to_contain_text(saying("again: Boris. Waiting for Vera."))
    await expect(boris.result).to_contain_text(saying("Waiting for Anya and Vera."))
    await expect(boris.result.get_by_role("button")).to_have_text(["Withdraw", "Review"])

    await anya.press("Play again", "Deal now")
    await expect(boris.status).to_have_text(saying("Vera to play"))
    await expect(vera.call).to_contain_text("Your turn")
    await expect(vera.page).to_have_title("Your turn · Kosyak")
    await vera.page.reload()
    await vera.call.get_by_role("link", name="To the table").click()
    await expect(vera.status).to_contain_text("Your turn")


@pytest.mark.slow
async def test_a_player_is_called_from_the_front_page_and_from_another_table(visit, web, api):
    game = await api.create("2C 7S", "8S 9S KD", players=[ANYA, BORIS])
    boris = await visit(link(web, game, 1), **STILL)
    await boris.sees_turn(1)
    await boris.page.get_by_role("link", name="Kosyak").click()
    await expect(boris.page.locator(".saved")).to_contain_text(saying("Anya to play"))
    await game.play("7S")
    await expect(boris.page.locator(".saved")).to_contain_text("Your turn")
    await expect(boris.call).to_contain_text("Your turn")

    await boris.page.goto(link(web, await api.create(), 0))
    await boris.sees_turn(1)
    await game.ask("Resign", 0)
    # Boris would lead the second game, and it is Anya who leads the third.
    await (second := await game.next(0)).ask("Resign", 0)
    await second.next(0)
    await expect(boris.call).to_contain_text(saying("A new game has begun at the table with Anya"))


@pytest.mark.slow
async def test_a_hidden_tab_alerts_only_a_player_who_asked_for_it(visit, web, api):
    game = await api.create("2C 7S 7H 7D", "8S 8H 2D 2H", **QUICK)
    # Notifications need an address that the browser counts as secure.
    address = link(web, game, 1).replace(home(web), f"http://{web.http_address}/")
    player = await visit(address, permissions=["notifications"], **STILL)
    await player.sees_turn(1)
    await player.page.evaluate(HEAR_ALERTS)
    await player.set_hidden(True)
    await game.play("7S")
    await expect(player.page).to_have_title("Your turn · Kosyak")
    assert await player.page.evaluate("heard") == []

    await player.press("Menu", "Turn alerts")
    for choice in ("Play a sound", "Show a system notification"):
        await player.page.get_by_label(choice).check()
    await player.page.wait_for_function("() => localStorage['kosyak/alerts'].match(/true.*true/)")
    await player.page.evaluate("heard = []")
    await player.sees_turn((await game.play("8S")).turn)
    assert await player.page.evaluate("heard") == ["sound", "Your turn"]


@pytest.mark.slow
async def test_the_dial_stands_still_in_a_pause_and_runs_on_with_no_connection(visit, web, api):
    game = await api.create(players=[ANYA, BORIS], dealer=0, turn_timeout={"seconds": 110})
    anya, boris = await visit(hosts_link(web, game), **STILL), await visit("about:blank", **STILL)
    await boris.page.clock.install()
    await boris.page.goto(link(web, game, 1))
    dial = boris.page.get_by_role("timer")

    async def seconds_lost_in(seconds):
        before = int(await dial.text_content())
        await boris.page.clock.run_for(seconds * 1000)
        return before - int(await dial.text_content())

    await expect(dial).to_be_visible()
    await anya.press("Menu", "Pause the clock")
    await expect(boris.main).to_contain_text("The clock is paused")
    assert await seconds_lost_in(3) == 0
    await anya.press("Resume")
    await expect(boris.note).to_contain_text("The clock is running again.")
    assert await seconds_lost_in(3) >= 2

    boris.excuse("502")
    await boris.page.route("**/StreamEvents", lambda route: route.fulfill(status=502))
    await boris.set_hidden(False)
    await expect(boris.page.locator("#notice")).to_contain_text("No connection")
    assert await seconds_lost_in(30) >= 29
    await boris.page.unroute("**/StreamEvents")
    await expect(boris.page.locator("#notice")).to_be_empty()


@pytest.mark.slow
async def test_a_guest_who_comes_late_is_told_when_they_play(stopped, visit):
    guests = [{"open": True}] * 2
    game = await stopped.api.create(players=[ANYA, *guests, VERA], **CLOCK, **QUICK)
    anya = await visit(link(stopped, game, 0), **STILL)
    await anya.sees_turn(1)
    await game.ask("Resign", game.host, seat=1)
    late = await visit(link(stopped, game, 1), **STILL)
    await late.press("Take the seat")
    await expect(late.status).to_contain_text("You play from the next game")

    await game.ask("AbortGame", game.host)
    boris = await visit(link(stopped, game, 2), **STILL)
    await boris.page.get_by_label("Your name").fill("Boris")
    await boris.press("Take the seat")
    await expect(boris.page.locator(".news")).to_have_text("You play from the next game.")
    await expect(anya.page.locator(".news")).to_have_text(saying("Boris joins the table."))


@pytest.mark.slow
async def test_the_moves_of_a_resigned_seat_are_told_as_the_bots(visit, web, api):
    game = await api.create("7S 7H", "8S 9S", "9H KD", players=[{}, BORIS, VERA], **QUICK)
    player = await visit(link(web, game, 0), **STILL)
    await player.resign()
    by_bot = re.compile("The bot in your seat plays 7")
    await expect(player.page.get_by_role("log")).to_contain_text(by_bot)
    await game.ask("Resign", 1)
    await player.press("Review", "Next move", "Next move")
    await expect(player.page.locator(".story")).to_have_text(by_bot)


@pytest.mark.slow
async def test_the_front_page_lists_five_tables_at_a_time(visit, web, api):
    player = await visit("about:blank")
    for _ in range(6):
        await player.page.goto(link(web, await api.create(), None))
        await player.page.get_by_text("You are watching").wait_for()
        await player.page.goto(home(web) + "#")
        await player.page.locator(".saved").wait_for()
    await expect(player.page.locator(".saved li")).to_have_count(5)
    await player.press("Show older tables")
    await expect(player.page.locator(".saved li")).to_have_count(6)
    await expect(player.button("Show older tables")).to_be_hidden()
