"""`kosyak games`: a server's games, from the shell."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import click

from kosyak.internal.terminal import Failure
from kosyak_cli import _game_facts
from kosyak_cli._files import save_record
from kosyak_cli._options import tls_ca_option
from kosyak_cli._prompt import at_keyboard
from kosyak_cli._sdk_errors import errors_as_one_line
from kosyak_client import Client, Host, Link

# Long enough for a hiccup, and short enough for a person who mistyped the address.
_RETRY_SECONDS = 2

_Command = Callable[..., None]


@dataclass(frozen=True)
class _Server:
    address: str
    api_key: str | None
    tls: bool | Path

    def client(self) -> Client:
        return Client(self.address, api_key=self.api_key, tls=self.tls, retry_for=_RETRY_SECONDS)


def _on_a_server(command: _Command) -> _Command:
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
            command(_Server(server, first_key, tls_ca or tls), **rest)

    return run


def _as_host(command: _Command) -> _Command:
    """Adds what names one game and proves the right to it, and passes its host."""

    @_on_a_server
    @click.argument("game")
    @click.option(
        "--token",
        envvar="KOSYAK_TOKEN",
        show_envvar=True,
        help="The game's host token, in place of an API key.",
    )
    @wraps(command)
    def run(server: _Server, game: str, token: str | None, **rest: Any) -> None:
        if "://" in game:
            link = Link.parse(game)
            authority = server.tls if isinstance(server.tls, Path) else None
            server = _Server(link.address, None, authority or link.tls)
            game, token = link.game_id, link.token
        if not token and not server.api_key:
            raise Failure("give the server's --api-key, or the game's host --token")
        with server.client() as client:
            command(client.host(game, token), **rest)

    return run


def _labels(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
        if labels.setdefault(key, value) != value:
            raise click.BadParameter(f"{key!r} has two values, and no game can match both.")
    return labels


_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def games() -> None:
    """List, show, export, abort and delete games.

    GAME is a game's id, or its host's kosyak:// link, which also names the server and the token.
    """


@games.command("list")
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_labels,
    metavar="KEY=VALUE",
    help="Only games with this label. Repeat to require more.",
)
@click.option("--player", default="", metavar="ID", help="Only games with this player id.")
@click.option("--state", type=click.Choice(["live", "finished"]), help="Only games in this state.")
@click.option("--limit", type=click.IntRange(1, 2**31), metavar="N", help="Stop after N games.")
@_json_option
@_on_a_server
def list_games(
    server: _Server,
    labels: dict[str, str],
    player: str,
    state: Literal["live", "finished"] | None,
    limit: int | None,
    as_json: bool,
) -> None:
    """List games, newest first."""
    with server.client() as client:
        found = islice(client.list_games(labels=labels, player_id=player, state=state), limit)
        if as_json:
            click.echo(json.dumps([_game_facts.summary_as_json(game) for game in found], indent=2))
            return
        count = 0
        for count, game in enumerate(found, 1):
            if count == 1:
                click.echo(_game_facts.summary_heading(game))
            click.echo(_game_facts.summary_line(game))
        if not count:
            click.echo("No games found.", err=True)


@games.command()
@_json_option
@_as_host
def show(host: Host, as_json: bool) -> None:
    """Show how a game stands."""
    view, host_data = host.view(), host.host_data()
    if as_json:
        click.echo(json.dumps(_game_facts.view_as_json(view, host_data), indent=2))
    else:
        click.echo("\n".join(_game_facts.view_lines(view, host_data)))


@games.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="Write here, not to standard output.",
)
@_as_host
def export(host: Host, output: str) -> None:
    """Write a finished game's record."""
    record = host.export()
    if output == "-":
        click.echo(record.encode(), nl=False)  # As bytes: UTF-8 whatever the terminal's encoding.
    else:
        save_record(record, Path(output))


@games.command()
@_as_host
def abort(host: Host) -> None:
    """End a game with no winner."""
    host.abort()
    click.echo(f"Aborted {host.game_id}.")


@games.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even at a terminal.")
@_as_host
def delete(host: Host, yes: bool) -> None:
    """Erase a game for good."""
    if at_keyboard() and not yes:
        click.confirm(f"Erase {host.game_id} for good?", abort=True)
    host.delete()
    click.echo(f"Deleted {host.game_id}.")
