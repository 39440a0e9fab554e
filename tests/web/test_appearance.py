"""Large hands on small screens, and both languages."""

import pytest
from playwright.async_api import expect

from kosyak.engine import pack
from tests.web.pages import MODULE, PHONE, home, link

IS_WITHIN_REACH = """(stack) => {
  const { x, y, width, height, right, bottom } = stack.getBoundingClientRect();
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  const onScreen = x >= 0 && right <= innerWidth && bottom <= innerHeight;
  return onScreen && Math.min(width, height) >= 24 && stack.contains(onTop);
}"""
SHAPES_OF_LANGUAGES = """async () => {
  const shape = (value) => typeof value !== "object" ? typeof value
    : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, shape(part)]));
  const load = async (code) => shape((await %s(`language/${code}.js`)).default);
  return [await load("en"), await load("ru")];
}"""


@pytest.mark.parametrize(
    ("width", "height"),
    [
        (360, 640),
        (740, 360),
        (1280, 720),
    ],
    ids=["phone", "phone-on-its-side", "laptop"],
)
async def test_every_rank_of_sixty_cards_is_within_reach(visit, web, api, width, height):
    game = await api.create(
        " ".join(pack(5)[:60]), "KD", "KH", "QD", "QH", players=[{"name": "Ш" * 64}] * 5
    )
    size = {"viewport": {"width": width, "height": height}}
    player = await visit(link(web, game, 0), locale="ru", reduced_motion="reduce", **PHONE | size)
    await expect(player.cards).to_have_count(60)
    reach = [await stack.evaluate(IS_WITHIN_REACH) for stack in await player.playable.all()]
    assert reach == [True] * 14
    assert await player.page.evaluate("document.documentElement.scrollWidth") == width
    await player.page.locator("[data-rank=RANK_FIVE]").tap()
    await player.sees_turn(2)
    assert (await game.view()).pile[0].card.rank == 5


async def test_the_languages_have_the_same_texts_and_the_choice_is_kept(visit, web):
    player = await visit(home(web), locale="ru-RU")
    english, russian = await player.page.evaluate(SHAPES_OF_LANGUAGES % MODULE)
    assert english == russian
    await expect(player.button("Раздать")).to_be_visible()
    await player.button("EN: English").click()
    await player.page.reload()
    await expect(player.button("Deal")).to_be_visible()
    await expect(player.page.locator("html")).to_have_attribute("lang", "en")
