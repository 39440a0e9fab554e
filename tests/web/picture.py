"""Makes the README's picture: `python -m tests.web.picture`."""

import asyncio
import shutil

from playwright.async_api import async_playwright

from kosyak.internal import codec
from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi
from tests.harness.tools import require
from tests.web.pages import ANYA, BORIS, STILL, Visitor
from tests.web.programs import ROOT

PLAYERS = [ANYA, BORIS, {"name": "Катя"}, {"name": "Lena"}, {"name": "Misha"}]


async def play_until_anya_can_follow(game):
    view = await game.view(0)
    while view.discarded_count < 40 or len(view.pile) < 3 or not view.legal_plays:
        seat = view.seat_to_move
        await game.move(seat, view.turn, codec.legal_moves_from_wire(await game.view(seat))[0])
        view = await game.view(0)
    # A seat that has just looked counts as connected.
    for seat in range(len(PLAYERS)):
        await game.view(seat)
    return view.turn


async def main():
    with running_server("--http", "127.0.0.1:0") as server:
        async with GrpcApi(server.address) as api, async_playwright() as playwright:
            program = shutil.which("chromium-browser") or require("chromium")
            browser = await playwright.chromium.launch(executable_path=program)
            size = {"width": 1280, "height": 800}
            anya = Visitor(await browser.new_page(viewport=size, locale="en", **STILL))
            clock = {"seconds": 60}
            game = await api.create(players=PLAYERS, seed="picture", turn_timeout=clock, key="")
            turn = await play_until_anya_can_follow(game)
            await anya.page.goto(f"http://{server.http_address}/#seat/{game.id}/{game.token(0)}")
            await anya.sees_turn(turn)
            await anya.page.screenshot(path=ROOT / "docs/table.png")


if __name__ == "__main__":
    asyncio.run(main())
