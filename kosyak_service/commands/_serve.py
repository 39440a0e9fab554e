"""`kosyak serve`: its flags are the fields of `Settings`."""

import os
import re
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

import click
from click.core import ParameterSource

from kosyak.internal.headings import CommandWithHeadings
from kosyak_service._base.settings import Settings, StartupError

# Blank, each of these turns something off. For any other, a blank is a value that got lost on the
# way, and the default would mean no key, no TLS, no limit or another store.
_MAY_BE_BLANK = {
    *("http", "metrics", "open", "bot", "store_direct"),
    *("allow_anonymous", "allow_origin", "trusted_proxy"),
}
_LIMITS = "max_", "new_games_", "request_", "connection_", "cached_", "heartbeat", "bot_workers"


class _Serve(CommandWithHeadings):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Fails in one line, since a supervisor's log has no use for the usage text."""
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise StartupError(error.format_message()) from None


_OPTIONS: list[click.Parameter] = [
    click.Option(
        [f"--{setting.name.replace('_', '-')}"],
        envvar=f"KOSYAK_{setting.name.upper()}",
        show_envvar=True,
        show_default=bool(setting.default),
        **setting.metadata,
    )
    for setting in fields(Settings)
]


@click.command(cls=_Serve, params=_OPTIONS, headings={"Limits, seldom needed": _LIMITS})
@click.pass_context
def serve(context: click.Context, /, **options: Any) -> None:
    """Run the server.

    For the browser table, add --http 127.0.0.1:8080 --open.
    """
    for name in options.keys() - _MAY_BE_BLANK:
        is_blank = not os.environ.get(variable := f"KOSYAK_{name.upper()}", "unset").strip()
        if is_blank and context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            raise StartupError(f"{variable} is set but blank: give it a value, or unset it")
    _refuse_misspelt_variables([name.upper() for name in options])
    # Before gRPC loads. It writes plain text, and any stranger's failed handshake makes it.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if run_in_a_test := context.obj:
        run_in_a_test(**options)
        return
    # Imported here so that `kosyak --help` does not load gRPC.
    from kosyak_service._process.server import run

    run(Settings(**options))


def _refuse_misspelt_variables(names: list[str]) -> None:
    """Only near misses, since clients, Kubernetes and users have KOSYAK_ variables of their own."""
    for variable in os.environ.keys() - {f"KOSYAK_{name}" for name in names}:
        prefix, _, name = re.sub("_(FILE|PATH|URL)$", "", variable.upper()).partition("_")
        if prefix == "KOSYAK" and (meant := get_close_matches(name, names, cutoff=0.8)):
            raise StartupError(f"{variable} is not a setting: write KOSYAK_{meant[0]}, or unset it")
