"""What a visit to the browser's page costs on a slow phone link."""

import shutil
from typing import NamedTuple

from playwright.async_api import async_playwright

from kosyak_service.testing import running_server
from tests.harness.balancer import Balancer

# Lighthouse's "slow 4G": 150 ms, 1.6 Mbit/s down and 750 kbit/s up.
_SLOW_LINK = {"latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 93_750}
_NOTE_WHEN_SHOWN = """
window.shown = new Promise((resolve) => new MutationObserver(() => {
  if (document.querySelector("#screen form")) resolve(performance.now() / 1000);
}).observe(document, { childList: true, subtree: true }));
"""


class Visit(NamedTuple):
    kilobytes: float
    """From the server, with headers."""
    requests: float
    """Those that reach the server."""
    seconds: float
    """Until the front page has its form."""


async def visits() -> tuple[Visit, Visit]:
    """The first visit of a new browser profile, and a later one."""
    if not (program := shutil.which("chromium-browser") or shutil.which("chromium")):
        raise SystemExit("the page's benchmark needs Chromium")
    with running_server("--http", "127.0.0.1:0") as server:
        async with Balancer(server) as balancer, async_playwright() as playwright:
            flags = ["--disable-gpu", "--no-proxy-server", "--disable-background-networking"]
            browser = await playwright.chromium.launch(executable_path=program, args=flags)
            profile = await browser.new_context()
            await profile.add_init_script(_NOTE_WHEN_SHOWN)

            async def visit() -> Visit:
                await balancer.start_over()
                async with await profile.new_page() as page:
                    tools = await profile.new_cdp_session(page)
                    await tools.send("Network.enable")
                    await tools.send(
                        "Network.emulateNetworkConditions", {"offline": False, **_SLOW_LINK}
                    )
                    await page.goto(balancer.url, wait_until="networkidle")
                    seconds = await page.evaluate("shown")
                return Visit(balancer.bytes_sent / 1000, len(balancer.paths), seconds)

            return await visit(), await visit()
