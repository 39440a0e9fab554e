"""Options that several commands share."""

import math
import sys
from collections.abc import Callable
from pathlib import Path

import click

from kosyak.bots import BUILT_IN
from kosyak.engine import Rules
from kosyak.internal.options import options_of
from kosyak.internal.text_files import read_text

BOT_HELP = (
    f"A BOT is {', '.join(BUILT_IN)}, file.py:function, module:function or 'cmd:a command'. "
    "Write NAME=BOT to give it a name."
)
NO_TIME_LIMIT = 10**9
"""For a bot that only its own author waits for."""
_WATCHABLE_PACE = 0.3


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


def _checked_authority(
    ctx: click.Context, param: click.Parameter, file: Path | None
) -> Path | None:
    # gRPC would only say that it "failed to create security handshaker".
    if file and "-----BEGIN CERTIFICATE-----" not in read_text(file):
        raise click.BadParameter("the file holds no certificate in PEM form.")
    return file


def rule_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds a flag for each rule option. The command takes `**options`, for `Rules(**options)`."""
    for name, option in reversed(list(options_of(Rules).items())):
        command = click.option(
            f"--{name.replace('_', '-')}",
            type=click.IntRange(1, option.most) if option.most else bool,
            is_flag=not option.most,
            metavar="N",
            default=getattr(Rules(), name),
            show_default=True,
            help=f"{option.phrase.capitalize()}.",
        )(command)
    return command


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

tls_ca_option = click.option(
    "--tls-ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_checked_authority,
    envvar="KOSYAK_TLS_CA",
    show_envvar=True,
    help="Use TLS, and trust the authority in this PEM file.",
)
