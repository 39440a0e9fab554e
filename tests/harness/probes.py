"""What an operator can see of a server."""

import json
from urllib.request import urlopen

from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.api import eventually


def metric(server, name, **labels):
    with urlopen(f"http://{server.metrics_address}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    samples = [sample for family in families for sample in family.samples]
    return next((s.value for s in samples if s.name == name and s.labels == labels), None)


async def until_metric(server, name, value):
    async def has_it():
        return metric(server, name) == value

    await eventually(has_it)


async def is_serving(api, service=""):
    stub = health_pb2_grpc.HealthStub(api.channel)
    reply = await stub.Check(health_pb2.HealthCheckRequest(service=service))
    return reply.status == health_pb2.HealthCheckResponse.SERVING


def log_entries(server):
    return [json.loads(line) for line in server.log.splitlines()]
