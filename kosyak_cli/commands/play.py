"""`kosyak play`: a seat for a person."""

from pathlib import Path
from typing import Any

import click

from kosyak.engine import Rules
from kosyak.internal.parameters import FileName, is_typed, tls_ca_option
from kosyak_cli.options import BOT_HELP, pace_option, rule_options, seed_option
from kosyak_cli.table.local_play import play_locally
from kosyak_cli.table.prompt import Leave

_ONLY_WITHOUT_SERVER = ("against", "seed", "pace")


@click.command(epilog=BOT_HELP)
@click.argument("link", required=False, envvar="KOSYAK_SEAT")
@click.option(
    "--against",
    metavar="BOT",
    multiple=True,
    default=["greedy"],
    show_default=True,
    help="An opponent. Repeat for up to four.",
)
@seed_option
@pace_option
@rule_options
@click.option("--name", default="", help="Your name, in the record or in an invitation's seat.")
@click.option(
    "--record",
    type=FileName(dir_okay=False, readable=False),
    help="Save each game for `kosyak replay`. If FILE exists, the name gets a number.",
)
@tls_ca_option
def play(
    link: str | None,
    against: tuple[str, ...],
    seed: str | None,
    pace: float,
    name: str,
    record: Path | None,
    tls_ca: Path | None,
    **options: Any,
) -> None:
    """Play against bots, or in a seat on a server.

    With no LINK, you play bots right here. LINK is the link of a seat or an invitation, also one
    from the browser, or KOSYAK_SEAT. Type help at the prompt for the rules and how to write a card.
    """
    if len(against) > 4:
        raise click.UsageError("A table has at most five seats: give --against up to four times.")
    if len(name) > 64 or any("\ud800" <= char <= "\udfff" for char in name):
        raise click.UsageError("--name must be valid text of up to 64 characters.")
    if record and not record.parent.is_dir():
        raise click.UsageError(f"--record: there is no folder {str(record.parent)!r}.")
    for option in (*_ONLY_WITHOUT_SERVER, *options) if link is not None else ():
        if is_typed(option):
            flag = f"--{option.replace('_', '-')}"
            raise click.UsageError(f"{flag} does not go with a link: that table is already set.")
    try:
        if link is None:
            play_locally(name, against, Rules(**options), seed, pace, record)
        else:
            # Imported here, so that a game against bots starts without loading gRPC.
            from kosyak_cli.table.server_play import play_on_server

            play_on_server(link, name, tls_ca, record)
    except (Leave, KeyboardInterrupt):
        click.echo("\nYou left the table." + (" Your seat's link brings you back." if link else ""))
