"""Every screen, in both languages: nothing is cut off, and axe-core finds no fault.

To look at them, name a folder in KOSYAK_SCREENSHOTS.
"""

import os
import re
from itertools import product
from pathlib import Path

import pytest
from playwright.async_api import expect

from kosyak.engine import pack
from tests.web.pages import BY_AGREEMENT, MODULE, PHONE, SIDEWAYS, home, hosts_link, link
from tests.web.programs import JS, npm_install

# That rule takes a card's corners for a button's visible label.
AXE = {"preload": False, "rules": {"label-content-name-mismatch": {"enabled": False}}}
LAYOUT_FAULTS = (JS / "layout-faults.js").read_text("utf-8")
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
SHORT = PHONE | {"viewport": {"width": 640, "height": 300}}
CRAMPED = ("large-text", "short")
"""Only their layout is checked, since axe-core takes most of the time."""
LARGER_TEXT = "document.documentElement.style.fontSize = '130%'"
LONG_NAME = {"name": "Ш" * 64}
BOT = {"bot": "random"}
SLOW_BOTS = {"bot_pace": {"seconds": 60}}
HOUSE_RULES = {"joker_optional": True, "joker_any_rank": True}
FIVE_HANDS = [" ".join(pack(5)[::-1][seat:160:5]) for seat in range(5)]
SAFARI = "Object.defineProperty(navigator, 'vendor', { value: 'Apple Computer, Inc.' })"


class Tour:
    def __init__(self, visitor, words, name):
        self.visitor, self.page, self.words, self.name = visitor, visitor.page, words, name
        self.faults = []

    def say(self, path):
        text = self.words
        for key in path.split("."):
            text = text[key]
        return text

    async def press(self, *paths):
        await self.visitor.press(*map(self.say, paths))

    async def go(self, url):
        await self.page.goto(url)
        await self.visitor.hesitate()

    async def check(self, screen, once_shown):
        await expect(self.page.locator(once_shown).first).to_be_visible()
        faults = await self.page.evaluate(LAYOUT_FAULTS)
        if folder := os.environ.get("KOSYAK_SCREENSHOTS"):
            await self.page.screenshot(path=Path(folder) / f"{self.name}-{screen}.png")
        if not self.name.startswith(CRAMPED):
            found = await self.page.evaluate("(options) => axe.run(options)", AXE)
            faults += [f"{each['id']}: {each['nodes'][0]['html']}" for each in found["violations"]]
        if self.words["code"] == "ru":
            text = await self.page.locator("body").inner_text()
            faults += re.findall(r"\b[A-Za-z][a-z]{2,}\b", re.sub(r"--[\w-]+|Enter", "", text))
        self.faults += [f"{screen}: {fault}" for fault in faults]


async def offer_from_elsewhere(tour, server):
    """It comes first, since only one table at a time can call the player."""
    game = await server.api.create(players=[{}, LONG_NAME], **BY_AGREEMENT)
    await game.ask("AbortGame", game.host)
    await game.ask("NextGame", 1)
    await tour.go(link(server, game, 0))
    await tour.press("result.review")
    await tour.check("offer-in-review", "#call a")
    await tour.press("result.decline")
    await tour.go(home(server) + "#")


async def front_page(tour, server):
    await tour.check("lobby", "form")
    await tour.page.locator("[name=players][value='5']").check()
    for number in (1, 2, 3, 4):
        await tour.page.locator(f"[name=opponent{number}]").select_option("friend")
    await tour.page.locator("summary").click()
    await tour.page.locator("[name=showUp]").select_option("900s")
    await tour.check("lobby-options", "[name=showUp]")
    # That table then calls the player from every other screen, which leaves those the least room.
    await tour.visitor.lead_the_next_deal()
    await tour.press("lobby.deal")
    await tour.check("invitations", "dialog")
    await tour.visitor.hesitate()
    await tour.visitor.button(tour.say("share.qr")).first.click()
    await tour.check("invitation-qr", ".qr svg")
    await tour.press("close", "close")
    await tour.check("clock-waits", ".countdown")


