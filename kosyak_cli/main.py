"""Lists the subcommands, and imports only the one that runs."""

import os
from importlib import import_module

import click

from kosyak.internal.headings import GroupWithHeadings
from kosyak.internal.terminal import tolerate_any_encoding

# The first sentence of each one's help, repeated here so that --help imports none of them.
_SUMMARIES = {
    "Play": {
        "play": "Play against bots, or in a seat on a server.",
        "watch": "Follow a game on a server to its end.",
        "demo": "Start a server, and watch bots play on it.",
    },
    "Run a server": {
        "serve": "Run the server.",
        "games": "List and manage the games on a server.",
        "health": "Ask a server whether it can take moves.",
        "backup": "Copy a SQLite store to a new FILE, even while it is in use.",
        "restore": "Make the backup FILE the SQLite store.",
    },
    "Write bots": {
        "arena": "Play 2 to 5 bots against each other, and compare them.",
        "tournament": "Rank any number of bots, each against all the others.",
        "ask": "Say why a bot lost saved games, or run it on one turn.",
        "bot": "Let a bot play one seat of a live game, or every seat of one player.",
    },
    "Read records": {
        "replay": "Show a game's record turn by turn.",
        "verify": "Check a record's deal, moves and result.",
    },
}
_OF_THE_SERVICE = ("serve", "health", "backup", "restore")


class _Commands(GroupWithHeadings):
    """Holds a stand-in for each command, and finds the real one when it is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Here, since --help prints before any command runs.
        tolerate_any_encoding()
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, _imported(name) if name else None, rest


def _imported(name: str) -> click.Command:
    if name != "serve":
        # Before gRPC loads: it would log each failed handshake, and bury our one line.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Before NumPy loads: on `strong`'s small arrays, more threads only take each other's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    module = "kosyak_service.commands" if name in _OF_THE_SERVICE else f"kosyak_cli.commands.{name}"
    command: click.Command = getattr(import_module(module), name)
    return command


@click.group(
    cls=_Commands,
    headings=_SUMMARIES,
    commands=[click.Command(n, help=s) for each in _SUMMARIES.values() for n, s in each.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kosyak")
def main() -> None:
    """Kosyak (Косяк), the Russian card game: a referee, bots and tools."""
