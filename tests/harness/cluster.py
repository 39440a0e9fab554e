"""Real server processes on one PostgreSQL, each behind a proxy of its own."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory

from kosyak_service.testing import RunningServer
from tests.harness.api import API_KEY, GrpcApi, eventually
from tests.harness.false_clock import ServerWithFalseClock
from tests.harness.load import Persistent
from tests.harness.pooler import pooler
from tests.harness.postgres import Postgres
from tests.harness.probes import is_serving
from tests.harness.proxy import Proxy

_IS_POOLED = bool(os.environ.get("TEST_THROUGH_POOLER"))


@dataclass
class Replica:
    server: RunningServer
    proxy: Proxy
    api: GrpcApi

    @property
    def patient(self):
        """Its API with a client's retries."""
        return Persistent(self.api)

    async def restart(self):
        await asyncio.to_thread(self.server.restart)

    @asynccontextmanager
    async def stopped(self):
        os.kill(self.server.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.server.pid, signal.SIGCONT)

    async def until_serving(self):
        await eventually(lambda: is_serving(self.api))


@dataclass
class Cluster:
    """The proxies run on the event loop, so all that blocks goes to a thread."""

    postgres: Postgres
    url: str
    replicas: list[Replica]

    async def sql(self, statement):
        return await asyncio.to_thread(self.postgres.sql, self.url, statement)

    async def back_up(self):
        return await asyncio.to_thread(self.postgres.back_up)

    async def fail_over(self, backup):
        await asyncio.to_thread(self.postgres.fail_over, backup)

    def faults(self):
        """The lines in which a server has logged a bug of its own, or a damaged game."""
        lines = [line for replica in self.replicas for line in replica.server.log.splitlines()]
        return [line for line in lines if '"event": "fault' in line]


@asynccontextmanager
async def running_cluster(
    postgres, *flags, url=None, replicas=2, is_pooled=_IS_POOLED, false_clocks=False
):
    url = url or await asyncio.to_thread(postgres.new_database)
    async with AsyncExitStack() as stack:
        targets = {"--store": postgres.port}
        if is_pooled:
            pooled = stack.enter_context(pooler(postgres.port))
            targets = {"--store": pooled, "--store-direct": postgres.port}

        kind = RunningServer
        if false_clocks:
            kind = partial(ServerWithFalseClock, stack.enter_context(TemporaryDirectory()))

        async def start():
            proxy = await stack.enter_async_context(Proxy(*targets.values()))
            stores = [
                f"{flag}={url.replace(f':{postgres.port}/', f':{port}/')}"
                for flag, port in zip(targets, proxy.ports, strict=True)
            ]
            server = await asyncio.to_thread(kind, *stores, "--api-key", API_KEY, *flags)
            stack.push_async_callback(asyncio.to_thread, server.kill)
            return Replica(server, proxy, await stack.enter_async_context(GrpcApi(server.address)))

        yield Cluster(postgres, url, await asyncio.gather(*(start() for _ in range(replicas))))
