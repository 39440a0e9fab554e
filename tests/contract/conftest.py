"""Every test in this folder runs on both databases over gRPC, and in memory over HTTP."""

import pytest

from kosyak_service.testing import running_server
from tests.harness.api import API_KEY
from tests.harness.clock import ManualClock
from tests.harness.servers import BACKENDS, open_api, server_in_this_process, transport_flags


@pytest.fixture(scope="session", params=BACKENDS, ids="-".join)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
async def api(backend, new_store):
    """A real server process, shared between tests."""
    store, transport = backend
    flags = ["--store", new_store(store), "--api-key", API_KEY, *transport_flags(transport)]
    with running_server(*flags) as server:
        async with open_api(transport, server.address, server.http_address) as api:
            yield api
    assert '"level": "error"' not in server.log


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def own_server(backend, new_store, clock):
    """Starts a server with the given flags, on `clock`. Each start has the same store."""
    store, transport = new_store(backend[0]), backend[1]
    return lambda *flags: server_in_this_process(store, transport, clock, *flags)


@pytest.fixture
def lasting_server(backend, new_store, clock):
    """As `own_server`, for a test that restarts it, and so with a file in place of memory."""
    store = new_store("sqlite" if backend[0] == "memory" else backend[0])
    return lambda: server_in_this_process(store, backend[1], clock)
