"""Servers for tests, behind any of the transports."""

from contextlib import asynccontextmanager

from kosyak_service._base.settings import Settings
from kosyak_service._process.server import serving
from kosyak_service.commands import serve
from tests.harness.api import API_KEY, GrpcApi
from tests.harness.connect import ConnectApi

STORES = ["memory", "sqlite", "postgres"]
BACKENDS = [(store, "grpc") for store in STORES] + [("memory", "connect")]
"""The stores and transports that the contract suite runs on."""


def transport_flags(transport):
    return [] if transport == "grpc" else ["--http", "127.0.0.1:0"]


def open_api(transport, grpc_address, http_address):
    return GrpcApi(grpc_address) if transport == "grpc" else ConnectApi(http_address, transport)


@asynccontextmanager
async def server_in_this_process(store, transport, clock, *flags):
    """For tests that need their own clock, or to plant a fault."""
    flags = ["--listen", "127.0.0.1:0", "--store", store, "--api-key", API_KEY, *flags]
    settings = Settings(**serve.make_context("serve", [*flags, *transport_flags(transport)]).params)
    async with (
        serving(settings, clock) as addresses,
        open_api(transport, addresses["grpc"], addresses.get("http")) as api,
    ):
        api.grpc_address = addresses["grpc"]
        yield api
