"""`kosyak ask`: why did a bot lose?"""

import json
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from kosyak.bots.programs.at_the_keyboard import ask_at_the_keyboard
from kosyak.bots.programs.loading import COMMAND, BotError, named
from kosyak.bots.programs.program import Program
from kosyak.engine import Move, View
from kosyak.internal.terminal import Failure, printable
from kosyak.records import Record
from kosyak_cli.contest.mistakes import (
    LEAST_COST,
    Mistake,
    mistakes_of,
    resigned_on,
    views_by_turn,
    win_chances,
)
from kosyak_cli.files import is_folder, opened_record, records_in
from kosyak_cli.options import BOT_HELP, NO_TIME_LIMIT
from kosyak_cli.table.cards import face, faces, hand_with_playable
from kosyak_cli.table.narrator import Narrator

_MOVES_LISTED = 5

_Row = dict[str, Any]


@click.command(epilog=BOT_HELP)
@click.argument("bot")
@click.argument("file", metavar="RECORD|FOLDER")
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Run the bot on this turn.")
@click.option("--seat", type=click.IntRange(0, 4), help="Whose moves to list, if it is not clear.")
@click.option("--pdb", "debug", is_flag=True, help="Run it in Python's debugger. Needs --turn.")
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def ask(
    bot: str, file: str, turn: int | None, seat: int | None, debug: bool, as_json: bool
) -> None:
    """List a bot's costliest moves in saved games, or run it on one turn.

    The costs are estimates by strong. It judges the seat that has the bot's name, or else the only
    seat that lost. For a folder, it also adds up the cost of each kind of mistake.

    With --turn, the bot has seen the earlier turns and has the luck that it had in the contest, so
    it makes the same move. breakpoint() works, and an exception gives a full traceback.
    """
    name, bot = named(bot)
    of_many = is_folder(file)
    if debug and (turn is None or bot.startswith(COMMAND) or file == "-" or as_json):
        raise click.UsageError(
            "--pdb needs --turn, a Python bot, a record in a file and no --json."
        )
    if of_many and turn:
        raise click.UsageError("--turn needs one record, not a folder.")
    try:
        with closing(Program.of(bot, NO_TIME_LIMIT)) as program:
            if turn:
                at_the_keyboard = None if as_json or bot.startswith(COMMAND) else bot
                _ask_turn(program, at_the_keyboard, _read(file), turn, seat, debug, as_json)
                return
            program.start()
            games = _games_in(file, name, seat) if of_many else [_game(file, name, seat)]
            report = _report(program, games)
    except BotError as error:
        for line in "".join(getattr(error, "__notes__", ())).splitlines():
            click.echo(printable(line), err=True)
        raise Failure(str(error)) from None
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _show(report, name, games, of_many)


def _read(file: str) -> Record:
    with opened_record(file) as record:
        record.verify()
    return record


def _bot_seed(record: Record) -> str:
    return record.bot_seed or record.seed or ""


def _seats_named(name: str, record: Record) -> list[int]:
    return [seat for seat, each in enumerate(record.players) if name in (each.name, each.bot)]


def _game(file: str, name: str, seat: int | None) -> tuple[str, Record, int]:
    record = _read(file)
    seats, own = range(len(record.players)), _seats_named(name, record)
    if seat is not None and seat not in seats:
        raise Failure(f"this game has seats 0 to {seats[-1]}, not {seat}")
    losers = [each for each in own or seats if each not in record.result.winners]
    for likely in ([] if seat is None else [seat], own, losers):
        if len(likely) == 1:
            return file, record, likely[0]
    names = Narrator(record.players, record.rules).names
    choices = ", ".join(f"{each} for {names[each]}" for each in seats)
    raise Failure(f"say whose moves to list with --seat: {choices}")


def _games_in(folder: str, name: str, seat: int | None) -> list[tuple[str, Record, int]]:
    games, names = [], set[str]()
    for file in records_in(folder):
        try:
            record = _read(file)
        except Failure as error:
            click.echo(f"Skipped {error.message}", err=True)
            continue
        names.update(each.name or each.bot for each in record.players)
        own = _seats_named(name, record) if seat is None else [seat]
        games += [(file, record, each) for each in own if each < len(record.players)]
    if not names:
        raise Failure(f"{folder} holds no record")
    if not games:
        raise Failure(
            f"say whose moves to list with NAME=BOT. The names: {', '.join(sorted(names))}"
        )
    return games


