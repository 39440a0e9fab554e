"""A server that is kept from its store, as during a long migration."""

import asyncio

from grpc_health.v1 import health_pb2, health_pb2_grpc

from kosyak_service.testing import RunningServer
from tests.harness.api import GrpcApi, refused
from tests.harness.postgres import free_port
from tests.harness.proxy import Proxy


async def test_it_is_alive_but_not_ready_and_takes_no_call(postgres):
    url, address = postgres.new_database(), f"127.0.0.1:{free_port()}"
    async with Proxy(postgres.port) as link, GrpcApi(address) as api:
        store = url.replace(f":{postgres.port}/", f":{link.ports[0]}/")

        async def health(name):
            request = health_pb2.HealthCheckRequest(service=name)
            stub = health_pb2_grpc.HealthStub(api.channel)
            reply = await stub.Check(request, wait_for_ready=True)
            return reply.ServingStatus.Name(reply.status)

        flags = "--listen", address, "--store", store
        starting = asyncio.create_task(asyncio.to_thread(RunningServer, *flags))
        await link.hold(b"")
        assert (await health("liveness"), await health("")) == ("SERVING", "NOT_SERVING")
        with refused("TRY_AGAIN", "starting"):
            await api.create()
        link.thaw()
        server = await starting
        try:
            assert await health("") == "SERVING"
            await api.create()
        finally:
            server.kill()
