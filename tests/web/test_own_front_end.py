"""examples/own_front_end: two players in browsers, on two replicas."""

import asyncio
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest
from playwright.async_api import expect

from kosyak.records import Record
from kosyak_client import AsyncClient, Rules
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, eventually
from tests.harness.postgres import free_port
from tests.web.programs import ROOT, npm_install, run

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/own_front_end"
NAMES = ["Аня", "<b>Борис</b>"]


@contextmanager
def replica_with_a_backend(store):
    site = f"http://127.0.0.1:{(port := free_port())}"
    flags = "--store", store, "--api-key", API_KEY, "--http", "127.0.0.1:0", "--allow-origin", site
    with running_server(*flags) as server:
        environment = os.environ | {
            "PORT": str(port),
            "KOSYAK_API_KEY": API_KEY,
            "KOSYAK_SERVER": server.address,
            "KOSYAK_WEB_FRONT": f"http://{server.http_address}",
        }
        with subprocess.Popen([sys.executable, EXAMPLE / "backend.py"], env=environment) as backend:
            try:
                yield server, site
            finally:
                backend.kill()


async def open_site(visit, site, user, calls):
    async def is_up():
        with suppress(httpx.ConnectError):
            return await asyncio.to_thread(httpx.get, site, trust_env=False)

    await eventually(is_up)
    visitor = await visit("about:blank")
    visitor.page.on("request", lambda request: calls.append(request.url.rpartition("/")[2]))
    await visitor.page.goto(f"{site}/?user={user}")
    return visitor


async def play_out(host, pages):
    while (view := await host.view()).result is None:
        page = pages[view.seat_to_move]
        await expect(page.locator("#status")).to_contain_text(f"Turn {view.turn}:")
        await page.locator("#actions button").first.click()
        await expect(page.locator("#status")).not_to_contain_text(f"Turn {view.turn}:")
    for page in pages:
        await expect(page.locator("#status")).to_contain_text(NAMES[view.result.winners[0]])
    assert {made.by for made in Record.from_json(await host.export()).moves} == {"client"}


async def test_two_games_with_presence_the_clock_and_a_rematch_from_one_stream(visit, new_store):
    built = await run("npm", "run", "build", cwd=npm_install(EXAMPLE))
    assert built.returncode == 0, built.stdout + built.stderr
    store, calls = new_store("postgres"), []
    with ExitStack() as stack:
        (server, one), (_, other) = (
            stack.enter_context(replica_with_a_backend(store)) for _ in range(2)
        )
        async with AsyncClient(server.address, api_key=API_KEY) as client:
            table = await client.create_game(
                NAMES,
                player_ids=["anya", "boris"],
                rules=Rules(turn_limit=6),
                turn_timeout=600,
                next_game_policy="all_seats",
            )
            anya = (await open_site(visit, one, "anya", calls)).page
            seats, clock = anya.locator("#seats li"), anya.locator("#clock")
            await expect(seats).to_contain_text(["Аня: online", f"{NAMES[1]}: offline"])
            boris = (await open_site(visit, other, "boris", calls)).page
            await expect(seats.last).to_contain_text("online")
            await expect(clock).to_have_text(re.compile(r"[56]\d\d s left"))
            await table.stop_clock()
            await expect(clock).to_have_text("The clock is stopped.")
            await table.start_clock()
            await play_out(table, [anya, boris])

            await boris.get_by_role("button", name="Rematch").click()
            await expect(seats.last).to_contain_text("wants a rematch")
            assert (await table.view()).next_game_id is None
            await anya.get_by_role("button", name="Rematch").click()
            for page in (anya, boris):
                await expect(page.locator("#title")).to_have_text("Game 2")
            await play_out(await table.latest_game(), [anya, boris])

            await boris.close()
            await expect(seats.last).to_contain_text("offline")
    assert calls.count("StreamEvents") == 2 and not {"GetGame", "GetTable"} & set(calls)
