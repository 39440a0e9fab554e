"""`kosyak watch`: a spectator in the terminal."""

from contextlib import suppress
from pathlib import Path

import click

from kosyak.internal.parameters import tls_ca_option
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_cli.table.live import follow
from kosyak_client import Spectator


@click.command()
@click.argument("link", envvar="KOSYAK_LINK")
@tls_ca_option
def watch(link: str, tls_ca: Path | None) -> None:
    """Follow a game on a server to its end.

    LINK is any of the game's links, or KOSYAK_LINK. No hand is shown before the end.
    """
    with (
        suppress(KeyboardInterrupt),
        errors_as_one_line(),
        Spectator.connect(link, tls=tls_ca) as spectator,
    ):
        follow(spectator)
