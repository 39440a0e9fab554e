"""Lists the subcommands, and imports only the one that runs."""

import os
from importlib import import_module

import click

from kosyak.internal.terminal import tolerate_any_encoding

# The first sentence of each one's help, repeated here so that --help imports none of them.
_SUMMARIES = {
    "demo": "Start a server, and watch bots play on it.",
    "play": "Play against bots, or in a seat on a server.",
    "watch": "Follow a game on a server to its end.",
    "serve": "Run the server.",
    "games": "List and manage the games on a server.",
    "replay": "Show a game's record turn by turn.",
    "verify": "Check a record's deal, moves and result.",
    "bot": "Let a bot play one seat of a live game, or every seat of one player.",
    "arena": "Play 2 to 5 bots against each other, and compare them.",
    "tournament": "Rank any number of bots, each against all the others.",
    "ask": "List a bot's costliest moves in saved games, or run it on one turn.",
    "health": "Ask a server whether it can take moves.",
    "backup": "Copy a SQLite store to a new FILE, even while it is in use.",
    "restore": "Make the backup FILE the SQLite store.",
}
_OF_THE_SERVICE = ("serve", "health", "backup", "restore")


class _Commands(click.Group):
    """Holds a stand-in for each command, and finds the real one when it is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Here, since --help prints before any command runs.
        tolerate_any_encoding()
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, _imported(name) if name else None, rest


def _imported(name: str) -> click.Command:
    if name != "serve":
        # Before gRPC loads: it would log each failed handshake, and bury our one line.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    module = "kosyak_service.commands" if name in _OF_THE_SERVICE else f"kosyak_cli.commands.{name}"
    command: click.Command = getattr(import_module(module), name)
    return command


@click.group(
    cls=_Commands,
    commands=[click.Command(name, help=summary) for name, summary in _SUMMARIES.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kosyak")
def main() -> None:
    """Kosyak (Косяк), the Russian card game: a referee, bots and tools."""
