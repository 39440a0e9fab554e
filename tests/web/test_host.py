"""No table hangs on one person, its creator included."""

import re

import pytest
from playwright.async_api import expect

from kosyak_service.testing import running_server
from tests.web.pages import (
    ANYA,
    BORIS,
    PHONE,
    QUICK,
    SIDEWAYS,
    STILL,
    VERA,
    home,
    hosts_link,
    link,
    saying,
)


async def invite_two_friends(host):
    page = host.page
    await page.get_by_label("Your name").fill("Anya")
    await page.get_by_role("radio", name="3").check()
    for number in (1, 2):
        await page.get_by_label(f"Opponent {number}").select_option("friend")
    await expect(host.main).to_contain_text("Each move gets 60 sec")
    await page.get_by_text("Clock and house rules").click()
    await page.get_by_label("Time for a move").select_option("15s")
    await host.press("Deal")
    return await page.get_by_label(saying("Invitation for Player 2")).input_value()


@pytest.mark.slow
async def test_a_game_ends_without_a_friend_and_without_the_creator(stopped, visit):
    anya = await visit(home(stopped), **PHONE, **STILL)
    boris = await visit(await invite_two_friends(anya), **SIDEWAYS, **STILL)
    await boris.press("Take the seat")
    await expect(boris.page.locator(".countdown")).to_contain_text("The clock starts in")
    await anya.page.close()
    await stopped.clock.advance(120)
    await expect(boris.note).to_contain_text(saying("The clock starts without Player 3."))

    board = boris.page.locator(".board")
    while not await boris.result.count():
        turn = await board.get_attribute("data-turn")
        if "Your turn" in await boris.status.text_content():
            await boris.move()
        else:
            await stopped.clock.advance(15)
        await expect(boris.page.locator(f".board:not([data-turn='{turn}']), .over")).to_be_visible()
        if await boris.page.locator(".status:empty").count():
            await expect(boris.result).to_be_visible()
    await expect(boris.result).to_contain_text("You win!")

    await stopped.clock.advance(10)
    await boris.press("Play again")
    await expect(boris.result).to_contain_text(saying("Waiting for Anya (away)."))
    await boris.press("Deal now")
    await expect(boris.page.locator(".countdown")).to_contain_text("The clock starts in")


async def test_an_absent_friend_gets_a_new_link_and_then_a_bot_gets_the_seat(stopped, visit):
    game = await stopped.api.create(players=[ANYA, BORIS, VERA], dealer=0, **QUICK)
    anya = await visit(hosts_link(stopped, game), **PHONE, **STILL)
    vera = await visit(link(stopped, game, 2), **SIDEWAYS, **STILL)
    await vera.press("What now?")
    await expect(vera.dialog).to_contain_text("Only the host")
    await expect(vera.dialog.get_by_role("button")).to_have_text(["Close"])

    await anya.press("What now?", "Send a new link")
    boris = await visit(await anya.link_shown(), **STILL)
    await expect(boris.status).to_contain_text("Your turn")
    await expect(vera.note).to_contain_text(saying("The host made a new link for Boris."))

    boris.excuse("401")
    await anya.press("Close", "Menu", "Players and links", saying("Change: Boris"), "Seat a bot")
    await expect(vera.note).to_contain_text(saying("replaces Boris with Greedy bot from the next"))
    await expect(boris.main).to_contain_text("The host has given your seat to someone else")
    await game.ask("Resign", 2)
    await anya.press("Play again")
    await expect(anya.page.locator(".name")).to_have_text(["Anya", "Greedy bot", "Vera"])


@pytest.mark.slow
async def test_the_host_starts_the_clock_and_fills_an_open_seat(stopped, visit):
    anya = await visit(home(stopped), **PHONE, **STILL)
    boris = await visit(await invite_two_friends(anya), **STILL)
    await boris.press("Take the seat")
    await expect(anya.dialog.get_by_role("textbox")).to_have_count(2)
    await anya.press(saying("Change: Player 3"), "Make a new invitation")
    vera = await visit(await anya.link_shown())
    await expect(vera.button("Take the seat")).to_be_visible()
    await expect(boris.note).to_contain_text("The host made a new invitation for seat 3.")
    await anya.press("Close", "Start now")
    await expect(boris.note).to_contain_text(saying("The clock starts without Player 3."))
    await anya.press("Menu", "Players and links", saying("Change: Player 3"), "Seat a bot")
    await expect(boris.note).to_contain_text(saying("The host gave seat 3 to Greedy bot."))
    await expect(boris.page.locator(".name")).to_have_text(["You", "Greedy bot", "Anya"])


