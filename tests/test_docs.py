"""The docs are run, and checked against the code."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from click.testing import CliRunner
from google.protobuf import json_format

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_cli.main import main
from kosyak_service.testing import running_server
from scripts import write_settings_page
from tests.harness.api import CODE_OF_REASON
from tests.harness.tools import require

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/sdk.md"])
def test_the_python_on_a_page_runs(page, server):
    blocks = re.findall(r"```python\n(.*?)```", read(page), re.DOTALL)
    program = "\n".join(blocks).replace("localhost:50051", server.address)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "") and done.stdout
    for promised in re.findall(r"print\(.*\)  # (.*)", program):
        assert promised in done.stdout


def test_the_readmes_call_deals_a_game(server):
    require("grpcurl")
    [call] = re.findall(r"```sh\n(grpcurl .*?)```", read("README.md"), re.DOTALL)
    reply = subprocess.check_output(["bash", "-c", call.replace("localhost:50051", server.address)])
    assert json_format.Parse(reply, pb.CreateGameResponse()).seat_tokens[0]


def test_the_settings_page_is_what_make_settings_writes():
    page = read("docs/settings.md")
    assert page == write_settings_page.page()
    usage = CliRunner().invoke(main, ["serve", "--help"]).output
    flags = set(re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE)) - {"--help"}
    assert sorted(re.findall(r"^\| `(--[\w-]+)`", page, re.MULTILINE)) == sorted(flags)


@pytest.mark.slow
def test_the_alerts_and_the_manual_name_only_metrics_that_exist():
    with (
        running_server("--metrics", "127.0.0.1:0") as server,
        urlopen(f"http://{server.metrics_address}/metrics") as page,
    ):
        names = set(re.findall(r"# TYPE (\w+?)(?:_total)? ", page.read().decode()))
    for file in ("deploy/alerts.yaml", "docs/operations.md"):
        assert set() < set(re.findall(r"(kosyak_\w+?)(?:_total|_bucket)?\b", read(file))) <= names


def test_every_reason_is_on_the_api_page():
    page = read("docs/api.md")
    assert re.findall(r"^\| `([A-Z_]+)` \| `([A-Z_]+)`", page, re.M) == list(CODE_OF_REASON.items())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
