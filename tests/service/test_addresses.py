from ipaddress import ip_network

import pytest

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls.service import Service
from kosyak_service._transports.addresses import caller_address
from kosyak_service.testing import running_server
from tests.harness.api import API_KEY
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

PROXIES = [ip_network("10.0.0.0/8"), ip_network("fd00::1")]


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "expected"),
    [
        ("192.0.2.1:5000", [], "192.0.2.1"),
        ("192.0.2.1", ["198.51.100.7"], "192.0.2.1"),
        ("10.0.0.1", [], "10.0.0.1"),
        ("10.0.0.1", ["198.51.100.7"], "198.51.100.7"),
        ("10.0.0.1", ["203.0.113.9, 198.51.100.7"], "198.51.100.7"),
        ("10.0.0.1", ["10.0.0.9, 198.51.100.7:443 ,10.0.0.2"], "198.51.100.7"),
        ("10.0.0.1", ["203.0.113.9", "198.51.100.7", "10.0.0.2"], "198.51.100.7"),
        ("10.0.0.1", ["10.0.0.3, 10.0.0.2"], "10.0.0.3"),
        ("10.0.0.1", ["198.51.100.7, unknown"], "10.0.0.1"),
        ("10.0.0.1", ["198.51.100.7,"], "10.0.0.1"),
        ("[2001:db8:1:2:3:4:5:6]:5000", [], "2001:db8:1:2::/64"),
        ("fe80::1%eth0", [], "fe80::/64"),
        ("::ffff:192.0.2.1", [], "192.0.2.1"),
        ("[::ffff:10.0.0.1]:5000", ["2001:DB8::9"], "2001:db8::/64"),
        ("fd00::1", ["[2001:db8::9]:443"], "2001:db8::/64"),
        ("fd00::2", ["198.51.100.7"], "fd00::/64"),
        ("", ["198.51.100.7"], ""),
    ],
)
def test_whose_call_it_is(peer, forwarded_for, expected):
    assert caller_address(peer, forwarded_for, PROXIES) == expected


@pytest.mark.parametrize("transport", ["grpc", "connect"])
@pytest.mark.parametrize(
    ("proxy", "expected"), [("127.0.0.0/8", "198.51.100.7"), ("10.0.0.1", "127.0.0.1")]
)
async def test_each_transport_tells_the_core(monkeypatch, transport, proxy, expected):
    seen, call = [], Service.call

    def noting(self, method, request, caller):
        seen.append(caller.address())
        return call(self, method, request, caller)

    monkeypatch.setattr(Service, "call", noting)
    flags = ("--trusted-proxy", "::1", "--trusted-proxy", proxy)
    async with server_in_this_process("memory", transport, ManualClock(), *flags) as api:
        forwarded = {"x-forwarded-for": "203.0.113.9, 198.51.100.7"}
        await api.call(pb.ListGamesRequest(), API_KEY, **forwarded)
    assert seen == [expected]


@pytest.mark.parametrize("transport", ["grpc", "connect"])
async def test_each_transport_knows_a_call_that_came_through_a_proxy(monkeypatch, transport):
    seen, call = [], Service.call

    def noting(self, method, request, caller):
        seen.append(caller.is_proxied)
        return call(self, method, request, caller)

    monkeypatch.setattr(Service, "call", noting)
    of_proxies = ["forwarded", "via", "x-forwarded-proto", "x-real-ip", "cf-connecting-ip"]
    async with server_in_this_process("memory", transport, ManualClock()) as api:
        for name in ["cookie", *of_proxies]:
            await api.call(pb.ListGamesRequest(), API_KEY, **{name: ""})
    flags = "--trusted-proxy", "127.0.0.1"
    async with server_in_this_process("memory", transport, ManualClock(), *flags) as api:
        await api.call(pb.ListGamesRequest(), API_KEY)
    assert seen == [False] + [True] * 6


@pytest.mark.parametrize("proxy", ["proxy.test", "10.0.0.1/8", "10.0.0.1:80", "*"])
def test_a_malformed_proxy_stops_the_start(proxy):
    with (
        pytest.raises(RuntimeError, match=r"--trusted-proxy.* is not an IP address or a network"),
        running_server("--trusted-proxy", proxy),
    ):
        pass
