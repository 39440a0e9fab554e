"""What pages from other sites may do: nothing, unless --allow-origin names them.

Every call has a content type that makes a browser ask first, so CORS stops a foreign page from
sending it at all. That leaves a page whose own name was pointed at this machine: see `Guard`.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kosyak.internal.errors import REASON_TRAILER
from kosyak_service._settings import Settings, StartupError

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([1-9][0-9]{0,4}))?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_NAMES_NO_SITE_CAN_OWN = re.compile(r"(.+\.)?localhost|[0-9.]+|\[[0-9a-f:.]+\]")
_ON_EVERY_RESPONSE = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    # So that an upgrade never leaves a browser with old and new modules mixed.
    "cache-control": "no-cache",
    # Or nginx would hold a stream's messages back.
    "x-accel-buffering": "no",
}


def cors(settings: Settings) -> Middleware:
    if "*" in settings.allow_origin and _trusts_every_caller(settings):
        raise StartupError(
            "--allow-origin '*' would let any site list this server's games: "
            "set --api-key or --allow-anonymous, or name the origin"
        )
    return Middleware(
        CORSMiddleware,
        allow_origins=[text if text == "*" else _origin(text) for text in settings.allow_origin],
        allow_methods=["POST"],
        allow_headers=["*"],
        expose_headers=[
            *("grpc-status", "grpc-message", "grpc-status-details-bin", "date"),
            *(REASON_TRAILER, f"trailer-{REASON_TRAILER}"),
        ],
        max_age=7200,
    )


class Guard:
    """Turns away what must not reach a route, and adds the headers that every response has."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        assert settings.http
        self._app = app
        self._own_name = settings.http.host.lower()
        self._checks_host = _trusts_every_caller(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ON_EVERY_RESPONSE)
            await send(message)

        # connectrpc fails on a header that is not UTF-8.
        scope["headers"] = [(k, v.decode(errors="replace").encode()) for k, v in scope["headers"]]
        app = self._refusal(Headers(scope=scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        name = re.sub(r":[0-9]*$", "", headers.get("host", "").lower())
        is_ours = name == self._own_name or _NAMES_NO_SITE_CAN_OWN.fullmatch(name)
        if self._checks_host and not is_ours:
            return PlainTextResponse(
                "With no API key, this server answers only to localhost and IP addresses. "
                "To serve it under a name, set --api-key or --allow-anonymous.\n",
                403,
            )
        if re.match(r"application/grpc($|\+)", headers.get("content-type", "")):
            return PlainTextResponse("gRPC itself is served at --listen, not at --http.\n", 415)
        return None


def _trusts_every_caller(settings: Settings) -> bool:
    """True of a server that counts on loopback to keep strangers out."""
    return not settings.allow_anonymous and not settings.read_api_keys()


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
