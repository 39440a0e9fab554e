"""`kosyak arena`: which bot is better, and how sure is that?"""

import asyncio
import json
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from kosyak.engine import Rules
from kosyak.internal.arena.local import play_locally, started_workers
from kosyak.internal.arena.schedule import Fixture, Outcome, schedule
from kosyak.internal.arena.standings import Standing, standings
from kosyak.internal.arena.worker import ArenaError, Worker
from kosyak.internal.terminal import Failure, printable, tolerate_any_encoding
from kosyak_cli._files import save_record
from kosyak_cli._options import rule_options, tls_ca_option

_FORFEITS_SHOWN = 5


@click.command()
@click.argument("bots", nargs=-1, required=True, metavar="BOT BOT [BOT]...")
@click.option(
    "--games",
    type=click.IntRange(1, 10_000_000),
    default=1000,
    show_default=True,
    help="Rounded up, so that every bot plays every hand of each deal.",
)
@click.option("--seed", default="0", show_default=True, help="Any text. It fixes deals and luck.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes.  [default: one a core]")
@click.option(
    "--move-timeout",
    type=click.FloatRange(0.01, 86_400),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="A bot that takes longer over a move forfeits the game.",
)
@click.option(
    "--forfeits",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="forfeits",
    show_default=True,
    help="Where forfeited games are saved.",
)
@rule_options
@click.option("--server", metavar="HOST:PORT", help="Play the games there, over gRPC.")
@click.option("--api-key", envvar="KOSYAK_API_KEY", show_envvar=True, help="The server's key.")
@click.option(
    "--tls", is_flag=True, envvar="KOSYAK_TLS", show_envvar=True, help="Reach the server over TLS."
)
@tls_ca_option
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def arena(
    bots: tuple[str, ...],
    games: int,
    seed: str,
    jobs: int | None,
    move_timeout: float,
    folder: Path,
    server: str | None,
    api_key: str | None,
    tls: bool,
    tls_ca: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Play 2 to 5 bots against each other, and compare them.

    A BOT is random, greedy, strong, file.py:function or module:function.
    """
    if not 2 <= len(bots) <= 5:
        raise click.UsageError(f"Name 2 to 5 bots, one for each seat, not {len(bots)}.")
    if math.isnan(move_timeout):
        raise click.UsageError("--move-timeout must be a number of seconds, not nan.")
    if not (1 <= len(seed) <= 200 and seed.isprintable()):
        raise click.UsageError("--seed must be 1 to 200 printable characters.")
    if server is not None and (not server.strip() or server.startswith(("http://", "https://"))):
        raise click.UsageError("--server takes HOST:PORT, such as localhost:50051.")
    tolerate_any_encoding()
    deals = math.ceil(games / len(bots))
    games = deals * len(bots)
    rules = Rules(**options)
    outcomes: list[Outcome] = []
    errors = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    progress = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    bar = progress.add_task("Playing", total=games)

    def report(outcome: Outcome) -> None:
        if outcome.record:
            _save(outcome.record, _record_file(folder, outcome))
        outcomes.append(outcome)
        progress.advance(bar)

    try:
        with started_workers(bots, min(jobs or _cores(), games), move_timeout) as workers, progress:
            fixtures = schedule(bots, deals, seed, rules)
            if server is None:
                play_locally(fixtures, workers, report)
            else:
                asyncio.run(_play_on(server, api_key, tls_ca or tls, fixtures, workers, report))
    except ArenaError as error:
        raise Failure(str(error)) from None

    outcomes.sort(key=lambda outcome: outcome.fixture.number)
    table, forfeits = standings(bots, outcomes, workers), _forfeits(outcomes, folder)
    if as_json:
        results = {"seed": seed, "games": games, "deals": deals, "rules": asdict(rules)}
        results |= {"bots": [asdict(standing) for standing in table], "forfeits": forfeits}
        click.echo(json.dumps(results, indent=2))
    else:
        click.echo(f"Games: {games:,}   Deals: {deals:,}   Seed: {seed}")
        _show(table, forfeits)


async def _play_on(
    server: str,
    api_key: str | None,
    tls: bool | Path,
    fixtures: Iterable[Fixture],
    workers: list[Worker],
    report: Callable[[Outcome], None],
) -> None:
    # Imported late: a local arena has no use for gRPC.
    from kosyak_cli._sdk_errors import errors_as_one_line
    from kosyak_cli._server_arena import play_on_server
    from kosyak_client import AsyncClient

    # While keys rotate, the server's own KOSYAK_API_KEY holds two.
    first_key = next(iter((api_key or "").split()), None)
    with errors_as_one_line():
        async with AsyncClient(server, api_key=first_key, tls=tls) as client:
            await play_on_server(client, fixtures, workers, report)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _record_file(folder: Path, outcome: Outcome) -> Path:
    return folder / f"game-{outcome.fixture.number}.json"


def _save(record: str, file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"cannot make the folder {file.parent}: {error.strerror}") from None
    save_record(record, file)


def _forfeits(outcomes: list[Outcome], folder: Path) -> list[dict[str, object]]:
    return [
        {
            "game": outcome.fixture.number,
            "bot": outcome.fixture.bots[forfeit.seat],
            **asdict(forfeit),
            "record": str(_record_file(folder, outcome)),
        }
        for outcome in outcomes
        for forfeit in outcome.forfeits
    ]


def _show(table: list[Standing], forfeits: list[dict[str, object]]) -> None:
    grid = Table(box=None, pad_edge=False)
    grid.add_column("bot", overflow="fold")
    for heading in ("seats", "wins", "95% interval", "ms/move", "forfeits"):
        grid.add_column(heading, justify="right", no_wrap=True)
    for row in table:
        grid.add_row(
            Text(printable(row.bot)),
            str(row.seats),
            f"{row.win_rate:.1%}",
            "{:.1%} to {:.1%}".format(*row.interval),
            f"{row.cpu_ms_per_move:.3f}",
            f"{row.forfeits:,}",
        )
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to fold a long name at
    console.print(grid)
    for forfeit in forfeits[:_FORFEITS_SHOWN]:
        click.echo(printable("Game {game}, turn {turn}: {bot} {reason}".format_map(forfeit)))
        click.echo(printable("  kosyak replay {record}".format_map(forfeit)))
    if len(forfeits) > _FORFEITS_SHOWN:
        click.echo(f"And {len(forfeits) - _FORFEITS_SHOWN:,} more: --json lists every forfeit.")
