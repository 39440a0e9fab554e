"""What pages from other sites may do: nothing, unless --allow-origin names them.

Every call has a content type that makes a browser ask first, so CORS stops a foreign page from
sending it at all. `check_host` stops a page whose own name was pointed at this machine.
"""

import re

from aiohttp import web
from aiohttp.typedefs import Handler

from kosyak.internal.errors import REASON_TRAILER
from kosyak_service._base.settings import Settings, StartupError

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([1-9][0-9]{0,4}))?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_NAMES_NO_SITE_CAN_OWN = re.compile(r"(.+\.)?localhost|[0-9.]+|\[[0-9a-f:.]+\]")
# A script or a style has no use for these, and they would add a sixth to the page's bytes.
_EXCEPT_ON_SCRIPTS_AND_STYLES = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    # Or nginx would hold a stream's messages back.
    "x-accel-buffering": "no",
}
_EXPOSED = (
    "grpc-status, grpc-message, grpc-status-details-bin, date, "
    f"{REASON_TRAILER}, trailer-{REASON_TRAILER}"
)


class OtherSites:
    def __init__(self, settings: Settings) -> None:
        assert settings.http
        self._own_name = settings.http.host.lower()
        self._allowed = {text if text == "*" else _origin(text) for text in settings.allow_origin}
        # Such a server counts on loopback to keep strangers out.
        self._trusts_every_caller = not settings.allow_anonymous and not settings.read_api_keys()
        if "*" in self._allowed and self._trusts_every_caller:
            raise StartupError(
                "--allow-origin '*' would let any site list this server's games: "
                "set an API key or --allow-anonymous, or name the origin"
            )

    @web.middleware
    async def check_host(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A load balancer may ask for the health under any name."""
        if self._trusts_every_caller and request.path != "/healthz":
            name = re.sub(r":[0-9]*$", "", request.headers.get("host", "").lower())
            if name != self._own_name and not _NAMES_NO_SITE_CAN_OWN.fullmatch(name):
                raise web.HTTPForbidden(
                    text="With no API key, this server answers only to localhost and IP addresses. "
                    "To serve it under a name, set an API key or --allow-anonymous.\n"
                )
        return await handler(request)

    async def answer_preflight(self, request: web.Request) -> web.Response:
        if not self._origin_allowed(request):
            raise web.HTTPBadRequest(text="--allow-origin does not name this page's origin.\n")
        asked = request.headers.get("access-control-request-headers", "")
        headers = {
            "access-control-allow-methods": "POST",
            "access-control-allow-headers": asked if asked.isascii() else "",
            "access-control-max-age": "7200",
        }
        return web.Response(headers=headers)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.setdefault("cache-control", "no-cache")
        if response.headers.get("content-type") not in ("text/javascript", "text/css"):
            response.headers.update(_EXCEPT_ON_SCRIPTS_AND_STYLES)
        del response.headers["server"]
        if request.method != "GET" and (origin := self._origin_allowed(request)):
            response.headers["access-control-allow-origin"] = origin
            response.headers["access-control-expose-headers"] = _EXPOSED
            response.headers["vary"] = "origin"

    def _origin_allowed(self, request: web.Request) -> str | None:
        origin = "*" if "*" in self._allowed else request.headers.get("origin")
        return origin if origin in self._allowed else None


def _origin(text: str) -> str:
    """As a browser would send it."""
    match = _ORIGIN.fullmatch(text.lower().removesuffix("/"))
    if not match or int(match[3] or 0) > 65535:
        raise StartupError(
            f"--allow-origin {text!r} is not an origin: give a scheme, a host and perhaps a port, "
            "such as https://example.com or http://localhost:5173"
        )
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" if port == _DEFAULT_PORTS.get(scheme) else match[0]