def _report(program: Program, games: list[tuple[str, Record, int]]) -> _Row:
    console = Console(stderr=True)
    judged = track(
        games, "Judging", console=console, transient=True, disable=not console.is_terminal
    )
    mistakes = sorted((m for game in judged for m in mistakes_of(*game)), key=lambda m: -m.cost)
    costs = defaultdict(list)
    for mistake in mistakes:
        costs[mistake.kind].append(mistake.cost)
    kinds = sorted(costs, key=lambda kind: -sum(costs[kind]))
    return {
        "games": len(games),
        "won": sum(seat in record.result.winners for _, record, seat in games),
        "kinds": [{"kind": k, "moves": len(costs[k]), "cost": sum(costs[k])} for k in kinds],
        "moves": [_row(program, mistake) for mistake in mistakes[:_MOVES_LISTED]],
    }


def _row(program: Program, mistake: Mistake) -> _Row:
    # Under a key of its own, since the turns do not come in order.
    view = replace(mistake.view, game_key=f"{mistake.view.game_key}/{id(mistake):x}")
    try:
        now = program.answer(view, _bot_seed(mistake.record)).move
    except BotError:
        now = None
    return {
        "record": mistake.file,
        "turn": view.turn,
        "seat": view.seat,
        "kind": mistake.kind,
        "played": mistake.played,
        "chance": mistake.chances[mistake.played],
        "better": mistake.better,
        "better_chance": mistake.chances[mistake.better],
        "now": now,
    }


def _show(report: _Row, name: str, games: list[tuple[str, Record, int]], of_many: bool) -> None:
    _, record, seat = games[0]
    narrator = Narrator(record.players, record.rules)
    say = narrator.console.print
    if of_many:
        say(printable(f"{name} won {report['won']:,} of {report['games']:,} games."))
    else:
        say(f"{narrator.names[seat]}, in seat {seat}, {'won' if report['won'] else 'did not win'}.")
        if turn := resigned_on(record, seat):
            say(f"It resigned or forfeited on turn {turn}.")
    if not report["moves"]:
        say(f"By strong's estimate, no move lowered its chance to win by {LEAST_COST:.0%}.")
        return
    say("These moves lowered its chance to win most, by strong's estimate:")
    grid = Table("turn", "played", "chance", "better", "chance", "now", box=None, pad_edge=False)
    grid.add_column("record" if of_many else "kind", overflow="fold")
    for row in report["moves"]:
        grid.add_row(
            str(row["turn"]),
            *(face(row["played"]), f"{row['chance']:.0%}"),
            *(face(row["better"]), f"{row['better_chance']:.0%}"),
            face(row["now"]) if row["now"] else "fails",
            Text(printable(Path(row["record"]).name) if of_many else row["kind"]),
        )
    say(grid)
    say("'now' is what the bot plays there today. To see a position, add --turn N.")
    if of_many:
        say("\nAll such moves by kind, and the chance that they cost in an average game:")
        grid = Table("kind", "moves", "cost", box=None, pad_edge=False)
        for row in report["kinds"]:
            grid.add_row(row["kind"], f"{row['moves']:,}", f"{row['cost'] / report['games']:.1%}")
        say(grid)


def _ask_turn(
    program: Program,
    at_the_keyboard: str | None,
    record: Record,
    turn: int,
    seat: int | None,
    debug: bool,
    as_json: bool,
) -> None:
    views, narrator = views_by_turn(record), Narrator(record.players, record.rules)
    if not (view := views.get(turn)):
        raise Failure(f"no player chose a move on turn {turn}: the last such turn is {max(views)}")
    if seat not in (None, view.seat):
        raise Failure(f"turn {turn} is that of seat {view.seat}, not of seat {seat}")
    if not as_json:
        _show_position(record, view, narrator)
    if not at_the_keyboard:
        now: Move | None = program.answer(view, _bot_seed(record)).move
    elif not (now := ask_at_the_keyboard(at_the_keyboard, view, _bot_seed(record), in_pdb=debug)):
        raise click.Abort
    chances = win_chances(view)
    best = max(chances, key=chances.__getitem__)
    played = next((m.move for m in record.moves if (m.turn, m.seat) == (turn, view.seat)), None)
    if as_json:
        moves = {"now": now, "played": played, "better": best, "chances": chances}
        click.echo(json.dumps({"turn": turn, "seat": view.seat, **moves}, indent=2))
        return
    narrator.show_rows(
        (label, face(each), f"{chances[each]:.0%} to win") if each else (label, "no move", "")
        for label, each in (
            ("The bot plays", now),
            ("In the game", played),
            ("strong's choice", best),
        )
    )


def _show_position(record: Record, view: View, narrator: Narrator) -> None:
    say = narrator.console.print
    say(f"Turn {view.turn}: {narrator.names[view.seat]} to move, in seat {view.seat}.")
    narrator.show_rows(
        [
            ("Cards", Text(narrator.by_seat(view.card_counts))),
            ("Hand", hand_with_playable(view.hand, {move.card for move in view.legal_moves})),
            ("Pile", faces(view.pile) or "empty"),
        ]
    )
    if record.bot_seed is None:
        say("This game is not from a contest, so the bot's random state is not known.")
    sys.stdout.flush()  # before the bot prints
