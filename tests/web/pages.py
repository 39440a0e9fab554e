"""The browser table, as a person uses it."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection

from playwright.async_api import expect

LAN_NAME = "table.test"
"""Not localhost, so that the page lacks what browsers keep for secure addresses."""
PATIENCE_MS = 60_000
REACTION_SECONDS = 0.55
"""After it has changed by itself, the page takes no press for this long."""
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SIDEWAYS = PHONE | {"viewport": {"width": 640, "height": 360}}
STILL = {"reduced_motion": "reduce"}
QUICK = {"bot_pace": {"nanos": 1_000_000}}
"""The table moves its cards no slower than the bots play."""

MODULE = "((name) => import(new URL(name, document.querySelector('script').src)))"
"""Imports one of the page's modules, on any of its screens."""

SET_HIDDEN = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
HEAR_ALERTS = """() => {
  window.heard = [];
  const { start } = OscillatorNode.prototype;
  OscillatorNode.prototype.start = function (when) {
    if (heard.at(-1) !== "sound") heard.push("sound");
    start.call(this, when);
  };
  window.Notification = class extends Notification {
    constructor(title, options) {
      super(title, options);
      heard.push(options.body);
    }
  };
}"""
ANYA, BORIS, VERA = {"name": "Anya", "host": True}, {"name": "Boris"}, {"name": "Vera"}
OPEN = {"open": True}
BY_AGREEMENT = {"next_game_policy": "NEXT_GAME_POLICY_ALL_SEATS"}
AS_THE_PAGE = {"next_game_policy": "NEXT_GAME_POLICY_CONNECTED_SEATS"}


def home(server):
    return f"http://{server.http_address.replace('127.0.0.1', LAN_NAME)}/"


def folder_of_files(server):
    """Where the page says that its scripts and styles are."""
    with closing(HTTPConnection(server.http_address)) as connection:
        connection.request("GET", "/")
        return re.search(r'src="(.+/)main.js"', connection.getresponse().read().decode())[1]


def no_screen(server):
    """An address from which the page's modules can be imported, and which loads quickly."""
    return f"{home(server)}{folder_of_files(server)}icon.svg"


def link(server, game, seat):
    role = "spectator" if seat is None else "seat"
    if seat is not None and (invitation := game.created.invitations[seat]):
        return f"{home(server)}#invitation/{game.id}/{invitation}"
    return f"{home(server)}#{role}/{game.id}/{game.token(seat)}"


def hosts_link(server, game, seat=0):
    """What "Continue elsewhere" gives the table's creator."""
    return f"{link(server, game, seat)}/{game.host}/{game.spectator}"


def saying(sentence):
    """Names are set between invisible marks, which keep their direction to themselves."""
    return re.compile("\u2069?".join("\u2068?" + re.escape(letter) for letter in sentence))


class Visitor:
    def __init__(self, page):
        self.page, self.errors, self._excused = page, [], []
        self.playable = page.locator(".hand [aria-disabled=false]")
        self.cards = page.locator(".hand .card")
        self.status = page.locator(".status")
        self.dialog = page.get_by_role("dialog")
        self.result = page.locator(".result")
        self.main = page.locator("main")
        self.call = page.locator("#call")
        self.note = page.locator(".table-note")
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._hear)

    def excuse(self, *failures):
        """The browser itself reports each failed request, however well the page deals with it."""
        self._excused += failures

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def sees_turn(self, turn):
        await expect(self.page.locator(".board")).to_have_attribute("data-turn", str(turn))

    def seat(self, name):
        return self.page.locator(".seat", has_text=name)

    async def set_hidden(self, is_hidden):
        await self.page.evaluate(SET_HIDDEN, is_hidden)

    async def move(self):
        """Clicks the highest card that is raised, so a joker first, or takes the pile."""
        await self.hesitate()
        if not await self.playable.count():
            await self.page.locator(".take").click()
            return "kosyak"
        is_joker = await self.playable.last.get_attribute("data-rank") == "RANK_JOKER"
        await self.playable.last.click()
        if is_joker:
            await self.hesitate()
            await self.dialog.locator(".ranks button").first.click()
        return "joker" if is_joker else "card"

    async def hesitate(self):
        """Makes the next press a new gesture, and not the second half of a double tap."""
        await self.page.keyboard.press("Shift")

    async def press(self, *names):
        """Presses buttons one after another, each in the dialog if one is open."""
        for name in names:
            await self.hesitate()
            within = self.page.locator("body:not(:has(dialog[open])), dialog[open]").last
            await within.get_by_role("button", name=name, exact=isinstance(name, str)).click()

    async def link_shown(self):
        return await self.dialog.get_by_role("textbox", name="Link", exact=True).input_value()

    async def lose_reply(self, method):
        """The next such call reaches the server, but its reply does not come back."""

        async def drop(route):
            await route.fetch(url=route.request.url.replace(LAN_NAME, "127.0.0.1"))
            await route.abort()

        await self.page.route(f"**/{method}", drop, times=1)

    async def lead_the_next_deal(self):
        async def last_seat_deals(route):
            request = route.request.post_data_json
            dealer = len(request["players"]) - 1
            await route.continue_(post_data=json.dumps(request | {"dealer": dealer}))

        await self.page.route("**/CreateGame", last_seat_deals)

    async def resign(self):
        await self.press("Resign", "Resign")

    def _hear(self, message):
        text = message.text
        is_excused = text.startswith("Failed to load") and any(e in text for e in self._excused)
        # A browser looks for this by itself at an address that names no icon, as `no_screen` does.
        is_excused |= message.location["url"].endswith("/favicon.ico")
        # That is how the page learns that a token, which it was about to use or show, is dead.
        is_excused |= message.location["url"].endswith("/GetTable") and "401" in text
        if message.type == "error" and not is_excused:
            self.errors.append(text)
