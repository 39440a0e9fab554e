"""Options that several commands share."""

import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
from click.core import ParameterSource

from kosyak.bots import BUILT_IN
from kosyak.engine import Rules
from kosyak.internal.options import options_of

T = TypeVar("T")

BOT_HELP = (
    f"A BOT is {', '.join(BUILT_IN)}, a folder, file.py:function, module:function or "
    "'cmd:a command'. Write NAME=BOT to give it a name."
)
NO_TIME_LIMIT = 10**9
"""For a bot that only its own author waits for."""
_WATCHABLE_PACE = 0.3


def at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def not_blank(ctx: click.Context, param: click.Parameter, value: T) -> T:
    """A shell variable that came out empty must not stand for a default, which may allow more."""
    if value is not None and not str(value).strip():
        raise click.BadParameter("it is blank.")
    # click takes an empty variable for one that is not set.
    is_default = ctx.get_parameter_source(param.name or "") is ParameterSource.DEFAULT
    if is_default and isinstance(param.envvar, str) and param.envvar in os.environ:
        raise click.BadParameter(f"{param.envvar} is set, but empty.")
    return value


def _first_key(ctx: click.Context, param: click.Parameter, keys: str | None) -> str | None:
    """While keys rotate, the server's own KOSYAK_API_KEY holds two."""
    return keys.split()[0] if not_blank(ctx, param, keys) and keys else None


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

api_key_option = click.option(
    "--api-key",
    callback=_first_key,
    envvar="KOSYAK_API_KEY",
    show_envvar=True,
    help="If the server has one. Prefer the variable, which `ps` does not show.",
)

tls_option = click.option(
    "--tls/--no-tls",
    default=None,
    envvar="KOSYAK_TLS",
    show_envvar=True,
    help="Use TLS, or plain text.  [default: TLS, unless the server is on this machine]",
)

tls_ca_option = click.option(
    "--tls-ca",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=not_blank,
    envvar="KOSYAK_TLS_CA",
    show_envvar=True,
    help="Use TLS, and trust the authority in this PEM file.",
)
