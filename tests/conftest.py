import os
from pathlib import Path

import pytest

from kosyak_service.testing import running_server
from tests.harness.postgres import Postgres, search_path
from tests.harness.tools import require

# The tests' own raw clients would send loopback calls to an office's proxy.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"127.0.0.1,localhost,{os.getenv('no_proxy', '')}"
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "harness/strict")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A browser, a pair of replicas or an example's own processes take seconds to start."""
    for item in items:
        is_of_replicas = item.path.parent.name == "replicas"
        if is_of_replicas or "browser" in item.fixturenames or item.path.stem == "test_examples":
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres():
    require("initdb", search_path())
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_store(request, tmp_path_factory):
    """Gives the `--store` value of a new, empty store of a kind."""

    def make(kind):
        if kind == "postgres":
            return request.getfixturevalue("postgres").new_database()
        return "memory" if kind == "memory" else str(tmp_path_factory.mktemp("store") / "games.db")

    return make


@pytest.fixture(scope="session")
def server():
    """A real server process with no API key, shared by the tests that only play on it."""
    with running_server() as running:
        yield running
