"""A server's address as people give it, and what a failure to reach it most likely means."""

import re
from ipaddress import ip_address

_URL = re.compile(r"(http|grpc)(s?)://([^/]*)/?", re.IGNORECASE)
_HINTS = {
    "WRONG_VERSION_NUMBER": "the server has no TLS: for plain text, give tls=False or --no-tls",
    "http1.x server|Failed parsing HTTP/2": "this may be the server's --http port, not --listen",
}
_CLOSED_AT_ONCE = re.compile("Socket closed|Connection reset|Broken pipe")
# How Python, and each version of gRPC, say that a certificate is for another name.
WRONG_NAME = "(Hostname|IP address) mismatch|not in peer cert|Hostname Verification"


def target_of(address: str, tls: bool | None) -> tuple[str, bool]:
    """The target for gRPC, and whether to use TLS. Either the address or `tls` can ask for it."""
    if not isinstance(address, str):
        raise TypeError(f"address must be a str such as localhost:50051, not {address!r:.40}")
    address = address.strip()
    if address.startswith(("kosyak://", "kosyak+tls://")):
        raise ValueError("that is a link, not an address: give it to Seat.connect or the like")
    if re.fullmatch(r":?\d*", address) or re.match(r"https?://[^/]*/.", address):
        # Not quoted, since a link of the browser's holds a token.
        raise ValueError("an address is a host and a port, such as localhost:50051")
    if not (url := _URL.fullmatch(address)):
        return address, not is_on_this_machine(address) if tls is None else tls
    scheme, is_secure, target = url.groups()
    has_port = re.search(r":\d+$", target) or is_secure or scheme.lower() == "grpc"
    return target if has_port else f"{target}:80", bool(is_secure or tls)


def is_on_this_machine(target: str) -> bool:
    if target.startswith(("unix:", "unix-abstract:")):
        return True
    host = re.sub(r"^(dns|ipv4|ipv6):(//[^/]*/)?|:\d+$", "", target).strip("[]").lower()
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def hint_for(failure: str, *, tls: bool, has_authority: bool) -> str:
    """For a server that has never answered. It begins with a semicolon, or is empty."""
    if re.search(WRONG_NAME, failure):
        return "; use a name or an address that the server's certificate has"
    if "CERTIFICATE_VERIFY_FAILED" in failure and "expired" not in failure:
        if has_authority:
            return "; the authority that you gave did not sign the server's certificate"
        return "; for a private authority, give its file in tls= or --tls-ca"
    for sign, hint in _HINTS.items():
        if re.search(sign, failure):
            return f"; {hint}"
    if not tls and _CLOSED_AT_ONCE.search(failure):
        return "; if the server uses TLS, add tls=True or --tls"
    return ""
