"""The options of a contest, and the bots that it names."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from kosyak.internal.bot_loading import named
from kosyak_cli._options import rule_options


def bots_by_name(texts: Iterable[str]) -> dict[str, str]:
    bots: dict[str, str] = {}
    for name, bot in map(named, texts):
        if any("\ud800" <= char <= "\udfff" for char in name):
            raise click.UsageError(f"{name!r} is not valid text: name that bot, as in NAME=BOT.")
        if bots.setdefault(name, bot) != bot:
            raise click.UsageError(f"Two different bots have the name {name!r}.")
    return bots


def _checked_seed(ctx: click.Context, param: click.Parameter, seed: str) -> str:
    if not (1 <= len(seed) <= 200 and seed.isprintable()):
        raise click.UsageError("--seed must be 1 to 200 printable characters.")
    return seed


def _checked_timeout(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
    if math.isnan(seconds):
        raise click.UsageError("--move-timeout must be a number of seconds, not nan.")
    return seconds


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_FOLDER = click.Path(file_okay=False, path_type=Path)
_OPTIONS = [
    click.option(
        "--seed",
        default="0",
        callback=_checked_seed,
        show_default=True,
        help="Any text. It fixes deals and luck.",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1, 256),
        default=_cores,
        help="Games at once.  [default: one a core]",
    ),
    click.option(
        "--move-timeout",
        type=click.FloatRange(0.01, 86_400),
        default=10,
        callback=_checked_timeout,
        show_default=True,
        metavar="SECONDS",
        help="A bot that takes longer over a move forfeits the game.",
    ),
    click.option(
        "--save", type=_FOLDER, help="A folder for every game, each bot's log and a results page."
    ),
    click.option(
        "--forfeits",
        type=_FOLDER,
        default="forfeits",
        show_default=True,
        help="Where forfeited games are saved, without --save.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the results as JSON."),
]


def contest_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command takes them as `**options`, and hands them to `Contest`."""
    command = rule_options(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
