import os

import pytest

from kosyak_client import Client
from kosyak_service.testing import running_server
from tests.cli.running import API_KEY


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("KOSYAK_") or name in (
            "FORCE_COLOR",
            "TTY_COMPATIBLE",
            "GRPC_VERBOSITY",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture(scope="session")
def cli_server():
    with running_server("--api-key", API_KEY) as server:
        yield server


@pytest.fixture
def client(cli_server):
    with Client(cli_server.address, api_key=API_KEY) as client:
        yield client
