"""Why a bot lost: its forfeits first, and then the moves that cost it most."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from kosyak.bots.programs.loading import BotError
from kosyak.bots.programs.program import Program
from kosyak.engine import EndReason, View
from kosyak.internal.terminal import printable, say
from kosyak_cli.contest.results import commonest_first
from kosyak_cli.review.games import Played, bot_seed_of, within
from kosyak_cli.review.mistakes import LEAST_COST, Mistake, mistakes_in, views_by_turn
from kosyak_cli.table.cards import face
from kosyak_cli.table.names import seat_names

_MOVES_LISTED = 5

Report = dict[str, Any]
Hint = Callable[[str, int], str]
"""Gives the command that runs the bot on one turn of a record."""


def report_on(
    program: Program, games: list[Played], to_judge: list[Played], seconds: float
) -> Report:
    """It judges the first of `to_judge`, for so many seconds."""
    console = Console(stderr=True)
    shown = track(
        to_judge, "Judging", console=console, transient=True, disable=not console.is_terminal
    )
    by_game = [mistakes_in(game) for game in within(seconds, shown)]
    kinds = Counter(m[0].kind if m and m[0].is_clear else "no clear mistake" for m in by_game)
    mistakes = sorted((m for each in by_game for m in each), key=lambda m: (-m.cost, m.game.file))
    return {
        "games": len(games),
        "won": sum(game.has_won for game in games),
        "forfeits": _forfeits(games),
        "to_judge": len(to_judge),
        "judged": len(by_game),
        "kinds": [{"kind": kind, "games": count} for kind, count in kinds.most_common()],
        "moves": [_row(program, mistake) for mistake in mistakes[:_MOVES_LISTED]],
    }


def _forfeits(games: list[Played]) -> list[Report]:
    """One for each kind. `turn` is None if the seat left while another was to move."""
    gone = [game for game in sorted(games, key=lambda game: game.file) if game.resigned_on]
    rows = []
    for game, count in commonest_first((_reason(game), game) for game in gone):
        view = views_by_turn(game.record).get(game.resigned_on or 0)
        turn = view.turn if view and view.seat == game.seat else None
        rows.append({"reason": _reason(game), "games": count, "record": game.file, "turn": turn})
    return rows


def _reason(game: Played) -> str:
    return game.record.players[game.seat].forfeit or "resigned, and the record does not say why"


def _row(program: Program, mistake: Mistake) -> Report:
    # Under a key of its own, since the turns do not come in order.
    view = replace(mistake.view, game_key=f"{mistake.view.game_key}/{id(mistake):x}")
    try:
        now = program.answer(view, bot_seed_of(mistake.game.record)).move
    except BotError:
        now = None
    return {
        "record": mistake.game.file,
        "turn": view.turn,
        "seat": view.seat,
        "kind": mistake.kind,
        "played": mistake.played,
        "chance": mistake.chances[mistake.played],
        "better": mistake.better,
        "better_chance": mistake.chances[mistake.better],
        "now": now,
    }


def show_game(report: Report, game: Played, hint: Hint) -> None:
    name = seat_names(game.record.players)[game.seat]
    say(f"{name}, in seat {game.seat}, {'won' if game.has_won else 'did not win'}.")
    for forfeit in report["forfeits"]:
        _show_forfeit(f"On turn {game.resigned_on}, it", forfeit, hint)
    if view := _view_when_aborted(game):
        say(f"The game was aborted on turn {view.turn}, with {name} to move. To run it there:")
        say(hint(game.file, view.turn))
    _show_moves(report["moves"], "kind", lambda row: row["kind"])


def _view_when_aborted(game: Played) -> View | None:
    """A server aborts the game in which its bot fails."""
    if game.record.result.reason is not EndReason.ABORTED or game.resigned_on:
        return None
    turns_made = sum(bool(each.move) for each in game.record.moves)
    view = views_by_turn(game.record).get(turns_made + 1)
    return view if view and view.seat == game.seat else None


def show_games(report: Report, name: str, hint: Hint) -> None:
    losses, judged = report["to_judge"], report["judged"]
    games = _games(report["games"]) + ", which are a random sample" * report["is_sample"]
    say(f"{name} won {report['won']:,} of {games}.")
    for forfeit in report["forfeits"]:
        _show_forfeit(f"It forfeited {_games(forfeit['games'])} like this:", forfeit, hint)
    if not losses:
        return
    click.echo()
    say(f"It was outplayed in {_games(losses)}.")
    if judged < losses:
        say(f"What follows is from a random sample of {judged:,} of them. --all judges them all.")
    say("The costliest move of each game, by strong's estimate, was of this kind:")
    grid = Table("kind", "games", "share", box=None, pad_edge=False)
    for row in report["kinds"]:
        grid.add_row(row["kind"], f"{row['games']:,}", f"{row['games'] / judged:.0%}")
    Console().print(grid)
    click.echo()
    _show_moves(report["moves"], "record", lambda row: Path(row["record"]).name)


def _show_forfeit(lead: str, forfeit: Report, hint: Hint) -> None:
    say(f"{lead} {forfeit['reason']}")
    if forfeit["turn"]:
        say(hint(forfeit["record"], forfeit["turn"]))


def _show_moves(moves: list[Report], heading: str, about: Callable[[Report], str]) -> None:
    if not moves:
        say(f"By strong's estimate, no move lowered its chance to win by {LEAST_COST:.0%}.")
        return
    say("These moves lowered its chance to win most, by strong's estimate:")
    has_changed = any(row["now"] != row["played"] for row in moves)
    columns = "turn", "played", "chance", "better", "chance", *["now"] * has_changed
    grid = Table(*columns, box=None, pad_edge=False)
    grid.add_column(heading, overflow="fold")
    for row in moves:
        grid.add_row(
            str(row["turn"]),
            *(face(row["played"]), f"{row['chance']:.0%}"),
            *(face(row["better"]), f"{row['better_chance']:.0%}"),
            *[face(row["now"]) if row["now"] else "fails"] * has_changed,
            Text(printable(about(row))),
        )
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to fold a record's name at
    console.print(grid)
    now = "'now' is what the bot plays there today. " * has_changed
    say(f"{now}To see a position, give its record and --turn N.")


def _games(count: int) -> str:
    return "1 game" if count == 1 else f"{count:,} games"
