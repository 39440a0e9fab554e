"""`kosyak games`: a server's games, from the shell."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from types import EllipsisType
from typing import Literal

import click

from kosyak.internal.headings import GroupWithHeadings
from kosyak.internal.parameters import Decorator, duration_between, not_blank
from kosyak.internal.terminal import printable
from kosyak_cli import game_facts
from kosyak_cli.connecting import Server, as_host, on_a_server
from kosyak_cli.files import write_new
from kosyak_cli.options import at_keyboard
from kosyak_client import ClockStarted, GameSummary, Host, Player

_Filter = str | EllipsisType


def _labels(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
        if labels.setdefault(key, value) != value:
            raise click.BadParameter(f"{key!r} has two values, and no game can match both.")
    return labels


def _filter_option(flag: str, help: str) -> Decorator:
    return click.option(
        flag, metavar="ID", callback=lambda *given: not_blank(*given) or ..., help=help
    )


_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask, even at a terminal.")
_label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_labels,
    metavar="KEY=VALUE",
    help="Only games with this label. Repeat to require more.",
)


_HEADINGS = {
    "Look": ("list", "show", "waiting", "export"),
    "Run a game": ("abort", "resign", "change-seat", "stop-clock", "start-clock"),
    "Tokens": ("issue-token", "revoke-tokens", "replace-token"),
    "Erase": ("delete", "forget"),
}


@click.group(cls=GroupWithHeadings, headings=_HEADINGS)
def games() -> None:
    """List and manage the games on a server.

    GAME is a game's id, or its host's link, which also names the server and the token.
    """


@games.command("list")
@_label_option
@_filter_option("--player", "Only games with this player id.")
@click.option("--state", type=click.Choice(["live", "finished"]), help="Only games in this state.")
@_filter_option("--table", "Only this table's games.")
@click.option("--limit", type=click.IntRange(1, 2**31), metavar="N", help="Stop after N games.")
@_json_option
@on_a_server
def list_games(
    server: Server,
    labels: dict[str, str],
    player: _Filter,
    state: Literal["live", "finished"] | None,
    table: _Filter,
    limit: int | None,
    as_json: bool,
) -> None:
    """List games, newest first."""
    with server.client() as client:
        found = client.list_games(labels=labels, player_id=player, state=state, table_id=table)
        _print_summaries(islice(found, limit), as_json)


@games.command()
@_label_option
@_filter_option("--player", "Only games that wait for this player.")
@_json_option
@on_a_server
def waiting(server: Server, labels: dict[str, str], player: _Filter, as_json: bool) -> None:
    """List the games that wait for a player's move."""
    with server.client() as client:
        found: dict[str, GameSummary] = {}
        poll = partial(client.poll_waiting_games, labels=labels, player_id=player)
        page = poll()
        # Until a page is all repeats, since on a busy server new turns never stop coming.
        while not found.keys() >= {game.game_id for game in page.games}:
            found |= {game.game_id: game for game in page.games}
            page = poll(page.cursor)
        _print_summaries(found.values(), as_json)


def _print_summaries(found: Iterable[GameSummary], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps([game_facts.summary_as_json(game) for game in found], indent=2))
        return
    count = 0
    for count, game in enumerate(found, 1):
        if count == 1:
            click.echo(game_facts.summary_heading(game))
        click.echo(game_facts.summary_line(game))
    if not count:
        click.echo("No games found.", err=True)


@games.command()
@click.option("--latest", is_flag=True, help="Show the latest game at GAME's table.")
@_json_option
@as_host
def show(host: Host, latest: bool, as_json: bool) -> None:
    """Show how a game stands."""
    host = host.latest_game() if latest else host
    view, host_data = host.view(), host.host_data()
    if as_json:
        click.echo(json.dumps(game_facts.view_as_json(view, host_data), indent=2))
    else:
        click.echo("\n".join(game_facts.view_lines(view, host_data)))


@games.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="Write this new file, not to standard output.",
)
@as_host
def export(host: Host, output: str) -> None:
    """Write a finished game's record."""
    record = host.export()
    if output == "-":
        click.echo(record.encode(), nl=False)  # As bytes: UTF-8 whatever the terminal's encoding.
    else:
        write_new(Path(output), record)


@games.command()
@as_host
def abort(host: Host) -> None:
    """End a game with no winner."""
    host.abort()
    click.echo(f"Aborted {host.game_id}.")


@games.command()
@click.option("--seat", type=click.IntRange(0, 4), required=True, help="The seat, from 0.")
@as_host
def resign(host: Host, seat: int) -> None:
    """Resign a seat, as for a walkover."""
    host.resign(seat)
    click.echo(f"Resigned seat {seat} of {host.game_id}.")


