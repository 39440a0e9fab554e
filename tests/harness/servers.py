"""Servers for tests, behind any of the transports."""

from contextlib import asynccontextmanager

import click
import pytest

from kosyak_service._base.clock import Clock
from kosyak_service._base.settings import Settings
from kosyak_service._process.server import serving
from kosyak_service.commands import serve
from tests.harness.api import API_KEY, GrpcApi
from tests.harness.connect import ConnectApi

STORES = ["sqlite", "postgres"]
BACKENDS = [(store, "grpc") for store in STORES] + [("memory", "connect")]
"""What the contract suite runs on. `memory` is SQLite with no file, so one transport is enough."""


def transport_flags(transport):
    return [] if transport == "grpc" else ["--http", "127.0.0.1:0"]


def open_api(transport, grpc_address, http_address):
    return GrpcApi(grpc_address) if transport == "grpc" else ConnectApi(http_address, transport)


@asynccontextmanager
async def server_in_this_process(store, transport="grpc", clock=None, *flags, key=API_KEY):
    """For tests that need their own clock, or many quick starts. With no clock, time is real."""
    flags = ["--listen", "127.0.0.1:0", "--store", store, *transport_flags(transport), *flags]
    flags += ["--api-key", key] if key else []
    # Click keeps the first help option that it builds, and this one would lack `-h`.
    settings = Settings(**serve.make_context("serve", flags, help_option_names=[]).params)
    async with (
        serving(settings, clock or Clock()) as addresses,
        open_api(transport, addresses["grpc"], addresses.get("http")) as api,
    ):
        api.grpc_address, api.http_address = addresses["grpc"], addresses.get("http")
        yield api


async def refusal_to_start(*flags):
    """What `kosyak serve` would say to these flags."""
    with pytest.raises(click.ClickException) as caught:
        async with server_in_this_process("memory", "grpc", None, *map(str, flags), key=None):
            pass
    return caught.value.message
