"""Options that several commands share."""

import math
import sys

import click

_WATCHABLE_PACE = 0.4


def checked_pace(ctx: click.Context, param: click.Parameter, pace: float | None) -> float:
    if pace is None:
        return _WATCHABLE_PACE if sys.stdout.isatty() else 0
    if math.isnan(pace):  # It passes any range check.
        raise click.BadParameter("nan is not a number of seconds.")
    return pace


def _checked_seed(ctx: click.Context, param: click.Parameter, seed: str | None) -> str | None:
    if seed is not None and not (1 <= len(seed) <= 256 and seed.isprintable()):
        raise click.BadParameter("a seed is 1 to 256 printable characters.")
    return seed


pace_option = click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    callback=checked_pace,
    metavar="SECONDS",
    help=f"The pause before a bot's move.  [default: {_WATCHABLE_PACE} on a terminal, else 0]",
)

seed_option = click.option(
    "--seed", callback=_checked_seed, help="Any text. The same seed gives the same deal."
)
