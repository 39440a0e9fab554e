"""Whose call it is, for sharing the server fairly."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Network = IPv4Network | IPv6Network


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