@pytest.mark.slow
async def test_a_pause_keeps_the_wait_for_a_friend_and_start_now_ends_it(stopped, visit):
    clock = {"turn_timeout": {"seconds": 15}, "show_up_timeout": {"seconds": 900}}
    clock |= {"time_bank": {"seconds": 3600}, "resign_after_timeouts": 1}
    game = await stopped.api.create(players=[ANYA, BORIS], dealer=1, **clock)
    anya = await visit(hosts_link(stopped, game), **STILL)
    await anya.press("Menu", "Pause the clock", "Resume")
    await expect(anya.note).to_contain_text("The wait for latecomers goes on.")
    await expect(anya.main).to_contain_text("The clock starts in")
    await anya.press("Start now")
    await expect(anya.note).to_contain_text(saying("The clock starts without Boris."))
    await expect(anya.page.get_by_role("timer")).to_have_accessible_name(
        re.compile(r"3\d{3} seconds left")
    )
    await anya.press("Rules")
    await expect(anya.dialog).to_contain_text("Whoever runs out of time is out of the game.")


@pytest.mark.slow
async def test_a_friend_with_the_hosts_controls_replaces_the_creator(visit, web, api):
    game = await api.create(players=[ANYA, BORIS], **QUICK)
    anya = await visit(hosts_link(web, game), **STILL)
    boris = await visit(link(web, game, 1), **PHONE, **STILL)
    await expect(boris.cards).to_have_count(27)
    await anya.press("Menu", "Players and links", "Share the host's controls")
    controls = await anya.link_shown()
    assert game.token(0) not in controls
    await boris.page.goto(controls)
    await boris.page.wait_for_url(re.compile("#table/"))
    await expect(boris.cards).to_have_count(27)

    anya.excuse("401")
    await boris.press("Menu", "Players and links", saying("Change: Anya"), "Invite someone else")
    await expect(boris.result).to_contain_text(saying("The host took Anya out of this game."))
    vera = await visit(await boris.link_shown(), **STILL)
    await vera.page.get_by_label("Your name").fill("Vera")
    await vera.press("Take the seat")
    await vera.press("Play again")
    await expect(vera.cards).to_have_count(27)
    await expect(vera.page.locator(".name")).to_have_text(["Vera", "Boris"])
    await expect(anya.status).to_contain_text("You are watching")


@pytest.mark.slow
async def test_a_newcomer_watches_until_the_next_game(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, VERA], dealer=2)
    anya = await visit(hosts_link(web, game), **STILL)
    await anya.press("Menu", "Players and links", saying("Change: Boris"), "Invite someone else")
    newcomer = await visit(await anya.link_shown(), **STILL)
    await expect(anya.note).to_contain_text(saying("invites someone new in place of Boris."))
    await newcomer.press("Take the seat")
    await expect(newcomer.status).to_contain_text("You play from the next game")
    await expect(newcomer.cards).to_have_count(0)
    await expect(newcomer.page.get_by_role("log")).to_contain_text("You join the table.")
    await game.ask("Resign", 2)
    await newcomer.press("Play again")
    await expect(newcomer.cards).to_have_count(36)


@pytest.mark.slow
async def test_the_operators_bots_are_offered_for_as_long_as_the_server_has_them(visit):
    bots = ("--bot", "friend=greedy", "--bot", "Аня=greedy")
    with running_server("--http", "127.0.0.1:0", *bots) as server:
        host = await visit(f"http://{server.http_address}/", **STILL)
        opponent = host.page.get_by_label("Opponent 1")
        await opponent.select_option(label="friend")
        await host.press("Deal")
        await expect(host.page.locator(".name")).to_have_text(["You", "friend"])
        await host.press("Menu", "Players and links", saying("Change: You"))
        await host.page.get_by_label("Which bot").select_option(label="Аня")
        host.excuse("401")
        await host.press("Seat a bot")
        await expect(host.result).to_contain_text(saying("with Аня from the next game"))

        await host.page.get_by_role("link", name="Kosyak").click()
        await expect(opponent.locator(":checked")).to_have_text("friend")
        fewer = {"bots": [{"name": "greedy", "builtIn": True}]}
        await host.page.route("**/ListBots", lambda route: route.fulfill(json=fewer))
        await host.page.reload()
        await expect(opponent.locator(":checked")).to_have_text("Greedy bot")
        await host.page.close()


@pytest.mark.slow
async def test_a_seat_waits_where_only_the_host_deals(visit, web, api):
    game = await api.create(next_game_policy="NEXT_GAME_POLICY_HOST_ONLY")
    await game.ask("Resign", 1)
    player = await visit(link(web, game, 0), **STILL)
    await expect(player.result.get_by_role("button")).to_have_text(["Review"])
    await game.next(game.host)
    await expect(player.status).to_contain_text(re.compile("Your turn|to play"))
