"""The tests that take `client` run on both clients."""

import asyncio
import inspect
from collections.abc import Generator

import pytest

import kosyak_client
from kosyak_client import AsyncClient, Client
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY


class Awaitable:
    """A blocking client or role, made to look like its asyncio twin."""

    def __init__(self, blocking, twin):
        self._blocking, self._twin = blocking, twin

    def __getattr__(self, name):
        member, model = getattr(self._blocking, name), getattr(self._twin, name, None)
        if inspect.iscoroutinefunction(model):
            return lambda *a, **k: asyncio.to_thread(lambda: _wrap(member(*a, **k)))
        return (lambda *a, **k: _wrap(member(*a, **k))) if callable(member) else member


def _wrap(value):
    if isinstance(value, Generator):
        return _iterate(value)
    if twin := getattr(kosyak_client, f"Async{type(value).__name__}", None):
        return Awaitable(value, twin)
    return value


async def _iterate(items):
    try:
        while (item := await asyncio.to_thread(next, items, None)) is not None:
            yield item
    finally:
        items.close()


@pytest.fixture(params=["blocking", "asyncio"])
async def connect(request):
    clients = []

    def make(address, **options):
        is_async = request.param == "asyncio"
        clients.append(_wrap((AsyncClient if is_async else Client)(address, **options)))
        return clients[-1]

    yield make
    for client in clients:
        await client.close()


@pytest.fixture
def client(connect, server):
    return connect(server.address)


@pytest.fixture(scope="session")
def keyed():
    with running_server("--api-key", API_KEY) as server:
        yield server
