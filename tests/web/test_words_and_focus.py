"""What the table says, and where the keyboard's focus is."""

import asyncio

import pytest
from playwright.async_api import expect

from kosyak.internal import codec
from tests.web.pages import PHONE, QUICK, SIDEWAYS, STILL, home, hosts_link, link, saying

NAMED = [{"name": name} for name in ("Anya", "Boris", "Vera")]
WATCH_FOCUS = """() => {
  window.lostFocus = 0;
  const look = () => (lostFocus += document.activeElement === document.body);
  // Observers are called in the order of their making, so this one comes after the page's own.
  const all = { subtree: true, childList: true, attributes: true };
  new MutationObserver(look).observe(document.body, all);
}"""


@pytest.mark.slow
async def test_the_focus_is_in_the_hand_after_every_move(visit, web, api):
    game = await api.create(seed="table 3", rules={"turn_limit": 40}, **QUICK)
    player = await visit(link(web, game, 0), **STILL)
    focused, keyboard = player.page.locator(":focus"), player.page.keyboard
    await player.sees_turn(1)
    await player.page.evaluate(WATCH_FOCUS)
    while not (now := await game.view(0)).HasField("result"):
        await player.sees_turn(now.turn)
        if now.seat_to_move == 1:
            await expect(player.page.locator(".stack:focus")).to_have_count(1)
            await game.move(1, now.turn, codec.legal_moves_from_wire(await game.view(1))[0])
            continue
        if now.legal_plays:
            await expect(player.page.locator(".stack:focus")).to_have_count(1)
            while await focused.get_attribute("aria-disabled") == "true":
                await keyboard.press("ArrowRight")
        else:
            await expect(player.button("Take the pile")).to_be_focused()
        is_joker = await focused.get_attribute("data-rank") == "RANK_JOKER"
        for key in ["Shift", "Enter", *(["ArrowRight", "Enter"] if is_joker else [])]:
            await keyboard.press(key)
        await player.sees_turn(now.turn + 1)
    await expect(player.result.get_by_role("heading")).to_be_focused()
    assert await player.page.evaluate("lostFocus") == 0


async def test_a_dialog_gives_the_focus_back_and_makes_way_for_the_result(visit, web, api):
    game = await api.create("2C 7S", "8S 9S", "KD", players=NAMED)
    player = await visit(link(web, game, 0), **STILL)
    for buttons in (["Rules"], ["Menu", "Moves"], ["Menu", "Continue elsewhere"], ["Resign"]):
        await player.press(*buttons)
        await player.page.keyboard.press("Escape")
        await expect(player.page.locator("header :focus")).to_have_text(buttons[0])
    await player.resign()
    await expect(player.page.locator(".stack:focus")).to_have_count(1)
    await expect(player.status).to_contain_text("You have resigned")

    await player.press("Menu")
    await game.ask("Resign", 2)
    heading = player.result.get_by_role("heading")
    await expect(heading).to_be_focused()
    await expect(heading).to_have_accessible_description("You resigned.")
    await expect(player.dialog).to_have_count(0)


@pytest.mark.slow
async def test_a_phone_says_that_time_ran_out(stopped, visit):
    clock = {"turn_timeout": {"seconds": 15}, "show_up_timeout": {"seconds": 0}}
    game = await stopped.api.create("2C 2D 2H 2S", "7S", "9S 9H", players=NAMED, **clock, **QUICK)
    player = await visit(link(stopped, game, 0), **PHONE, **STILL)
    for turn in (1, 4, 7):
        await player.sees_turn(turn)
        await game.wait_until(lambda view: view.HasField("turn_deadline"))
        await stopped.clock.advance(15)
        await player.sees_turn(turn + 1)
        await expect(player.note).to_contain_text("Time is up")
        await game.play({1: "pass 9S", 4: "7S pass"}.get(turn, ""))
    await expect(player.status).to_contain_text("Your time ran out: a bot")
    await player.press("Menu", "Moves")
    await expect(player.dialog.get_by_text("Time is up")).to_have_count(3)