@games.command()
@as_host
def stop_clock(host: Host) -> None:
    """Pause a game's turn clock, or its wait for latecomers."""
    host.stop_clock()
    _tell_of_clock(host)


@games.command()
@click.option("--without-latecomers", is_flag=True, help="End the wait, even if it was paused.")
@as_host
def start_clock(host: Host, without_latecomers: bool) -> None:
    """Undo stop-clock, or else start a game's turn clock."""
    host.start_clock(without_latecomers=without_latecomers)
    _tell_of_clock(host)


def _tell_of_clock(host: Host) -> None:
    update = next(host.updates())
    view, has_started = update.view, ClockStarted() in (event.kind for event in update.events)
    state = "is running" if has_started else "waits for latecomers"
    state = "is stopped" if view.clock_stopped else state
    click.echo(f"The clock {state}." if view.turn_timeout else "This game has no clock.")


@games.command()
@click.option("--seat", type=click.IntRange(0, 4), help="The seat, from 0.")
@click.option("--role", type=click.Choice(["host", "spectator"]), help="In place of a seat.")
@as_host
def replace_token(host: Host, seat: int | None, role: Literal["host", "spectator"] | None) -> None:
    """Revoke a token, and print a link with a new one."""
    if seat is not None and role is None:
        click.echo(printable(host.replace_token(seat).link))
    elif role is not None and seat is None:
        click.echo(printable(host.replace_token(role=role).link))
    else:
        raise click.UsageError("Give either --seat or --role.")


@games.command()
@click.option("--player", metavar="ID", callback=not_blank, help="It plays this player's seats.")
@click.option(
    "--reader", is_flag=True, help="It reads results, and lists, watches and exports games."
)
@click.option(
    "--ttl", type=duration_between("1s", "365d"), help="How long it lasts.  [default: 1d]"
)
@on_a_server
def issue_token(server: Server, player: str | None, reader: bool, ttl: float | None) -> None:
    """Print a token for a player, or for a job that only reads."""
    if reader == (player is not None):
        raise click.UsageError("Give either --player or --reader.")
    with server.client() as client:
        issued = client.issue_token(player, reader=reader, ttl=ttl)
    click.echo(printable(issued.token))
    click.echo(f"It expires at {issued.expire_time:%Y-%m-%d %H:%M} UTC.", err=True)


@games.command()
@click.argument("player")
@on_a_server
def revoke_tokens(server: Server, player: str) -> None:
    """Take back every token that issue-token has made for a player.

    PLAYER is the player's id. For a seat's own token or link, use replace-token.
    """
    with server.client() as client:
        client.revoke_tokens(player)
    click.echo(printable(f"Revoked the issued tokens of {player}."))


@games.command()
@_yes_option
@as_host
def delete(host: Host, yes: bool) -> None:
    """Erase a game for good."""
    if at_keyboard() and not yes:
        click.confirm(f"Erase {host.game_id} for good?", abort=True)
    host.delete()
    click.echo(f"Deleted {host.game_id}.")


@games.command()
@click.option("--seat", type=click.IntRange(0, 4), required=True, help="The seat, from 0.")
@click.option("--name", default="", help="The newcomer's name.")
@click.option("--bot", default="", help="Seat this built-in bot.")
@click.option("--open", "is_open", is_flag=True, help="Make an invitation instead of a token.")
@click.option("--player", default="", metavar="ID", help="The newcomer's player id.")
@as_host
def change_seat(host: Host, seat: int, name: str, bot: str, is_open: bool, player: str) -> None:
    """Give a seat to someone else, and print their link.

    A seat that is taken is resigned, and the newcomer plays from the next game.
    """
    if not (name or bot or is_open or player):
        raise click.UsageError("Say who gets the seat, with --name, --player, --bot or --open.")
    newcomer = host.change_seat(seat, Player(name, bot, is_open), player_id=player)
    click.echo(printable(newcomer.link if newcomer else f"Seat {seat} goes to the bot {bot}."))


@games.command()
@click.argument("player")
@_yes_option
@on_a_server
def forget(server: Server, player: str, yes: bool) -> None:
    """Erase a player's name and id from every game.

    PLAYER is the player's id. Their live seats are resigned, and their tokens stop working.
    """
    if at_keyboard() and not yes:
        click.confirm(printable(f"Erase {player} from every game, for good?"), abort=True)
    with server.client() as client:
        client.forget_player(player)
    click.echo(printable(f"Forgot {player}."))
