"""Whose call it is, and whether it came through a proxy."""

from collections.abc import Callable, Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from kosyak_service._calls.service import Caller

Network = IPv4Network | IPv6Network

_ADDED_BY_PROXIES = (
    *("forwarded", "via", "x-forwarded", "x-original-", "x-real-ip", "x-client-ip", "x-envoy-"),
    *("cf-connecting-ip", "true-client-ip", "fly-client-ip", "x-cluster-client-ip"),
)


def caller_of(
    headers: Sequence[tuple[str, str]], peer: Callable[[], str], proxies: Sequence[Network]
) -> Caller:
    """The headers' names are in lower case."""

    def address() -> str:
        forwarded_for = [value for name, value in headers if name == "x-forwarded-for"]
        return caller_address(peer(), forwarded_for, proxies)

    by_name = dict(headers)
    is_proxied = any(name.startswith(_ADDED_BY_PROXIES) for name in by_name)
    if proxies and not is_proxied and (direct := _parse(peer())):
        is_proxied = any(direct in proxy for proxy in proxies)
    # A byte that is not UTF-8 becomes a character that no token has.
    authorization = by_name.get("authorization", "").encode(errors="replace").decode()
    parent, state = by_name.get("traceparent", ""), by_name.get("tracestate", "")
    is_connect = not by_name.get("content-type", "application/grpc").startswith("application/grpc")
    system = "connectrpc" if is_connect else "grpc"
    return Caller(authorization, parent, address, is_proxied, state, system)


def caller_address(peer: str, forwarded_for: Iterable[str], proxies: Sequence[Network]) -> str:
    """An IPv4 address, or an IPv6 /64, since one subscriber has all of that.

    Each proxy appends to X-Forwarded-For the address that called it. So the entries are good from
    the right, up to the first that is not a trusted proxy. The caller could have made up the rest.
    """
    address = _parse(peer)
    if address is None:
        return ""
    for entry in reversed(",".join(forwarded_for).split(",")):
        if not any(address in proxy for proxy in proxies) or not (earlier := _parse(entry)):
            break
        address = earlier
    if isinstance(address, IPv6Address):
        return str(IPv6Network((int(address), 64), strict=False))
    return str(address)


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    """Takes an address with or without a port: some proxies add one."""
    text = text.strip()
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    # A socket on [::] shows IPv4 callers as ::ffff:a.b.c.d, which all lie in one /64.
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
