"""A contest's results, for a terminal."""

import shlex
from collections.abc import Mapping

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kosyak.arena.standings import Standing
from kosyak.internal.terminal import say
from kosyak_cli.contest.names import REMOTE, shortened
from kosyak_cli.contest.results import Results, places
from kosyak_cli.options import ask_command

_WIDTH_OF_FIGURES = 56
_WIDTH_OF_A_PLACE = 5  # and of a longer count of games
_WIDTH_OF_A_CROSSING = 6


def standings_table(rows: list[Standing], width: int, *, ranked: bool) -> Table:
    room = width - _WIDTH_OF_FIGURES - _WIDTH_OF_A_PLACE * ranked
    names = shortened((row.bot for row in rows), max(room, 16))
    grid = Table(box=None, pad_edge=False)
    if ranked:
        grid.add_column("#", justify="right")
    grid.add_column("bot", overflow="fold")
    counts = ["games"] if ranked else ["seats"] * any(row.seats > 1 for row in rows)
    for heading in (*counts, "wins", "95% interval", "cpu ms", "wall ms", "forfeits"):
        grid.add_column(heading, justify="right", no_wrap=True)
    for place, row in zip(places(rows), rows, strict=True):
        grid.add_row(
            *[str(place)] * ranked,
            Text(names[row.bot]),
            *(f"{getattr(row, count):,}" for count in counts),
            f"{row.win_rate:.1%}",
            "{:.1%} to {:.1%}".format(*row.interval),
            "-" if row.cpu_ms_per_move is None else f"{row.cpu_ms_per_move:.3f}",
            f"{row.wall_ms_per_move:.3f}",
            f"{row.forfeits:,}",
        )
    return grid


def show(results: Results, bots: Mapping[str, str], move_timeout: float, *, ranked: bool) -> None:
    """`bots` holds what each name stands for."""
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to fold a long name at
    say(results.heading())
    if results.bots:
        console.print(standings_table(results.bots, console.width, ranked=ranked))
    for name, reason in results.not_loaded.items():
        say(f"{name} is last, because it did not load: {reason}")
    for name in results.absent:
        say(f"Absent: {name} was offline, so none of its games count.")
    if ranked and results.bots:
        _show_crossings(results.bots, console)
    if verdict := results.verdict():
        say(verdict)
    for name, bot in bots.items():
        for first, count in results.forfeits_of(name):
            more = f", and {count - 1:,} more like it" * (count > 1)
            say(f"Game {first.game}, turn {first.turn}{more}: {name} {first.reason}")
            if not bot.startswith(REMOTE):
                say(ask_command(bot, first.record, first.turn, move_timeout))
            say(f"  kosyak replay {shlex.quote(first.record)}")


def _show_crossings(rows: list[Standing], console: Console) -> None:
    names = shortened((row.bot for row in rows), 24 if console.is_terminal else 1000)
    room = console.width - max(map(len, names.values())) - 8
    at_once = max(room // _WIDTH_OF_A_CROSSING, 1)
    numbered = list(enumerate(rows, 1))
    say("")
    say("Each row's wins in its games with each column's bot:")
    for first in range(0, len(rows), at_once):
        columns = numbered[first : first + at_once]
        grid = Table("", "", box=None, pad_edge=False)
        for number, _ in columns:
            grid.add_column(f"({number})", justify="right")
        for number, row in numbered:
            rates = (row.against.get(other.bot) for _, other in columns)
            cells = ("-" if rate is None else f"{rate:.0%}" for rate in rates)
            grid.add_row(f"({number})", Text(names[row.bot]), *cells)
        console.print(grid)
