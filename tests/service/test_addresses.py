"""Whose call it is, as the limits on anonymous callers show."""

import asyncio

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service.testing import running_server
from tests.harness.api import refused
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

CREATE = pb.CreateGameRequest(players=[{}, {}])
PROXIES = "127.0.0.0/8", "10.0.0.0/8", "fd00::1"


def server(transport, *proxies):
    """An address's share is one game, while there is room for another."""
    flags = ["--allow-anonymous", "--new-games-burst=2", *(f"--trusted-proxy={p}" for p in proxies)]
    return server_in_this_process("memory", transport, ManualClock(), *flags)


async def create(api, forwarded_for):
    await api.call(CREATE, **({"x-forwarded-for": forwarded_for} if forwarded_for else {}))


@pytest.mark.parametrize("transport", ["grpc", "connect"])
@pytest.mark.parametrize(
    ("forwarded_for", "same", "other"),
    [
        (None, "127.0.0.1", "127.0.0.2"),
        ("203.0.113.9, 198.51.100.7", "198.51.100.7", "203.0.113.9"),
        ("10.0.0.9, 198.51.100.7:443 ,10.0.0.2", "198.51.100.7", "10.0.0.2"),
        ("10.0.0.3, 10.0.0.2", "10.0.0.3", "10.0.0.2"),
        ("198.51.100.7, unknown", None, "198.51.100.7"),
        ("198.51.100.7,", None, "198.51.100.7"),
        ("[2001:db8:1:2:3:4:5:6]:5000", "2001:DB8:1:2:ffff::9", "2001:db8:1:3::"),
        ("fe80::1%eth0", "fe80::2", None),
        ("::ffff:192.0.2.1", "192.0.2.1", "::ffff:192.0.2.2"),
        ("198.51.100.7, [::ffff:10.0.0.1]:5000", "198.51.100.7", "10.0.0.1"),
        ("198.51.100.7, fd00::1", "198.51.100.7", "fd00::2"),
        ("198.51.100.7, fd00::2", "fd00::3", "198.51.100.7"),
    ],
)
async def test_whose_call_it_is(transport, forwarded_for, same, other):
    async with server(transport, *PROXIES) as api:
        await create(api, forwarded_for)
        with refused("LIMIT_REACHED", "this address's share"):
            await create(api, same)
        await create(api, other)


async def test_a_header_on_several_lines_is_one_list():
    """Only over HTTP: gRPC's library passes on no line but the last."""
    body = '{"players": [{}, {}]}'
    lines = [
        "POST /kosyak.v1.KosyakService/CreateGame HTTP/1.1",
        *("host: localhost", "content-type: application/json", f"content-length: {len(body)}"),
        *(f"x-forwarded-for: {each}" for each in ("203.0.113.9", "198.51.100.7", "10.0.0.2")),
    ]
    async with server("connect", *PROXIES) as api:
        reader, writer = await asyncio.open_connection(*api.http_address.split(":"))
        writer.write("\r\n".join([*lines, "", body]).encode())
        assert b" 200 " in await reader.readline()
        writer.close()
        with refused("LIMIT_REACHED", "this address's share"):
            await create(api, "198.51.100.7")


@pytest.mark.parametrize("transport", ["grpc", "connect"])
async def test_only_a_trusted_proxy_is_believed(transport):
    async with server(transport, "10.0.0.1") as api:
        await create(api, "198.51.100.7")
        with refused("LIMIT_REACHED", "this address's share"):
            await create(api, "203.0.113.9")


@pytest.mark.parametrize("proxy", ["proxy.test", "10.0.0.1/8", "10.0.0.1:80", "*"])
def test_a_malformed_proxy_stops_the_start(proxy):
    with (
        pytest.raises(RuntimeError, match=r"--trusted-proxy.* is not an IP address or a network"),
        running_server("--trusted-proxy", proxy),
    ):
        pass
