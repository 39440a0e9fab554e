"""Shows one position of a saved game, and runs the bot on it."""

import json
import sys
from contextlib import closing

import click
from rich.text import Text

from kosyak.bots import win_chances
from kosyak.bots.programs.at_the_keyboard import ask_at_the_keyboard
from kosyak.bots.programs.loading import is_command
from kosyak.bots.programs.program import Program
from kosyak.engine import Move, View
from kosyak.internal.terminal import Failure
from kosyak.records import Record
from kosyak_cli.review.games import bot_seed_of
from kosyak_cli.review.mistakes import views_by_turn
from kosyak_cli.table.cards import face, faces, hand_with_playable
from kosyak_cli.table.narrator import Narrator


def ask_turn(
    bot: str,
    record: Record,
    turn: int,
    seat: int | None,
    timeout: float,
    *,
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
    if as_json or is_command(bot):
        with closing(Program.of(bot, timeout)) as program:
            now: Move | None = program.answer(view, bot_seed_of(record)).move
    elif not (now := ask_at_the_keyboard(bot, view, bot_seed_of(record), timeout, in_pdb=debug)):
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
