"""A tab that stays open while its server is upgraded meets values that it has never heard of."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.web.pages import QUICK, link

READ_AS = """
const parse = JSON.parse;
const rename = (text, [known, novel]) => text.replace(RegExp(`"${known}"`, "g"), novel);
JSON.parse = (text) => parse(Object.entries(%s).reduce(rename, String(text)));
Response.prototype.json = async function () { return JSON.parse(await this.text()); };
"""
NO_WORDS = re.compile(r"undefined|null|NaN|NOVEL|\[object")


async def behind_a_newer_server(visit, url, renamed):
    player = await visit("about:blank")
    await player.page.add_init_script(READ_AS % json.dumps(renamed))
    await player.page.goto(url)
    return player


async def all_that_it_says(player):
    return await player.page.locator("body").aria_snapshot()


# A replica that does not know a value's name sends its number.
@pytest.mark.parametrize(
    "novel", ['"NOVEL"', pytest.param("99", marks=pytest.mark.slow)], ids=["by-name", "by-number"]
)
async def test_a_game_is_shown_whatever_its_enums_hold(visit, web, api, novel):
    game = await api.create("2C 3D 7S", "8S 9H", next_game_policy=1, **QUICK)
    known = (
        "RANK_TWO RANK_EIGHT SUIT_DIAMONDS (MOVER|END_REASON|ABORT_CAUSE|DEAL_KIND|NEXT_GAME)_\\w+"
    )
    renamed = dict.fromkeys(known.split(), novel) | {"pileDiscarded": '"novelEvent"'}
    player = await behind_a_newer_server(visit, link(web, game, 0), renamed)
    await expect(player.button("unknown card")).to_be_visible()
    await expect(player.button("3")).to_be_visible()
    await player.button("7 of spades").click()
    await player.sees_turn(2)
    await player.sees_turn((await game.play("8S")).turn)
    await expect(player.page.get_by_role("log")).to_contain_text("plays unknown card")
    await game.ask("AbortGame", game.host)
    await expect(player.result).to_contain_text("The game is over.")
    await expect(player.result).to_contain_text("cannot check this kind of deal")
    player.excuse("403")
    await player.press("Play again")
    await expect(player.result).to_contain_text("This link does not allow that.")
    assert not NO_WORDS.search(await all_that_it_says(player))


async def test_a_card_that_it_does_not_know_is_not_called_a_false_shuffle(visit, web, api):
    game = await api.create()
    await game.ask("Resign", 1)
    player = await behind_a_newer_server(visit, link(web, game, 0), {"SUIT_CLUBS": '"NOVEL"'})
    await expect(player.result).to_contain_text("cannot check this kind of deal")
