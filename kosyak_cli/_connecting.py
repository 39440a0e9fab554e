"""The options that name a server, or one game on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from kosyak.internal.terminal import Failure
from kosyak_cli._options import tls_ca_option
from kosyak_cli._sdk_errors import errors_as_one_line
from kosyak_client import Client, Link

# Long enough for a hiccup, and short enough for a person who mistyped the address.
_RETRY_SECONDS = 2

_Command = Callable[..., None]


@dataclass(frozen=True)
class Server:
    address: str
    api_key: str | None
    tls: bool | Path

    def client(self) -> Client:
        return Client(self.address, api_key=self.api_key, tls=self.tls, retry_for=_RETRY_SECONDS)


def on_a_server(command: _Command) -> _Command:
    """Adds the options that name a server, and passes it as the first argument."""

    @click.option(
        "--server",
        default="localhost:50051",
        show_default=True,
        envvar="KOSYAK_SERVER",
        show_envvar=True,
        metavar="HOST:PORT",
        help="The server's gRPC address.",
    )
    @click.option(
        "--api-key", envvar="KOSYAK_API_KEY", show_envvar=True, help="If the server has one."
    )
    @click.option(
        "--tls",
        is_flag=True,
        envvar="KOSYAK_TLS",
        show_envvar=True,
        help="Use TLS, and trust the public authorities.",
    )
    @tls_ca_option
    @wraps(command)
    def run(server: str, api_key: str | None, tls: bool, tls_ca: Path | None, **rest: Any) -> None:
        if not server.strip() or server.startswith(("http://", "https://")):
            raise click.UsageError("--server takes HOST:PORT, such as localhost:50051.")
        # While keys rotate, the server's own KOSYAK_API_KEY holds two.
        first_key = next(iter((api_key or "").split()), None)
        with errors_as_one_line():
            command(Server(server, first_key, tls_ca or tls), **rest)

    return run


def as_host(command: _Command) -> _Command:
    """Adds what names one game and proves the right to it, and passes its host."""

    @on_a_server
    @click.argument("game")
    @click.option(
        "--token",
        envvar="KOSYAK_TOKEN",
        show_envvar=True,
        help="The game's host token, in place of an API key.",
    )
    @wraps(command)
    def run(server: Server, game: str, token: str | None, **rest: Any) -> None:
        if "://" in game:
            link = Link.parse(game)
            authority = server.tls if isinstance(server.tls, Path) else None
            server = Server(link.address, None, authority or link.tls)
            # Any role's link may try, and the server says what its token can do.
            game, token = str(replace(link, role="host")), link.token
        if not token and not server.api_key:
            raise Failure("give the server's --api-key, or the game's host --token")
        with server.client() as client:
            command(client.host(game, token), **rest)

    return run