async def hosting(tour, server):
    players = [{"name": "Аня", "host": True}, LONG_NAME, BOT, BOT, {"open": True}]
    game = await server.api.create(*FIVE_HANDS, players=players, rules=HOUSE_RULES, **SLOW_BOTS)
    await tour.go(link(server, game, 4))
    await tour.check("join", "form")
    await tour.page.locator("form input").fill("Аня")
    await tour.press("join.accept")
    await tour.check("namesake", "[data-focus]")
    await tour.go(hosts_link(server, game))
    await tour.check("lead", ".table-note")
    await tour.visitor.page.locator("[data-rank=RANK_JOKER]").click()
    await tour.check("joker", ".ranks")
    await tour.press("cancel")
    await game.play("JOKER=2")
    await tour.check("offline-friend", ".prompt button:visible")
    await tour.press("table.whatNow")
    await tour.check("seat", ".choice")
    await tour.press("players.newLink")
    await tour.check("new-link", ".qr svg")
    await tour.press("close")
    await tour.check("news", ".table-note")
    for screen, buttons in [
        ("menu", ["menu"]),
        ("players", ["menu", "players.title"]),
        ("alerts", ["menu", "alerts.title"]),
        ("elsewhere", ["menu", "share.elsewhere"]),
        ("log", ["menu", "table.log"]),
        ("rules", ["rules.title"]),
        ("resign", ["table.resign"]),
    ]:
        await tour.press(*buttons)
        await tour.check(screen, ".qr svg" if screen == "elsewhere" else "dialog")
        await tour.page.keyboard.press("Escape")
    await tour.page.route("**/Resign", lambda route: route.abort())
    await tour.press("table.resign", "table.resign")
    await expect(tour.visitor.note).to_contain_text(tour.say("table.resignationWaits"))
    await tour.check("offline", "#notice:not(:empty)")
    await tour.page.unroute("**/Resign")
    await expect(tour.visitor.button(tour.say("table.resign"))).to_be_hidden()
    await game.ask("AbortGame", game.host)
    await tour.check("aborted", ".result")
    await tour.press("result.review")
    await tour.page.locator(".review [type=range]").fill("1")
    await tour.check("review", ".review")
    await game.next(game.host)
    await tour.check("called", "#call a")
    await tour.go(link(server, game, 4))
    await tour.check("seated", ".welcome a")


async def between_games(tour, server):
    players = [{"name": "Вера"}, {"name": "Аня", "host": True}, LONG_NAME, {"name": "Борис"}]
    clock = {"turn_timeout": {"seconds": 60}, "show_up_timeout": {"seconds": 0}}
    clock["time_bank"] = {"seconds": 300}
    game = await server.api.create(players=players, dealer=0, **clock, **BY_AGREEMENT)
    await game.view(1)
    await tour.go(hosts_link(server, game))
    await tour.press("menu", "table.pause")
    await tour.check("paused", ".countdown:not(:empty)")
    await game.ask("AbortGame", game.host)
    await game.ask("NextGame", 1)
    await game.ask("NextGame", 2, withdraw=True)
    await tour.check("asked", ".offer button:visible")
    await tour.press("result.again")
    await tour.check("offer", ".result button.primary:not([aria-disabled]):visible")


async def ending(tour, server):
    players = [{}, LONG_NAME, LONG_NAME, {"name": "Борис"}, LONG_NAME]
    hands = ["2C QS QH", "3C QD QC", "4C 9S", "5C 9H", "6C"]
    game = await server.api.create(*hands, players=players, rules={"deadlock_circles": 1})
    await tour.go(link(server, game, None))
    await game.play("QS pass")
    await tour.check("watching", ".warning:not(:empty)")

    game = await server.api.create(*hands, players=players)
    await tour.page.evaluate(SAFARI)
    await tour.go(link(server, game, 3))
    await game.play("QS pass 9S")
    await tour.check("must-take", ".take")
    game = await server.api.create(*hands, players=players)
    await tour.go(link(server, game, 0))
    await tour.visitor.sees_turn(1)
    await game.play("2C 3C 4C 5C 6C")
    await tour.check("result", ".result")
    await game.next(1)
    await tour.check("next-game", ".board:not(.over) .table-note")

    game = await server.api.create("QS QH", "3C JOKER", rules=HOUSE_RULES)
    await game.play("QS")
    await tour.go(link(server, game, 1))
    await tour.check("joker-or-take", ".take")

    for bots in (2, 4):
        game = await server.api.create(players=[{}, *[BOT] * bots], **SLOW_BOTS)
        await game.ask("Resign", 0)
        await tour.go(hosts_link(server, game))
        await tour.check(f"stop-{bots}", f"[data-count='{bots + 1}'] .seat")


async def coming_back(tour, server):
    await tour.go(home(server) + "#")
    await tour.check("tables", ".saved")
    await tour.page.locator("[type=file]").set_input_files(JS / "package.json")
    await tour.check("bad-file", "dialog")
    game = await server.api.create()
    await tour.go(f"{home(server)}#invitation/{game.id}/kt_{'x' * 32}")
    await tour.check("problem", ".alone")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "language"),
    [*product(["phone", "sideways", "laptop"], ["en", "ru"]), *product(CRAMPED, ["ru"])],
)
async def test_every_screen(stopped, visit, request, device, language):
    screen = {"sideways": SIDEWAYS, "laptop": LAPTOP, "short": SHORT}.get(device, PHONE)
    visitor = await visit(home(stopped), locale=language, reduced_motion="reduce", **screen)
    visitor.excuse("net::ERR_", "401")
    if device == "large-text":
        await visitor.page.evaluate(LARGER_TEXT)
    await visitor.page.evaluate((npm_install(JS) / "node_modules/axe-core/axe.min.js").read_text())
    texts = f"JSON.stringify((await {MODULE}('language/{language}.js')).default)"
    words = await visitor.page.evaluate(f"async () => JSON.parse({texts})")
    tour = Tour(visitor, words, request.node.callspec.id)
    for part in (offer_from_elsewhere, front_page, hosting, between_games, ending, coming_back):
        await part(tour, stopped)
    assert not tour.faults, "\n".join(tour.faults)
