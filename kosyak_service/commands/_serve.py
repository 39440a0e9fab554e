"""`kosyak serve`: its flags are the fields of `Settings`."""

import os
from dataclasses import fields
from typing import Any

import click

from kosyak_service._settings import Settings, StartupError


class _OneLineErrors(click.Command):
    """A supervisor's log has no use for the usage text."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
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


@click.command(cls=_OneLineErrors, params=_OPTIONS)
def serve(**options: Any) -> None:
    """Run the server."""
    # Before gRPC loads. It writes plain text, and any stranger's failed handshake makes it.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Imported here so that `kosyak --help` does not load gRPC.
    from kosyak_service._server import run

    run(Settings(**options))
