"""`kosyak arena`: which bot is better, and how sure is that?"""

import math
from typing import Any

import click

from kosyak.bots.programs.loading import named
from kosyak.internal.terminal import Failure
from kosyak_cli.contest.names import REMOTE
from kosyak_cli.contest.options import bots_by_name, contest_command, contest_options
from kosyak_cli.contest.running import Contest


@contest_command
@click.option(
    "--games",
    type=click.IntRange(1, 10_000_000),
    default=1000,
    show_default=True,
    help="Rounded up, so that every bot plays every hand of each deal.",
)
@click.option(
    "--baseline",
    metavar="BOT",
    help="Play each game again with this bot in place of the first, and compare the two.",
)
@contest_options
def arena(bots: list[str], games: int, baseline: str | None, **options: Any) -> None:
    """Play 2 to 5 bots against each other, and compare them.

    A bot that is named more than once gets one row, with the mean of its seats. With --baseline,
    the opponents' rows count only their games with the first bot.
    """
    if not 2 <= len(bots) <= 5:
        raise click.UsageError(f"Name 2 to 5 bots, one for each seat, not {len(bots)}.")
    table, by_name, paired = tuple(named(bot)[0] for bot in bots), bots_by_name(bots), None
    if any(by_name[name].startswith(REMOTE) and table.count(name) > 1 for name in table):
        raise click.UsageError("A remote player can have only one seat at a table.")
    if baseline is not None:
        if table[0] in table[1:]:
            raise click.UsageError("With --baseline, give the first bot its own name: new=BOT.")
        ((name, old),) = bots_by_name([baseline]).items()
        while name in by_name:
            name += " (baseline)"
        by_name[name], paired = old, (table[0], name)
    with Contest(by_name, len(table), ranked=False, **options) as contest:
        for reason in contest.load().values():
            raise Failure(reason)
        names = contest.names
        table = tuple(name for typed, name in names.items() for _ in range(table.count(typed)))
        paired = paired and (names[paired[0]], names[paired[1]])
        contest.run([table] * math.ceil(games / len(table)), paired)
