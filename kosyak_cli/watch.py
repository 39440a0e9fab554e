"""`kosyak watch`: a spectator in the terminal."""

from contextlib import suppress
from pathlib import Path

import click

from kosyak_cli._links import reached
from kosyak_cli._live import follow
from kosyak_cli._options import tls_ca_option


@click.command()
@click.argument("link", envvar="KOSYAK_LINK")
@tls_ca_option
def watch(link: str, tls_ca: Path | None) -> None:
    """Follow a game on a server to its end.

    LINK is any of the game's links, or KOSYAK_LINK. No hand is shown before the end.
    """
    with suppress(KeyboardInterrupt), reached(link, tls_ca) as table:
        follow(table.client.spectator(str(table.link)))
