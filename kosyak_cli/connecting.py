"""The options that name a server, or one game on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from kosyak.internal.parameters import not_blank, server_option, tls_ca_option, tls_option
from kosyak.internal.terminal import Failure
from kosyak_cli.options import api_key_option
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_client import Client, Host, Link, Tls

# Long enough for a hiccup, and short enough for a person who mistyped the address.
_RETRY_SECONDS = 2

_Command = Callable[..., None]


@dataclass(frozen=True)
class Server:
    address: str
    api_key: str | None
    tls: Tls

    def client(self) -> Client:
        return Client(self.address, api_key=self.api_key, tls=self.tls, retry_for=_RETRY_SECONDS)


def on_a_server(command: _Command) -> _Command:
    """Adds the options that name a server, and passes it as the first argument."""

    @server_option("The server's gRPC address.")
    @api_key_option
    @tls_option
    @tls_ca_option
    @wraps(command)
    def run(
        server: str, api_key: str | None, tls: bool | None, tls_ca: Path | None, **rest: Any
    ) -> None:
        with errors_as_one_line():
            command(Server(server, api_key, tls_ca or tls), **rest)

    return run


def as_host(command: _Command) -> _Command:
    """Adds what names one game and proves the right to it, and passes its host."""

    @on_a_server
    @click.argument("game")
    @click.option(
        "--token",
        callback=not_blank,
        envvar="KOSYAK_TOKEN",
        show_envvar=True,
        help="The game's host token, in place of an API key.",
    )
    @wraps(command)
    def run(server: Server, game: str, token: str | None, **rest: Any) -> None:
        if "://" in game:
            # Any role's link may try, and the server says what its token can do.
            link = Link.parse(game)
            link = link if link.host_token else replace(link, role="host")
            with Host.connect(str(link), tls=server.tls, retry_for=_RETRY_SECONDS) as host:
                command(host, **rest)
        elif token or server.api_key:
            with server.client() as client:
                command(client.host(game, token or ...), **rest)
        else:
            raise Failure("give the server's --api-key, or the game's host --token")

    return run
