"""`kosyak tournament`: ranks any number of bots."""

from typing import Any

import click

from kosyak.arena.schedule import tables_for
from kosyak.internal.terminal import Failure
from kosyak_cli.contest.options import bots_by_name, contest_command, contest_options
from kosyak_cli.contest.running import Contest


@contest_command
@click.option(
    "--players", type=click.IntRange(2, 5), default=2, show_default=True, help="Seats at a table."
)
@click.option(
    "--games",
    type=click.IntRange(1, 1_000_000),
    default=100,
    show_default=True,
    help="How many games any two bots play together. Rounded up, to keep the tables even.",
)
@contest_options
def tournament(bots: list[str], players: int, games: int, **options: Any) -> None:
    """Rank any number of bots, each against all the others.

    All bots play equally often. If there are too few games for every possible table, the bots that
    have met least are seated together.

    @ID enters the player with that id on a server, who runs `kosyak bot` elsewhere.
    """
    by_name = bots_by_name(bots)
    if len(by_name) < len(bots):
        raise click.UsageError("A bot is named twice. To enter it twice, write a=BOT b=BOT.")
    if len(bots) < players:
        raise click.UsageError(f"A table of {players} needs {players} bots or more.")
    with Contest(by_name, players, ranked=True, **options) as contest:
        not_loaded = contest.load()
        playing = [name for name in contest.names.values() if name not in not_loaded]
        if len(playing) < players:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in not_loaded.items())
            raise Failure(f"too few bots loaded for a table of {players}. {reasons}")
        contest.run(tables_for(playing, players, games))
