"""`kosyak arena`: which bot is better, and how sure is that?"""

import asyncio
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import click

from kosyak.internal.arena.entrants import Entrant
from kosyak.internal.arena.local import play_locally
from kosyak.internal.arena.schedule import Fixture, Outcome
from kosyak.internal.bot_loading import named
from kosyak.internal.terminal import Failure
from kosyak_cli._contest.options import bots_by_name, contest_options
from kosyak_cli._contest.running import Contest, Venue
from kosyak_cli._options import BOT_HELP, tls_ca_option


@click.command(epilog=BOT_HELP)
@click.argument("bots", nargs=-1, required=True, metavar="BOT BOT [BOT]...")
@click.option(
    "--games",
    type=click.IntRange(1, 10_000_000),
    default=1000,
    show_default=True,
    help="Rounded up, so that every bot plays every hand of each deal.",
)
@click.option(
    "--baseline",
    metavar="BOT",
    help="Play each game again with this bot in place of the first, and compare the two.",
)
@contest_options
@click.option("--server", metavar="HOST:PORT", help="Play the games there, over gRPC.")
@click.option("--api-key", envvar="KOSYAK_API_KEY", show_envvar=True, help="The server's key.")
@click.option(
    "--tls", is_flag=True, envvar="KOSYAK_TLS", show_envvar=True, help="Reach the server over TLS."
)
@tls_ca_option
def arena(
    bots: tuple[str, ...],
    games: int,
    baseline: str | None,
    server: str | None,
    api_key: str | None,
    tls: bool,
    tls_ca: Path | None,
    **options: Any,
) -> None:
    """Play 2 to 5 bots against each other, and compare them."""
    if not 2 <= len(bots) <= 5:
        raise click.UsageError(f"Name 2 to 5 bots, one for each seat, not {len(bots)}.")
    if server is not None and (not server.strip() or server.startswith(("http://", "https://"))):
        raise click.UsageError("--server takes HOST:PORT, such as localhost:50051.")
    table, by_name, paired = tuple(named(bot)[0] for bot in bots), bots_by_name(bots), None
    if baseline is not None:
        if table[0] in table[1:]:
            raise click.UsageError("With --baseline, give the first bot its own name: new=BOT.")
        ((name, old),) = bots_by_name([baseline]).items()
        while name in by_name:
            name += " (baseline)"
        by_name[name], paired = old, (table[0], name)
    venue: Venue = play_locally
    if server is not None:
        venue = partial(_play_on, server, api_key, tls_ca or tls)
    contest = Contest(by_name, ranked=False, **options)
    with contest.loaded() as not_loaded:
        for reason in not_loaded.values():
            raise Failure(reason)
        results = contest.run([table] * math.ceil(games / len(table)), {}, paired, venue)
    contest.conclude(results)


def _play_on(
    server: str,
    api_key: str | None,
    tls: bool | Path,
    fixtures: Iterable[Fixture],
    entrants: Mapping[str, Entrant],
    jobs: int,
    report: Callable[[Outcome], object],
) -> None:
    # Imported late: a local arena has no use for gRPC.
    from kosyak_cli._contest.on_server import play_on_server
    from kosyak_cli._sdk_errors import errors_as_one_line
    from kosyak_client import AsyncClient

    async def play() -> None:
        # While keys rotate, the server's own KOSYAK_API_KEY holds two.
        first_key = next(iter((api_key or "").split()), None)
        async with AsyncClient(server, api_key=first_key, tls=tls) as client:
            await play_on_server(client, fixtures, entrants, jobs, report)

    with errors_as_one_line():
        asyncio.run(play())
