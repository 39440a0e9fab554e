"""What is served where."""

import json
from functools import partial
from http import HTTPStatus
from urllib.parse import quote

import segno
from aiohttp import web

from kosyak.internal.errors import REASON_TRAILER
from kosyak_service._base.settings import Settings
from kosyak_service._calls.service import METHODS, Service
from kosyak_service._observe import metrics
from kosyak_service._transports.http.bodies import Bodies
from kosyak_service._transports.http.browsers import OtherSites
from kosyak_service._transports.http.page import FILES_ROUTE, Page
from kosyak_service._transports.http.rpc import Rpc

_MOST_LINK_BYTES = 400


def web_app(service: Service, settings: Settings) -> web.Application:
    bodies, other_sites = Bodies(settings), OtherSites(settings)
    rpc, page = Rpc(service, settings, bodies), Page()
    app = web.Application(middlewares=[other_sites.check_host])
    app.on_response_prepare.extend([other_sites.add_headers, _count_refusal])
    for name, method in METHODS.items():
        calls = app.router.add_resource(f"/{method.containing_service.full_name}/{name}")
        calls.add_route("POST", partial(rpc.answer, method))
        calls.add_route("OPTIONS", other_sites.answer_preflight)
    app.router.add_get("/", page.index)
    app.router.add_get(FILES_ROUTE, page.file)
    app.router.add_get("/healthz", partial(_health, service))
    app.router.add_post("/qr", partial(_qr_code, bodies))
    app.router.add_get("/{link:#.*}", _escaped_link)
    return app


async def _count_refusal(_: web.Request, response: web.StreamResponse) -> None:
    has_reason = f"trailer-{REASON_TRAILER}" in response.headers
    if response.status >= HTTPStatus.BAD_REQUEST and not has_reason:
        metrics.REFUSALS.labels(f"HTTP_{response.status}").inc()


async def _health(service: Service, _: web.Request) -> web.Response:
    text, status = ("serving\n", 200) if service.is_serving else ("not serving\n", 503)
    return web.Response(text=text, status=status)


async def _escaped_link(request: web.Request) -> web.Response:
    """Some messengers and mail programs write a link's `#` as `%23`, which makes it a path."""
    # Relative, because a proxy may serve the page under a path of its own.
    depth = request.rel_url.raw_path.count("/") - 1
    link = quote(request.match_info["link"][1:], errors="replace")
    return web.Response(status=307, headers={"location": f"./{'../' * depth}#{link}"})


async def _qr_code(bodies: Bodies, request: web.Request) -> web.Response:
    """Takes a link as a JSON string, and gives its QR code as rows of 0 and 1.

    The link holds a token, so it comes in the body and never in an address that a proxy could log.
    """
    # A page of another site cannot send this type without asking first.
    if request.content_type != "application/json":
        return web.Response(text="Send the link as application/json.\n", status=415)
    if (body := await bodies.read(request, _MOST_LINK_BYTES)) is None:
        return web.Response(text=f"A link has at most {_MOST_LINK_BYTES} bytes.\n", status=413)
    try:
        link = json.loads(body)
    except ValueError:
        link = None
    if not isinstance(link, str) or not link.isascii():
        return web.Response(text="Send the link as a JSON string in ASCII.\n", status=400)
    # Choosing the best mask takes most of the time, and any mask suits a random token.
    code = segno.make_qr(link, error="l", mask=2)
    return web.json_response(["".join(map(str, row)) for row in code.matrix])
