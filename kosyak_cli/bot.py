"""`kosyak bot`: seats a bot in a live game."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import click

from kosyak.engine import Strategy
from kosyak.internal.bot_loading import COMMAND, BotError, ask, load_bot, named
from kosyak.internal.programs.program import Program
from kosyak.internal.terminal import Failure, printable
from kosyak_cli._links import dealt_by_another, reached
from kosyak_cli._options import BOT_HELP, NO_TIME_LIMIT, tls_ca_option
from kosyak_client import Seat


@click.command(epilog=BOT_HELP)
@click.argument("text", metavar="BOT")
@click.argument("link", metavar="SEAT", envvar="KOSYAK_SEAT")
@click.option("--stay", is_flag=True, help="Also play each later game that is dealt at the table.")
@tls_ca_option
def bot(text: str, link: str, stay: bool, tls_ca: Path | None) -> None:
    """Let a bot play one seat of a live game, to its end.

    SEAT is the link of a seat or an invitation, also one from the browser. It holds a token, so on
    a shared machine put it in KOSYAK_SEAT.
    """
    name, source = named(text)
    # Loaded first, so that a bot with a mistake in it does not use an invitation up.
    with _loaded(source) as play, reached(link, tls_ca) as table:
        command = f"kosyak bot {shlex.quote(text)}{' --stay' * stay}"
        seat = table.take_seat(name if name != source else "", command)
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
def _loaded(source: str) -> Iterator[Strategy]:
    """A Python bot is the only one here, so this process is its own."""
    try:
        if not source.startswith(COMMAND):
            yield partial(ask, load_bot(source))
            return
        with closing(Program.of(source, NO_TIME_LIMIT)) as program:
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