@pytest.mark.slow
async def test_a_move_on_a_slow_line_shows_at_once_and_a_failed_one_can_be_made_again(
    visit, web, api
):
    game = await api.create("2C 7S", "8S 9S")
    player = await visit(link(web, game, 0), locale="ru", **SIDEWAYS, **STILL)
    player.excuse("500")
    held = asyncio.Queue()
    await player.page.route("**/Play", held.put_nowait, times=1)
    await player.press("7 пик")
    await expect(player.status).to_have_text("Отправляем ход: 7 пик…")
    refusal = {"headers": {"trailer-kosyak-reason": "INTERNAL"}, "json": {"message": "English"}}
    await (await held.get()).fulfill(status=500, **refusal)
    await expect(player.note).to_contain_text("На сервере сбой")
    await player.press("7 пик")
    await player.sees_turn(2)
    await expect(player.page.get_by_role("log").get_by_text("Вы: 7 пик.")).to_be_in_viewport()


@pytest.mark.slow
async def test_refusals_are_translated_by_their_reason(visit, web):
    player = await visit(home(web), locale="ru")
    player.excuse("Failed")
    for status, reason, sentence in [
        (429, "LIMIT_REACHED", "Сервер перегружен. Попробуйте позже."),
        (400, "NOVEL", "Сервер отказал (NOVEL)."),
    ]:
        headers = {"trailer-kosyak-reason": reason}
        refusal = {"status": status, "headers": headers, "json": {"message": "English"}}
        await player.page.route(
            "**/CreateGame", lambda route, _, r=refusal: route.fulfill(**r), times=1
        )
        await player.press("Раздать")
        await expect(player.page.locator(".problem")).to_have_text(sentence)
    # A proxy's refusal is final only while the server has never answered.
    await player.page.route("**/kosyak.v1.*/*", lambda route: route.fulfill(status=403))
    await player.page.reload()
    await player.press("Раздать")
    await expect(player.page.locator(".problem")).to_have_text("Сервер отказал (HTTP 403).")


@pytest.mark.slow
async def test_the_dealer_the_house_rules_and_the_result_are_explained(visit, web, api):
    rules = {"joker_optional": True, "deadlock_circles": 3}
    game = await api.create("2C 7S", "8S", "KD QD", players=NAMED, rules=rules, **QUICK)
    player = await visit(link(web, game, 0), **PHONE, **STILL)
    house = "A joker need not be played. A deadlock takes 3 circles."
    await expect(player.note).to_contain_text(house)
    dealer = player.page.locator(".seat", has=player.page.get_by_role("img", name="Dealer"))
    await expect(dealer).to_contain_text("Vera")
    await player.press("Rules")
    await expect(player.dialog).to_contain_text(saying(f"Vera is the dealer. {house}"))
    await game.ask("Resign", 1)
    await game.play("7S")
    await expect(player.result).to_contain_text(saying("played out the resigned hand of Boris."))

    game = await api.create("2C 7S", "8S", players=NAMED[:2], **QUICK)
    await game.play("7S 8S")
    await player.page.goto(link(web, game, 0))
    await expect(player.result).to_contain_text("The last card is played.")
    await expect(player.page.get_by_role("img", name="Pile: 7 of spades, 8 of")).to_be_in_viewport()

    game = await api.create(players=[{}, {"open": True}])
    await game.ask("Resign", 0)
    await player.page.goto(link(web, game, 0))
    await expect(player.result).to_contain_text("A player took no part")


@pytest.mark.slow
async def test_after_resigning_against_bots_the_player_stops_the_game(visit, web, api):
    bots = [{"bot": "greedy"}] * 2
    game = await api.create(players=[{}, *bots], bot_pace={"seconds": 60})
    player = await visit(hosts_link(web, game), **PHONE, **STILL)
    await player.resign()
    await player.press("Stop the game")
    await expect(player.result).to_contain_text("You resigned.")
    await player.press("Play again")
    await expect(player.button("Resign")).to_be_visible()
