"""The options of a contest, and the bots that it names."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from kosyak.bots.programs.hand_ins import LITTER
from kosyak.bots.programs.loading import MOVE_SECONDS, named
from kosyak.engine import Rules
from kosyak.internal.headings import CommandWithHeadings
from kosyak.internal.options import options_of
from kosyak.internal.parameters import FileName, server_option, tls_ca_option, tls_option
from kosyak_cli.options import (
    BOT_HELP,
    api_key_option,
    move_timeout_option,
    rule_options,
)

_Command = Callable[..., None]


def bots_by_name(texts: Iterable[str]) -> dict[str, str]:
    bots: dict[str, str] = {}
    for name, bot in map(named, texts):
        if any("\ud800" <= char <= "\udfff" for char in name):
            raise click.UsageError(f"{name!r} is not valid text: name that bot, as in NAME=BOT.")
        if bots.setdefault(name, bot) != bot:
            raise click.UsageError(f"Two different bots have the name {name!r}: write NAME=BOT.")
    return bots


def _without_litter(ctx: click.Context, param: click.Parameter, bots: Iterable[str]) -> list[str]:
    """The shell's class/*/ brings along what an archive or a tool has left there."""
    return [bot for bot in bots if Path(bot).name not in LITTER]


def _checked_seed(ctx: click.Context, param: click.Parameter, seed: str | None) -> str | None:
    if seed is not None and not (1 <= len(seed) <= 200 and seed.isprintable()):
        raise click.UsageError("--seed must be 1 to 200 printable characters.")
    return seed


def _as_bytes(ctx: click.Context, param: click.Parameter, size: str | None) -> int | None:
    if size is None:
        return None
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?:([MG])(?:i?B)?)?", size.strip(), re.IGNORECASE)
    megabytes = float(match[1]) * (1024 if match[2] in ("G", "g") else 1) if match else 0
    if not 32 <= megabytes <= 2**24:
        raise click.UsageError("--memory takes a size of 32M or more, such as 500M or 2G.")
    return int(megabytes) << 20


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_FOLDER = FileName(file_okay=False)
_OPTIONS = [
    click.argument(
        "bots", nargs=-1, required=True, callback=_without_litter, metavar="BOT BOT [BOT]..."
    ),
    click.option(
        "--save", type=_FOLDER, help="A folder for every game, each bot's log and a results page."
    ),
    click.option("--resume", is_flag=True, help="Go on with the contest that --save holds."),
    click.option(
        "--seed",
        callback=_checked_seed,
        help="Any text. It fixes deals and luck.  [default: a secret, printed at the end]",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1, 256),
        default=_cores,
        help="Bots that think at once. More do little for bots that answer instantly.  "
        "[default: one a core]",
    ),
    move_timeout_option(MOVE_SECONDS, "A bot that takes longer over a move forfeits the game."),
    click.option(
        "--memory",
        callback=_as_bytes,
        metavar="SIZE",
        help="A bot that uses more, such as 500M or 2G, forfeits the game. Its child processes "
        "count too.",
    ),
    click.option(
        "--forfeits",
        type=_FOLDER,
        default="forfeits",
        show_default=True,
        help="Where forfeited games are saved, without --save.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the results as JSON."),
    server_option(
        "Where the players with an @ID are. If you type it, any contest is played on this server, "
        "which keeps the games. The bots still run here.",
        may_go_unused=True,
    ),
    api_key_option,
    tls_option,
    tls_ca_option,
]


_HEADINGS = {
    "Limits and forfeits": ("move_timeout", "memory", "jobs", "forfeits"),
    "Rules": tuple(options_of(Rules)),
    "On a server": ("server", "api_key", "tls"),
}


def contest_command(function: _Command) -> click.Command:
    return click.command(cls=CommandWithHeadings, headings=_HEADINGS, epilog=BOT_HELP)(function)


def contest_options(command: _Command) -> _Command:
    """The command takes `bots`, and hands all the other `**options` to `Contest`."""
    command = rule_options(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
