"""Options that several commands share."""

import shlex
import sys
from collections.abc import Callable

import click

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.loading import MOVE_SECONDS
from kosyak.engine import Rules
from kosyak.internal.options import options_of
from kosyak.internal.parameters import Decorator, duration_between, not_blank

BOT_HELP = (
    f"A BOT is {', '.join(BUILT_IN)}, a folder, file.py, file.py:function, module:function or "
    "'cmd:a command'. Write NAME=BOT to give it a name."
)
NO_TIME_LIMIT = 10**9
"""For a bot that only its own author waits for."""
PACE = duration_between("0", "1m")
_WATCHABLE_PACE = 0.3


def at_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask_command(bot: str, record: object, turn: int, move_timeout: float | None) -> str:
    """An indented line, to be typed to see the bot fail again."""
    limit = f" --move-timeout {move_timeout:g}" if move_timeout not in (None, MOVE_SECONDS) else ""
    return f"  kosyak ask {shlex.join([bot, str(record)])} --turn {turn}{limit}"


def _first_key(ctx: click.Context, param: click.Parameter, keys: str | None) -> str | None:
    """While keys rotate, the server's own KOSYAK_API_KEY holds two."""
    return keys.split()[0] if not_blank(ctx, param, keys) and keys else None


def _pace(ctx: click.Context, param: click.Parameter, pace: float | None) -> float:
    return _WATCHABLE_PACE * sys.stdout.isatty() if pace is None else pace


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
    type=PACE,
    callback=_pace,
    help=f"The pause before a bot's move.  [default: {_WATCHABLE_PACE}s on a terminal, else 0]",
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


def move_timeout_option(default: float | None, help: str) -> Decorator:
    return click.option(
        "--move-timeout",
        type=duration_between("10ms", "1d"),
        default=default and f"{default}s",
        show_default=True,
        help=help,
    )
