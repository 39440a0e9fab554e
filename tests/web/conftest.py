import shutil
import time
from types import SimpleNamespace

import pytest
from playwright.async_api import async_playwright, expect

from kosyak_service.testing import running_server
from tests.harness.api import API_KEY, GrpcApi
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process
from tests.harness.tools import require
from tests.web.pages import LAN_NAME, PATIENCE_MS, Visitor

WEB = ("--http", "127.0.0.1:0")


@pytest.fixture(scope="session")
def web():
    with running_server(*WEB, "--api-key", API_KEY) as server:
        yield server
    assert '"level": "error"' not in server.log


@pytest.fixture(scope="session")
def keyless():
    """As `make play` starts it."""
    with running_server(*WEB) as server:
        yield server


@pytest.fixture(scope="session")
async def api(web):
    async with GrpcApi(web.address) as api:
        yield api


@pytest.fixture
async def stopped():
    """A server that needs no key, and whose clock stands still, five minutes behind ours."""
    clock = ManualClock(time.time() - 300)
    flags = "--allow-anonymous", *WEB
    async with server_in_this_process("memory", "grpc", clock, *flags, key=None) as api:
        yield SimpleNamespace(http_address=api.http_address, api=api, clock=clock)


@pytest.fixture(scope="session")
async def browser():
    program = shutil.which("chromium-browser") or require("chromium")
    # No name but ours resolves, so a page that needed a CDN would fail.
    names = f"MAP {LAN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        flags = ["--disable-gpu", "--no-proxy-server", f"--host-resolver-rules={names}"]
        flags += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield await playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
async def visit(browser):
    """Opens an address in a new browser profile. Any error on its console fails the test."""
    visitors = []

    async def open_page(url, **options):
        context = await browser.new_context(**{"locale": "en", **options})
        context.set_default_timeout(PATIENCE_MS)
        visitors.append(visitor := Visitor(await context.new_page()))
        await visitor.page.goto(url)
        return visitor

    yield open_page
    errors = [error for visitor in visitors for error in visitor.errors]
    for visitor in visitors:
        await visitor.page.context.close()
    assert not errors
