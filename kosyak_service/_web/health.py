"""/healthz, for load balancers that speak only HTTP."""

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kosyak_service._service import Service


def with_health(app: ASGIApp, service: Service) -> ASGIApp:
    """In front of every other check, since a balancer may name any host."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/healthz":
            return await app(scope, receive, send)
        text, status = ("serving\n", 200) if service.is_serving else ("not serving\n", 503)
        return await PlainTextResponse(text, status, {"cache-control": "no-store"})(
            scope, receive, send
        )

    return serve
