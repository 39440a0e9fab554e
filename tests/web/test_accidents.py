"""Input that began before a control appeared does not press it."""

import time

import pytest
from playwright.async_api import expect

from tests.harness.api import moves_in
from tests.web.pages import PHONE, QUICK, SIDEWAYS, STILL, link

CONTROL_AT = "({ x, y }) => document.elementFromPoint(x, y).closest('button')?.ariaDisabled"
IS_PRESSABLE_AT = f"(spot) => [null, 'false'].includes(({CONTROL_AT})(spot))"


async def double_tap(player, control, once_shown):
    """The second tap is dated 500 ms after the first, however long the page takes to change."""
    await control.scroll_into_view_if_needed()
    box = await control.bounding_box()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    touchscreen = await player.page.context.new_cdp_session(player.page)

    async def tap(at):
        for kind, points, delay in [("touchStart", [spot], 0), ("touchEnd", [], 0.001)]:
            touch = {"type": kind, "touchPoints": points, "timestamp": at + delay}
            await touchscreen.send("Input.dispatchTouchEvent", touch)

    await player.hesitate()
    await tap(began := time.time())
    await expect(once_shown).to_be_visible()
    assert await player.page.evaluate(IS_PRESSABLE_AT, spot), "nothing to press by accident"
    await tap(began + 0.5)


async def made_no_move(player):
    """A move would have lowered the cards at once."""
    await player.hesitate()
    assert await player.playable.count() and not await player.page.locator(".sent").count()


async def test_a_double_tap_presses_only_what_the_first_tap_did(visit, keyless, web, api):
    player = await visit(f"http://{keyless.http_address}/", **STILL, **PHONE)
    await player.lead_the_next_deal()
    await double_tap(player, player.button("Deal"), player.playable.first)
    await made_no_move(player)

    await player.press("Rules")
    await double_tap(player, player.button("Close"), player.page.locator("body:not(:has(dialog))"))
    await made_no_move(player)

    game = await api.create(dealer=0)
    await game.ask("Resign", 1)
    await player.page.goto(link(web, game, 0))
    await double_tap(player, player.button("Play again"), player.playable.first)
    await made_no_move(player)


@pytest.mark.slow
async def test_a_double_tap_on_a_joker_leaves_the_choice_open(visit, web, api):
    game = await api.create("JOKER", "8S")
    player = await visit(link(web, game, 0), **STILL, **SIDEWAYS)
    await double_tap(player, player.button("joker"), player.dialog)
    await player.press("7")
    await game.wait_for_end()
    assert moves_in(await game.events()) == ["JOKER=7"]


@pytest.mark.slow
async def test_a_held_key_or_button_plays_nothing(visit, keyless, web, api):
    player = await visit(f"http://{keyless.http_address}/", **STILL)
    keyboard, mouse = player.page.keyboard, player.page.mouse
    await player.lead_the_next_deal()
    await player.page.get_by_label("Your name").focus()
    await keyboard.down("Enter")
    await expect(player.playable.first).to_be_focused()
    for _ in range(3):
        await keyboard.down("Enter")
    await made_no_move(player)
    await player.page.reload()
    await expect(player.playable.first).to_be_focused()
    await keyboard.down("Enter")
    await keyboard.up("Enter")
    await made_no_move(player)

    game = await api.create("2C 7S", "8S 9S", **QUICK)
    await player.page.goto(link(web, game, 1))
    await player.page.locator("[data-rank=RANK_EIGHT]").hover()
    await mouse.down()
    await game.play("7S")
    await expect(player.playable).to_have_count(1)
    await mouse.up()
    await made_no_move(player)
    await player.move()
    await player.sees_turn(3)


async def test_the_focus_stays_on_the_card_that_the_player_went_to(visit, web, api):
    game = await api.create("QD 9S", "2C JS KD KH", **QUICK)
    player = await visit(link(web, game, 1), **STILL)
    await player.button("2 of clubs").focus()
    await player.page.keyboard.press("End")
    await game.play("QD")
    await expect(player.playable).to_have_count(2)
    await player.page.keyboard.press("Enter")
    await player.sees_turn(3)
    assert moves_in(await game.events()) == ["QD", "KH"]
