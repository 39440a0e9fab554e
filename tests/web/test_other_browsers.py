"""Games between Firefox and WebKit, which Playwright can drive only in its own builds."""

import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.harness.tools import require
from tests.web.pages import PATIENCE_MS, REACTION_SECONDS, SET_HIDDEN
from tests.web.programs import JS

LAYOUT_FAULTS = (JS / "layout-faults.js").read_text("utf-8")
NO_TRAFFIC_OF_ITS_OWN = {
    "app.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
PREPARE = """
window.errors = [];
addEventListener("error", ({ message }) => errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
console.error = (error) => errors.push(String(error));
"""
QUICK_KNOWN_DEAL = """
const { fetch } = window;
window.fetch = (url, options) => {
  if (!String(url).endsWith("CreateGame")) return fetch(url, options);
  const changes = { botPace: "0.001s", seed: "table 3" };
  const body = JSON.stringify({ ...JSON.parse(options.body), ...changes });
  return fetch(url, { ...options, body });
};
"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get(url)
        self.driver.execute_script(PREPARE)

    def shown(self, selector):
        found = self.driver.find_elements("css selector", selector)
        return [element for element in found if element.is_displayed()]

    def until(self, condition):
        waiting = WebDriverWait(
            self.driver, PATIENCE_MS / 1000, 0.05, [StaleElementReferenceException]
        )
        return waiting.until(lambda _: condition())

    def find(self, selector, text=""):
        return self.until(lambda: [e for e in self.shown(selector) if text in e.text])[-1]

    def press(self, selector, text=""):
        control = self.find(selector, text)
        # A key between two clicks keeps them from being one double click.
        ActionChains(self.driver).key_down(Keys.SHIFT).key_up(Keys.SHIFT).perform()
        control.click()

    def move(self):
        raised = self.shown(".stack[aria-disabled=false]")
        is_joker = raised and raised[-1].get_attribute("data-rank") == "RANK_JOKER"
        self.press(".stack[aria-disabled=false], .take")
        if is_joker:
            self.press(".ranks button:first-child")

    def check(self, screen):
        assert self.driver.execute_script(f"return (\n{LAYOUT_FAULTS})()") == []
        assert self.driver.execute_script("return errors") == []
        if folder := os.environ.get("KOSYAK_SCREENSHOTS"):
            # WebKit paints late, and would give an earlier frame.
            self.driver.execute_async_script("setTimeout(arguments[0], 1000)")
            name = self.driver.name.lower()
            self.driver.save_screenshot(f"{folder}/{name}-{screen}.png")


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(require("firefox-esr")).resolve())
    options.add_argument("--headless")
    for name, value in NO_TRAFFIC_OF_ITS_OWN.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(require("geckodriver"))) as driver:
        yield Browser(driver)


@pytest.fixture
def webkit():
    """Its test browser has no headless mode, so it gets a display of its own."""
    program, display_server = require("WebKitWebDriver"), require("Xvfb")
    with ExitStack() as stack:
        command = [
            display_server,
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1280x900x24",
            "-nolisten",
            "tcp",
        ]
        display = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(display.terminate)
        environment = os.environ | {"DISPLAY": f":{display.stdout.readline().strip()}"}
        service = webdriver.WebKitGTKService(program, env=environment)
        yield Browser(stack.enter_context(webdriver.WebKitGTK(service=service)))


@pytest.mark.slow
def test_firefox_and_webkit_play_a_whole_game_and_review_it(keyless, firefox, webkit):
    firefox.open(f"http://{keyless.http_address}/")
    firefox.driver.execute_script(QUICK_KNOWN_DEAL)
    Select(firefox.find("[name=opponent1]")).select_by_value("friend")
    firefox.press("summary")
    Select(firefox.find("[name=clock]")).select_by_value("")
    firefox.check("lobby")
    firefox.press("button", "Deal")
    invitation = firefox.find(".players input").get_attribute("value")
    firefox.check("invitations")

    webkit.open(invitation)
    webkit.find("input").send_keys("Boris")
    webkit.check("join")
    webkit.press("button", "Take the seat")
    firefox.until(lambda: not firefox.shown("dialog"))
    time.sleep(REACTION_SECONDS)
    players = [firefox, webkit]
    for player in players:
        player.press("button", "Menu")
        player.press("dialog button", "Continue elsewhere")
        player.find(".qr svg")
        player.check("elsewhere")
        player.press("dialog button", "Close")

    turn = 1
    while True:
        for player in players:
            player.find(f".board[data-turn='{turn}']")
            if turn == 10:
                player.check("table")
        movers = [player for player in players if player.shown(".status.yours")]
        if not movers:
            break
        movers[0].move()
        turn += 1
    assert turn > 50

    for player, headline in [(firefox, "You win!"), (webkit, "wins")]:
        player.find(".result h2", headline)
        player.check("result")
        player.press("button", "Review")
        player.press("[aria-label='To the end']")
        player.find(".story", headline)
        player.check("review")
        player.press("button", "Back")
        player.find(".result")
    for player in players:
        player.press("button", "Play again")
    for player in players:
        player.find(".wins", "★1")
        time.sleep(REACTION_SECONDS)
        player.press("button", "Resign")
        player.check("resign")
        player.press("dialog button", "Cancel")
    webkit.press("button", "Resign")
    webkit.press("dialog button", "Resign")
    for player in players:
        player.find(".shuffle.fair")


@pytest.mark.slow
def test_a_table_outlives_its_hosts_phone_and_its_host(keyless, firefox, webkit):
    anya, boris = webkit, firefox
    anya.open(f"http://{keyless.http_address}/")
    anya.find("[autocomplete=nickname]").send_keys("Anya")
    Select(anya.find("[name=opponent1]")).select_by_value("friend")
    anya.press("button", "Deal")
    first_invitation = anya.find(".players input").get_attribute("value")
    anya.press("dialog button", "Sign out my other devices")
    anya.press("dialog .primary", "Sign out")
    anya.find("dialog", "Your other devices are signed out")
    anya.check("signed-out")
    anya.press("dialog button", "Close")
    anya.press("button", "Menu")
    anya.press("dialog button", "Players and links")
    invitation = anya.find(".players input").get_attribute("value")
    anya.press("dialog button", "Close")

    boris.open(first_invitation)
    boris.find("main", "This invitation is used up")
    boris.open(invitation)
    boris.find("input").send_keys("anya")
    boris.press("button", "Take the seat")
    boris.press("button", "No, I am someone else")
    anya.find(".clock")
    anya.press("button", "Menu")
    anya.press("dialog button", "Pause the clock")
    anya.find(".countdown", "paused")
    anya.driver.execute_script(f"({SET_HIDDEN})(true)")
    for selector, label in [
        (".prompt button", "Resume"),
        ("button", "Resign"),
        ("dialog button", "Resign"),
        ("button", "Play again"),
    ]:
        boris.press(selector, label)
    anya.until(lambda: anya.driver.title == "Play again? · Kosyak")
    anya.check("asked")
    boris.press("button", "Deal now")
    boris.find(".countdown", "The clock starts in")
    anya.find(".board:not(.over)")
    assert boris.shown(".countdown") and not boris.shown(".clock")
    anya.driver.execute_script(f"({SET_HIDDEN})(false)")
    boris.find(".clock")
