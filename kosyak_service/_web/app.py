"""What is served where."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from kosyak_service._service import Service
from kosyak_service._settings import Settings
from kosyak_service._web.browsers import Guard, cors
from kosyak_service._web.rpc import RpcApp

_STATIC = Path(__file__).with_name("static")


def web_app(service: Service, settings: Settings) -> ASGIApp:
    # Windows may have another type on record, and browsers run no module that has it.
    mimetypes.add_type("text/javascript", ".js")
    rpc = RpcApp(service, settings.max_message_bytes)
    routes = [
        Mount(rpc.path, rpc, middleware=[cors(settings)]),
        Route("/", _table),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, settings)])


async def _table(_: Request) -> Response:
    return FileResponse(_STATIC / "index.html")
