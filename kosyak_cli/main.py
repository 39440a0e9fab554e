"""Finds the subcommands, and imports only the one that runs."""

import os
from importlib import import_module

import click

from kosyak.internal.terminal import tolerate_any_encoding

# Each module defines a click command of the same name.
_MODULE_OF_COMMAND = {
    "demo": "kosyak_cli.commands.demo",
    "play": "kosyak_cli.commands.play",
    "watch": "kosyak_cli.commands.watch",
    "serve": "kosyak_service.commands",
    "games": "kosyak_cli.commands.games",
    "replay": "kosyak_cli.commands.records",
    "verify": "kosyak_cli.commands.records",
    "bot": "kosyak_cli.commands.bot",
    "arena": "kosyak_cli.commands.arena",
    "tournament": "kosyak_cli.commands.tournament",
    "ask": "kosyak_cli.commands.ask",
    "health": "kosyak_service.commands",
    "backup": "kosyak_service.commands",
    "restore": "kosyak_service.commands",
}


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Here, since --help prints before any command runs.
        tolerate_any_encoding()
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        if cmd_name != "serve":
            # Before gRPC loads: it would log each failed handshake, and bury our one line.
            os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        command: click.Command = getattr(import_module(_MODULE_OF_COMMAND[cmd_name]), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kosyak")
def main() -> None:
    """Kosyak (Косяк), the Russian card game: a referee, bots and tools."""
