"""What is served where."""

import json
import mimetypes
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import segno
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import (
    FileResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from kosyak_service._service import Service
from kosyak_service._settings import Settings
from kosyak_service._web.browsers import Guard, cors
from kosyak_service._web.rpc import RpcApp

_STATIC = Path(__file__).with_name("static")
_MOST_LINK_BYTES = 400


def web_app(service: Service, settings: Settings) -> ASGIApp:
    # Windows may have another type on record, and browsers run no module that has it.
    mimetypes.add_type("text/javascript", ".js")
    rpc = RpcApp(service, settings.max_message_bytes)
    routes = [
        Mount(rpc.path, rpc, middleware=[cors(settings)]),
        Route("/", _table),
        Route("/#{link:path}", _escaped_link),
        Route("/qr", _qr_code, methods=["POST"]),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, settings)])


async def _table(_: Request) -> Response:
    return FileResponse(_STATIC / "index.html")


async def _escaped_link(request: Request) -> Response:
    """Some messengers and mail programs write a link's `#` as `%23`, which makes it a path."""
    # Relative, because a proxy may serve the page under a path of its own.
    depth = request.scope["raw_path"].count(b"/") - 1
    return RedirectResponse(f"./{'../' * depth}#{quote(request.path_params['link'])}")


async def _qr_code(request: Request) -> Response:
    """Takes a link as a JSON string, and gives its QR code as rows of 0 and 1.

    The link holds a token, so it comes in the body and never in an address that a proxy could log.
    """
    # A page of another site cannot send this type without asking first.
    if request.headers.get("content-type") != "application/json":
        return PlainTextResponse("Send the link as application/json.\n", 415)
    body = b""
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_LINK_BYTES:
                return PlainTextResponse(f"A link has at most {_MOST_LINK_BYTES} bytes.\n", 413)
    try:
        link = json.loads(body)
    except ValueError:
        link = None
    if not isinstance(link, str) or not link.isascii():
        return PlainTextResponse("Send the link as a JSON string in ASCII.\n", 400)
    # Choosing the best mask takes most of the time, and any mask suits a random token.
    code = segno.make_qr(link, error="l", mask=2)
    return JSONResponse(["".join(map(str, row)) for row in code.matrix])
