"""The page says "you" only of what this person did, and what it shows stays true."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.web.pages import (
    ANYA,
    BORIS,
    OPEN,
    PHONE,
    QUICK,
    STILL,
    VERA,
    home,
    hosts_link,
    link,
    saying,
)

pytestmark = pytest.mark.slow

CLOCK = {"turn_timeout": {"seconds": 15}, "show_up_timeout": {"seconds": 0}}


async def time_out(stopped, game):
    turn = (await game.view()).turn
    while (await game.view()).turn == turn:
        await stopped.clock.advance(15)


@pytest.mark.parametrize("is_over", [True, False], ids=["between-games", "mid-game"])
async def test_a_guest_is_not_told_of_doing_what_came_before_them(stopped, visit, is_over):
    rules = {"resign_after_timeouts": 1 if is_over else 3}
    game = await stopped.api.create("6C 6D", "9S 9H", players=[OPEN, ANYA], **CLOCK, **rules)
    await game.view(1)
    await time_out(stopped, game)
    guest = await visit(link(stopped, game, 0), **STILL)
    await guest.press("Take the seat")
    await guest.sees_turn(2)
    await expect(guest.note).to_be_hidden()
    if is_over:
        await expect(guest.result.get_by_role("row", name="You")).to_contain_text("absent")
    await guest.press("Menu", "Moves")
    await expect(guest.dialog).to_contain_text("The clock starts without")
    await expect(guest.dialog).to_contain_text(re.compile("the 6 of .* is played for you"))
    told = await guest.page.locator("body").text_content()
    assert not re.search("You play 6|resign|without .?You", told)


async def test_a_game_stopped_alone_names_no_host_and_a_review_tells_each_thing_once(
    stopped, visit
):
    bots = [{"bot": "greedy"}] * 2
    game = await stopped.api.create(players=[{}, *bots], dealer=0, bot_pace={"seconds": 5})
    player = await visit(hosts_link(stopped, game), **STILL)
    await player.resign()
    await expect(player.button("Stop the game")).to_be_visible()
    await time_out(stopped, game)
    await player.press("Stop the game")
    await expect(player.result).to_contain_text("You resigned. The game was stopped.")
    await player.press("Review", "To the end")
    story = player.page.locator(".story")
    await expect(story).to_contain_text("The game was stopped. No winner")
    await expect(story).not_to_contain_text("resign")


async def test_a_joker_that_need_not_be_played_is_offered_beside_the_pile(visit, web, api):
    game = await api.create("2C 2D", "9S JOKER", rules={"joker_optional": True})
    await game.play("2C")
    player = await visit(link(web, game, 1), **STILL)
    await expect(player.status).to_have_text("Your turn: play a joker or take the pile")


async def test_a_resignation_made_offline_says_that_it_is_waiting(visit, web, api):
    game = await api.create(players=[ANYA, BORIS, VERA])
    player = await visit(link(web, game, 0), **PHONE, **STILL)
    player.excuse("net::ERR_")
    await player.sees_turn(1)
    await player.page.context.set_offline(True)
    await player.resign()
    await expect(player.note).to_contain_text("Your resignation is waiting for the server.")
    await expect(player.button("Resign")).to_be_disabled()
    await player.page.context.set_offline(False)
    await expect(player.status).to_contain_text("You have resigned")
    await expect(player.note).to_be_hidden()


async def test_the_moves_and_the_rules_stay_open_and_keep_up(visit, web, api):
    game = await api.create("2C 7S", "8S 9S", players=[ANYA, BORIS], **QUICK)
    moves, rules = [await visit(link(web, game, 0), **STILL) for _ in range(2)]
    await moves.press("Menu", "Moves")
    await expect(moves.dialog.get_by_text("Nobody has moved yet.")).to_be_visible()
    await rules.sees_turn(1)
    await rules.press("Rules")
    await expect(rules.dialog).to_contain_text(saying("Boris is the dealer."))
    await game.play("7S")
    await expect(moves.dialog.get_by_role("listitem")).to_have_text(["You play 7 of spades."])
    await expect(moves.dialog.get_by_text("Nobody has moved yet.")).to_be_hidden()

    await game.ask("Resign", 1)
    await expect(moves.dialog.get_by_role("listitem")).to_have_text(
        [saying("Boris resigns."), "You play 7 of spades."]
    )
    for reader in (moves, rules):
        await expect(reader.result).to_be_visible()
        await expect(reader.dialog).to_be_visible()
    await game.next(1)
    await expect(rules.dialog).to_contain_text("You are the dealer.")
    await expect(moves.dialog.get_by_role("listitem")).to_have_count(0)


async def test_the_time_bank_is_offered_and_counts_down_after_the_moves_own_time(visit, keyless):
    player = await visit("about:blank", **STILL)
    await player.page.clock.install()
    await player.page.goto(home(keyless).replace("table.test", "127.0.0.1"))
    await player.page.get_by_text("Clock and house rules").click()
    await expect(player.page.get_by_label("Time bank")).to_be_hidden()
    await player.page.get_by_label("Time for a move").select_option("120s")
    await player.page.get_by_label("Time bank").select_option("300s")
    await player.lead_the_next_deal()
    await player.press("Deal")
    dial, bank = player.page.get_by_role("timer"), player.seat("You").locator(".tag")
    await expect(bank).to_have_text("+5m")
    await expect(dial).to_have_text(re.compile(r"^(2m|1?\d\d)$"))
    await player.page.clock.set_system_time(await player.page.evaluate("Date.now() / 1000 + 320"))
    await expect(bank).to_have_text("time bank")
    assert 40 < int(await dial.text_content()) <= 102
    await player.press("Rules")
    await expect(player.dialog).to_contain_text("time bank of 5 min")


async def test_a_device_that_is_a_little_behind_does_not_take_the_bank_for_the_move(
    visit, web, api
):
    clock = {"turn_timeout": {"seconds": 1}, "time_bank": {"seconds": 110}}
    game = await api.create(players=[ANYA, BORIS], dealer=1, **clock)
    await game.ask("StartClock", game.host)
    while (await game.view()).seats[0].time_bank_left.seconds == 110:
        await asyncio.sleep(0.1)
    player = await visit("about:blank", **STILL)
    await player.page.add_init_script("{ const { now } = Date; Date.now = () => now() - 1200; }")
    await player.page.goto(link(web, game, 0))
    assert int(await player.page.get_by_role("timer").text_content()) > 30
