"""A contest's pages, as a student reads them."""

import json
from pathlib import Path
from urllib.parse import unquote, urlparse

from playwright.async_api import expect

from tests.bots.hand_ins import write
from tests.cli.running import kosyak

MARKUP = "<img src=x onerror=alert(1)>"


async def test_a_student_finds_why_her_bot_forfeits_and_its_log_and_games(
    visit, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    source = f"""\
        def play(view):
            if view.turn > 2:
                print("думаю {MARKUP}")
                raise ValueError("{MARKUP} %d" % len(view.hand))
            return "nonsense" if view.seat_to_move == view.dealer == 0 else view.legal_moves[0]
        """
    folder = "Anna <b>Ivanova#1_1234_assignsubmission_file"
    write(f"{folder}/bot.py", source)
    kosyak("tournament", folder, "greedy", "--games", 8, "--seed", 0, "--save", "out")
    reasons = [
        each["reason"] for each in json.loads(Path("out/results.json").read_text())["forfeits"]
    ]
    raised = sum(reason.startswith("raised") for reason in reasons)
    assert 4 < raised < 8

    page = (await visit(Path("out/index.html").absolute().as_uri())).page
    details = page.locator("tr:has-text('Anna <b>Ivanova#1') + .details")
    await expect(details).to_contain_text(f"{raised} like this: raised ValueError: {MARKUP}")
    await expect(page.locator("tr:has-text('greedy') + .details a")).to_have_text(["games"])
    await expect(page.locator("img, b")).to_have_count(0)

    await details.get_by_role("link", name="log").click()
    await expect(page.locator("h1")).to_have_text(folder)
    await expect(page.locator("pre")).to_contain_text(f"думаю {MARKUP}")
    await expect(page.locator("li")).to_contain_text(["raised ValueError", "answered 'nonsense'"])
    await expect(page.locator("img, b")).to_have_count(0)
    links = await page.locator("a").evaluate_all("links => links.map(link => link.href)")
    files = {Path(unquote(urlparse(link).path)) for link in links}
    assert files == {tmp_path / "out/index.html", *tmp_path.glob("out/[gl]*/*")}
