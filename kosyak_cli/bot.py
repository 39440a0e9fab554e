"""`kosyak bot`: seats a bot in a live game."""

from functools import partial
from pathlib import Path

import click

from kosyak.internal.bot_loading import BotError, ask, load_bot
from kosyak.internal.terminal import Failure, printable, tolerate_any_encoding
from kosyak_cli._options import tls_ca_option
from kosyak_cli._sdk_errors import errors_as_one_line
from kosyak_client import Seat


@click.command()
@click.argument("name", metavar="BOT")
@click.argument("link", metavar="SEAT", envvar="KOSYAK_SEAT")
@tls_ca_option
def bot(name: str, link: str, tls_ca: Path | None) -> None:
    """Let a bot play one seat of a live game, to its end.

    BOT is random, greedy, strong, file.py:function or module:function.

    SEAT is the seat's link. It holds a token, so on a shared machine put it in KOSYAK_SEAT.
    """
    tolerate_any_encoding()
    try:
        play = partial(ask, load_bot(name))
    except BotError as error:
        raise Failure(str(error)) from None
    with errors_as_one_line(), Seat.connect(link, tls=tls_ca or False) as seat:
        if seat.view().is_newcomer:
            seat = seat.latest_game()
        view = seat.view()
        if view.is_newcomer:
            raise Failure("this seat is yours from the next game, which has not been dealt yet")
        number = view.seat
        click.echo(printable(f"{name} plays seat {number} of game {seat.game_id}."))
        try:
            result = seat.run(play)
        except BotError as error:
            raise Failure(f"{name} {error}. The seat waits: run this again to go on.") from None
    winners = ", ".join(f"seat {winner}" for winner in result.winners) or "nobody"
    verdict = "won" if number in result.winners else "did not win"
    click.echo(printable(f"{name} {verdict}. The game ended {result.reason}, won by {winners}."))
