"""Files, durations and a server's address, read in the same way by every command."""

import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

T = TypeVar("T")
Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


class FileName(click.Path):
    """For a file or a folder that standard input or output cannot stand in for."""

    def __init__(self, **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-":
            self.fail("- would mean standard input or output: give a name here.", param, ctx)
        return super().convert(value, param, ctx)


def seconds_in(text: str, least: str, most: str) -> float:
    """Reads 30s, 1.5h and the like. A bare number is seconds."""
    if not _seconds(least) <= (seconds := _seconds(text)) <= _seconds(most):
        raise ValueError(
            f"{text!r} is not a time from {least} to {most}, such as 30s. "
            f"The units are {', '.join(_UNITS)}."
        )
    return seconds


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if match := re.fullmatch(r"(.+?)(ms|s|m|h|d)?", text.strip()):
            return float(match[1]) * _UNITS[match[2] or "s"]
    return math.nan


def duration_between(least: str, most: str) -> Callable[[str], float]:
    """The type of an option that gives seconds."""

    def duration(text: object) -> float:
        return seconds_in(str(text), least, most)

    return duration


def not_blank(ctx: click.Context, param: click.Parameter, value: T) -> T:
    """A shell variable that came out empty must not stand for a default, which may allow more."""
    if value is not None and not str(value).strip():
        raise click.BadParameter("it is blank.")
    # click takes an empty variable for one that is not set.
    is_default = ctx.get_parameter_source(param.name or "") is ParameterSource.DEFAULT
    if is_default and isinstance(param.envvar, str) and param.envvar in os.environ:
        raise click.BadParameter(f"{param.envvar} is set, but empty.")
    return value


def is_typed(name: str) -> bool:
    """Whether the command line gave this parameter, rather than a variable or its default."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def _blank_for_later(ctx: click.Context, param: click.Parameter, address: str) -> str:
    with suppress(click.BadParameter):
        return not_blank(ctx, param, address)
    return ""


def server_option(help: str, *, may_go_unused: bool = False) -> Decorator:
    """Where it may go unused, a blank is refused only by whatever connects to it."""
    return click.option(
        "--server",
        default="localhost:50051",
        show_default=True,
        callback=_blank_for_later if may_go_unused else not_blank,
        envvar="KOSYAK_SERVER",
        show_envvar=True,
        metavar="HOST:PORT",
        help=help,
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
    type=FileName(exists=True, dir_okay=False),
    callback=not_blank,
    envvar="KOSYAK_TLS_CA",
    show_envvar=True,
    help="Use TLS, and trust the authority in this PEM file.",
)
