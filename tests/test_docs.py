"""The docs are run, and checked against the code."""

import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from click.testing import CliRunner
from prometheus_client import REGISTRY

from kosyak_cli.main import main
from kosyak_service import _metrics
from kosyak_service._service import METHODS
from kosyak_service._settings import Settings
from tests.harness.api import CODE_OF_REASON

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_every_setting_is_on_the_operations_page():
    page = read("docs/operations.md")
    documented = dict(re.findall(r"^\| `--([\w-]+)` \| (?:`([^`]*)` )?\|", page, re.MULTILINE))
    assert documented == {
        setting.name.replace("_", "-"): str(setting.metadata["default"] or "")
        for setting in fields(Settings)
    }


def test_every_metric_and_alert_is_on_the_monitoring_page():
    page, alerts = read("docs/monitoring.md"), read("deploy/alerts.yaml")
    metrics = {m.name for m in REGISTRY.collect() if m.name.startswith("kosyak_")}
    assert _metrics.CALLS._name in metrics
    assert set(re.findall(r"^\| `(kosyak_\w+?)(?:_total)?` ", page, re.MULTILINE)) == metrics
    assert set(re.findall(r"(kosyak_\w+?)(?:_total|_bucket)?\b", alerts)) <= metrics
    assert re.findall(r"alert: (\w+)", alerts) == re.findall(r"^\| `(Kosyak\w+)`", page, re.M)


def test_every_call_and_reason_is_on_the_api_page():
    page = read("docs/api.md")
    assert not [name for name in METHODS if f"`{name}`" not in page]
    assert re.findall(r"^\| `([A-Z_]+)` \| `([A-Z_]+)`", page, re.M) == list(CODE_OF_REASON.items())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_help_lists_every_command():
    result = CliRunner().invoke(main, ["--help"])
    assert result.exit_code == 0
    assert re.findall(r"^  ([a-z]+)  ", result.output, re.MULTILINE) == main.list_commands(None)
