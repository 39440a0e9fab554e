"""`kosyak ask`: why did a bot lose?"""

import json
import math
import os
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from kosyak.bots.programs.loading import MOVE_SECONDS, BotError, is_command, named
from kosyak.bots.programs.program import Program
from kosyak.internal.terminal import Failure, printable
from kosyak_cli.files import is_folder
from kosyak_cli.options import BOT_HELP, ask_command, move_timeout_option
from kosyak_cli.review.games import game_in, games_in, verified
from kosyak_cli.review.report import report_on, show_game, show_games
from kosyak_cli.review.turn import ask_turn

_SECONDS_TO_READ, _SECONDS_TO_JUDGE = 3, 8


@click.command(epilog=BOT_HELP)
@click.argument("text", metavar="BOT")
@click.argument("file", metavar="RECORD|FOLDER")
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Run the bot on this turn.")
@click.option("--seat", type=click.IntRange(0, 4), help="Whose moves to list, if it is not clear.")
@click.option("--all", "whole", is_flag=True, help="Judge every lost game, however long it takes.")
@click.option("--pdb", "debug", is_flag=True, help="Run it in Python's debugger. Needs --turn.")
@move_timeout_option(
    MOVE_SECONDS, "Stop a bot that takes longer over a move, and say where it was."
)
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def ask(
    text: str,
    file: str,
    turn: int | None,
    seat: int | None,
    whole: bool,
    debug: bool,
    move_timeout: float,
    as_json: bool,
) -> None:
    """Say why a bot lost saved games, or run it on one turn.

    It lists the bot's forfeits, and then its costliest moves as strong judges them. It takes the
    seat that has the bot's name, or else the only seat that lost. In a folder, it judges as many of
    the lost games as it can in about ten seconds.

    With --turn, the bot has seen the earlier turns and has the luck that it had in the contest, so
    it makes the same move. breakpoint() works, and an exception gives a full traceback.
    """
    name, bot = named(text)
    if debug and (turn is None or is_command(bot) or file == "-" or as_json):
        raise click.UsageError(
            "--pdb needs --turn, a Python bot, a record in a file and no --json."
        )
    if turn and is_folder(file):
        raise click.UsageError("--turn needs one record, not a folder.")
    try:
        if turn:
            ask_turn(bot, verified(file), turn, seat, move_timeout, debug=debug, as_json=as_json)
        else:
            _review(name, bot, file, seat, move_timeout, whole=whole, as_json=as_json)
    except BotError as error:
        for line in "".join(getattr(error, "__notes__", ())).splitlines():
            click.echo(printable(line), err=True)
        raise Failure(str(error)) from None


def _review(
    name: str, bot: str, file: str, seat: int | None, timeout: float, *, whole: bool, as_json: bool
) -> None:
    to_read, to_judge = (math.inf, math.inf) if whole else (_SECONDS_TO_READ, _SECONDS_TO_JUDGE)
    with closing(Program.of(bot, timeout, log=Path(os.devnull))) as program:
        program.start()
        if of_many := is_folder(file):
            games, are_all = games_in(file, name, seat, to_read)
            judged = [game for game in games if game.was_outplayed]
        else:
            games = judged = [game_in(file, name, seat)]
            are_all = True
        report = report_on(program, games, judged, to_judge) | {"is_sample": not are_all}
    hint = partial(ask_command, bot, move_timeout=timeout)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    elif of_many:
        show_games(report, name, hint)
    else:
        show_game(report, games[0], hint)
