"""`kosyak bot`: seats a bot in a live game, or in all of one player's games."""

import asyncio
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from kosyak.bots.programs.loading import BotError, named
from kosyak.bots.programs.program import Program
from kosyak.engine import Strategy
from kosyak.internal.terminal import Failure, printable
from kosyak_cli.contest.options import move_timeout_option
from kosyak_cli.online import stay_online
from kosyak_cli.options import BOT_HELP, NO_TIME_LIMIT, not_blank, tls_ca_option, tls_option
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_cli.seats import dealt_by_another, seated
from kosyak_client import Seat


@click.command(epilog=BOT_HELP)
@click.argument("text", metavar="BOT")
@click.argument("link", metavar="[SEAT]", envvar="KOSYAK_SEAT", required=False)
@click.option("--stay", is_flag=True, help="Also play each later game that is dealt at the table.")
@click.option(
    "--server",
    default="localhost:50051",
    show_default=True,
    callback=not_blank,
    envvar="KOSYAK_SERVER",
    show_envvar=True,
    metavar="HOST:PORT",
    help="Where the player's games are.",
)
@click.option(
    "--token", callback=not_blank, envvar="KOSYAK_TOKEN", show_envvar=True, help="A player's token."
)
@move_timeout_option(30, "With a player's token, it resigns a game in which a move takes longer.")
@tls_option
@tls_ca_option
def bot(
    text: str,
    link: str | None,
    stay: bool,
    server: str,
    token: str | None,
    move_timeout: float,
    tls: bool | None,
    tls_ca: Path | None,
) -> None:
    """Let a bot play one seat of a live game, or every seat of one player.

    SEAT is the link of a seat or an invitation, also one from the browser. It holds a token, so on
    a shared machine put it in KOSYAK_SEAT. With a player's token in place of SEAT, the bot stays
    online, and plays that player's games as they appear.
    """
    name, source = named(text)
    if link is None:
        if not token:
            raise click.UsageError("Give a seat's link, or a player's token in KOSYAK_TOKEN.")
        with (
            _loaded(source, move_timeout) as program,
            errors_as_one_line(),
            suppress(KeyboardInterrupt),
        ):
            asyncio.run(stay_online(name, program, server, token, tls_ca or tls))
        return
    command = f"kosyak bot {shlex.quote(text)}{' --stay' * stay}"
    # Loaded first, so that a bot with a mistake in it does not use an invitation up.
    with (
        _loaded(source, NO_TIME_LIMIT) as play,
        seated(link, tls_ca or tls, name if name != source else "", command) as seat,
    ):
        while True:
            if not seat.view().is_newcomer:
                _play(name, play, seat)
            elif not stay:
                raise Failure(
                    "this seat is yours from the next game, which has not been dealt yet: "
                    "add --stay to wait for it"
                )
            if not stay:
                return
            try:
                click.echo("Waiting for the next game. Ctrl-C leaves.")
                seat = dealt_by_another(seat)
            except KeyboardInterrupt:
                return


@contextmanager
def _loaded(source: str, timeout: float) -> Iterator[Program]:
    try:
        with closing(Program.of(source, timeout)) as program:
            program.start()
            yield program
    except BotError as error:
        raise Failure(str(error)) from None


def _play(name: str, play: Strategy, seat: Seat) -> None:
    number = seat.view().seat
    click.echo(printable(f"{name} plays seat {number} of game {seat.game_id}."))
    try:
        result = seat.run(play)
    except BotError as error:
        raise Failure(f"{name} {error}. The seat waits: run this again to go on.") from None
    winners = ", ".join(f"seat {winner}" for winner in result.winners) or "nobody"
    verdict = "won" if number in result.winners else "did not win"
    click.echo(printable(f"{name} {verdict}. The game ended {result.reason}, won by {winners}."))
