"""What the page costs to load, and that an upgrade never leaves a browser with old files."""

import shutil
from pathlib import Path

import pytest
from playwright.async_api import expect

import kosyak_web
from kosyak_service.testing import running_server
from tests.harness.balancer import Balancer
from tests.harness.haproxy import haproxy
from tests.web.conftest import WEB
from tests.web.pages import folder_of_files
from tests.web.test_routes import ask

MARKS = "() => (window.marks ?? []).length"
MODULES = len(list(Path(kosyak_web.__file__).parent.rglob("*.js")))


def serving_a_copy(folder, edit):
    shutil.copytree(Path(kosyak_web.__file__).parent, folder / "kosyak_web")
    edit(folder / "kosyak_web/static")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=":")
        with running_server(*WEB) as server:
            patch.undo()
            yield server


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """Each of its modules leaves a mark."""

    def mark(files):
        for module in files.rglob("*.js"):
            module.write_bytes(module.read_bytes() + b"(window.marks ??= []).push(1);")

    yield from serving_a_copy(tmp_path_factory.mktemp("newer"), mark)


@pytest.fixture
def twin(tmp_path):
    """The same files, installed elsewhere and at another time."""
    yield from serving_a_copy(tmp_path, lambda files: (files / "main.js").touch())


async def load(page, url):
    await page.goto("about:blank")
    await page.goto(url, wait_until="networkidle")
    await expect(page.locator("#screen form")).to_be_visible()


async def test_a_first_visit_is_under_105_kb_and_a_later_one_asks_only_for_news(visit, keyless):
    page = (await visit("about:blank")).page
    async with Balancer(keyless) as proxy:
        await load(page, proxy.url)
        assert proxy.bytes_sent < 105_000
        await proxy.start_over()
        await load(page, proxy.url)
        assert proxy.paths == ["/cards/", "/cards/kosyak.v1.KosyakService/ListBots"]
        assert proxy.bytes_sent < 1500


async def test_an_upgrade_and_its_undoing_each_show_at_the_next_visit(visit, keyless, newer):
    page = (await visit("about:blank")).page
    async with Balancer() as proxy:
        for server, marks in ((keyless, 0), (newer, MODULES), (keyless, 0)):
            proxy.servers = [server]
            await proxy.start_over()
            await load(page, proxy.url)
            assert await page.evaluate(MARKS) == marks


async def test_two_versions_behind_a_balancer_of_connections_do_not_mix(visit, keyless, newer):
    page = (await visit("about:blank")).page
    async with Balancer(newer, keyless) as proxy:
        await load(page, proxy.url)
        assert await page.evaluate(MARKS) in (0, MODULES)


async def test_two_versions_behind_our_proxy_do_not_mix(visit, keyless, newer, tmp_path):
    page = (await visit("about:blank", ignore_https_errors=True)).page
    with haproxy(tmp_path, newer, keyless) as front:
        await load(page, f"https://{front.address}/")
        assert await page.evaluate(MARKS) in (0, MODULES)


def test_replicas_with_the_same_files_agree_on_their_address(keyless, twin):
    assert folder_of_files(twin) == folder_of_files(keyless)
    assert ask(twin, "GET", "/")[1]["etag"] == ask(keyless, "GET", "/")[1]["etag"]


def test_only_a_file_of_the_version_that_was_asked_for_may_be_kept(keyless, newer):
    for version, name, expected in (
        (keyless, "main.js", (200, "max-age=31536000, immutable")),
        (keyless, "absent.js", (404, "no-cache")),
        (keyless, "../__init__.py", (404, "no-cache")),
        (newer, "main.js", (307, "no-store")),
    ):
        status, headers, _ = ask(keyless, "GET", f"/{folder_of_files(version)}{name}")
        assert (status, headers["cache-control"]) == expected


def test_a_caller_that_does_not_ask_for_gzip_gets_the_plain_file(keyless):
    _, headers, body = ask(keyless, "GET", f"/{folder_of_files(keyless)}main.js")
    assert body == (Path(kosyak_web.__file__).with_name("static") / "main.js").read_bytes()
    assert headers["vary"] == "accept-encoding"
