"""`kosyak bot`: seats a bot in a live game, or in all of one player's games."""

import asyncio
import math
import shlex
from contextlib import closing
from pathlib import Path

import click

from kosyak.bots.programs.loading import named
from kosyak.internal.parameters import is_typed, not_blank, server_option, tls_ca_option, tls_option
from kosyak.internal.terminal import Failure
from kosyak_cli.online.player import OnlinePlayer
from kosyak_cli.online.sitting import Crash, Sitter
from kosyak_cli.options import BOT_HELP, move_timeout_option
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_cli.seats import agree_to_the_next_game, seated
from kosyak_client import AsyncClient, AsyncSeat, Tls

_PLAYERS_MOVE_SECONDS = 30
"""One move holds up all the player's other games."""


@click.command(epilog=BOT_HELP)
@click.argument("text", metavar="BOT")
@click.argument("link", metavar="[SEAT]", envvar="KOSYAK_SEAT", required=False)
@click.option(
    "--stay",
    is_flag=True,
    help="Agree to each rematch. With a token, that is at the player's last 100 tables.",
)
@server_option("Where the player's games are.")
@click.option(
    "--token", callback=not_blank, envvar="KOSYAK_TOKEN", show_envvar=True, help="A player's token."
)
@move_timeout_option(
    None,
    "A move that takes longer counts as a crash.  "
    f"[default: {_PLAYERS_MOVE_SECONDS}s with a token, and no limit with SEAT]",
)
@tls_option
@tls_ca_option
def bot(
    text: str,
    link: str | None,
    stay: bool,
    server: str,
    token: str | None,
    move_timeout: float | None,
    tls: bool | None,
    tls_ca: Path | None,
) -> None:
    """Let a bot play one seat of a live game, or every seat of one player.

    SEAT is the link of a seat or an invitation, also one from the browser. It holds a token, so on
    a shared machine put it in KOSYAK_SEAT. With a player's token in place of SEAT, the bot stays
    online, and plays that player's games as they appear.
    """
    token = (token or "").strip()
    if is_typed("token") or is_typed("server"):
        if is_typed("link") or (link and not token):
            raise click.UsageError("A link names its own server and token: give it alone.")
        link = None
    if link is None and not token:
        raise click.UsageError("Give a seat's link, or a player's token in KOSYAK_TOKEN.")
    if link is None and "://" in token:
        raise click.UsageError("That token is a link: give it after the bot, or in KOSYAK_SEAT.")
    if link and link.strip().startswith("ki_"):
        raise click.UsageError("That is a token, not a link: put it in KOSYAK_TOKEN.")
    name, source = named(text)
    if link is None:
        move_timeout = move_timeout or _PLAYERS_MOVE_SECONDS
    with closing(Sitter(name, source, move_timeout)) as sitter, errors_as_one_line():
        # Loaded first, so that a bot with a mistake in it does not use an invitation up.
        sitter.load()
        if link is None:
            sitting = _as_a_player(sitter, server, token, tls_ca or tls, stay=stay)
        else:
            command = f"kosyak bot {shlex.quote(text)}{' --stay' * stay}"
            with seated(link, tls_ca or tls, name if name != source else "", command) as seat:
                sitting = _at_one_table(sitter, seat.link, tls_ca or tls, stay=stay)
        try:
            asyncio.run(sitting)
        except KeyboardInterrupt:
            if link and not stay:  # Otherwise this is the only way to leave.
                raise


async def _as_a_player(sitter: Sitter, server: str, token: str, tls: Tls, *, stay: bool) -> None:
    async with AsyncClient(server, api_key=token, tls=tls, retry_for=math.inf) as client:
        await OnlinePlayer(sitter, client, token, stay=stay).run()


async def _at_one_table(sitter: Sitter, link: str, tls: Tls, *, stay: bool) -> None:
    async with AsyncSeat.connect(link, tls=tls) as seat:
        while True:
            if not (await seat.view()).is_newcomer:
                try:
                    await sitter.play(seat)
                except Crash as crash:
                    waits = "The seat waits: run this again to go on."
                    Failure(f"{sitter.name} {crash}. {waits}").show()
                    crash.say_how_to_see_it()
                    raise click.exceptions.Exit(1) from None
            elif not stay:
                raise Failure(
                    "this seat is yours from the next game, which has not been dealt yet: "
                    "add --stay to wait for it"
                )
            if not stay:
                return
            click.echo("Waiting for the next game. Ctrl-C leaves.")
            seat = await agree_to_the_next_game(seat)
