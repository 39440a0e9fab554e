"""`kosyak ask`: why did a bot lose?"""

import pdb
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import cast

import click
from rich.table import Table
from rich.text import Text

from kosyak.bots import distinct_moves
from kosyak.engine import Move, View
from kosyak.internal import bot_loading
from kosyak.internal.arena.schedule import move_seed
from kosyak.internal.bot_loading import COMMAND, BotError, load_bot, named, seed_generators
from kosyak.internal.programs.program import Program
from kosyak.internal.terminal import Failure, printable
from kosyak.records import Record
from kosyak_cli._cards import face, faces, hand_with_playable
from kosyak_cli._files import opened_record
from kosyak_cli._narrator import Narrator
from kosyak_cli._options import BOT_HELP, NO_TIME_LIMIT

_MOVES_LISTED = 5
_LEAST_COST = 0.01

_Ask = Callable[[View], Move]


@click.command(epilog=BOT_HELP)
@click.argument("bot")
@click.argument("file", metavar="RECORD")
@click.option("--turn", type=click.IntRange(1), metavar="N", help="Run the bot on this turn.")
@click.option("--seat", type=click.IntRange(0, 4), help="Whose moves to list, if it is not clear.")
@click.option("--pdb", "debug", is_flag=True, help="Run it in Python's debugger. Needs --turn.")
def ask(bot: str, file: str, turn: int | None, seat: int | None, debug: bool) -> None:
    """List a bot's costliest moves in a saved game, or run it on one turn."""
    name, bot = named(bot)
    if debug and (turn is None or bot.startswith(COMMAND) or file == "-"):
        raise click.UsageError("--pdb needs --turn, a Python bot, and a record in a file.")
    with opened_record(file) as record:
        record.verify()
        # A seat that resigns on its turn was still asked, so the first view of a turn counts.
        views: dict[int, View] = {}
        for game in record.replay():
            if game.seat_to_move is not None and game.seat_to_move not in game.resigned:
                views.setdefault(game.turn, game.view(game.seat_to_move))
    narrator = Narrator(record.players, record.rules)
    if turn is None:
        seat = _seat_of(name, record, narrator) if seat is None else seat
        if seat >= len(record.players):
            raise Failure(f"this game has seats 0 to {len(record.players) - 1}, not {seat}")
        own = [view for view in views.values() if view.seat == seat]
        with _loaded(bot, record, debug) as answer:
            _list_costs(record, own, seat, answer, narrator)
        return
    if turn not in views:
        raise Failure(f"no player chose a move on turn {turn}: the last such turn is {max(views)}")
    if seat not in (None, views[turn].seat):
        raise Failure(f"turn {turn} is that of seat {views[turn].seat}, not of seat {seat}")
    with _loaded(bot, record, debug) as answer:
        _show_turn(record, views[turn], answer, narrator)


@contextmanager
def _loaded(bot: str, record: Record, debug: bool) -> Iterator[_Ask]:
    """Any failure of the bot inside the block ends the command, with the bot's traceback."""

    def seed_for(view: View) -> int:
        return move_seed(record.bot_seed or record.seed or "", view.turn)

    try:
        if bot.startswith(COMMAND):
            with closing(Program.of(bot, NO_TIME_LIMIT)) as program:
                program.start()
                yield lambda view: program.answer(view, seed_for(view))[0]
            return
        function = load_bot(bot)

        def answer(view: View) -> Move:
            seed_generators(seed_for(view))
            return bot_loading.ask(partial(_debugged, function) if debug else function, view)

        yield answer
    except BotError as error:
        cause = error.__cause__
        if isinstance(cause, BdbQuit):
            raise click.Abort from None
        if cause and cause.__traceback__:
            sys.stdout.flush()
            lines = "".join(traceback.format_exception(cause)).splitlines()
            click.echo("\n".join(map(printable, lines)), err=True)
            if debug:
                pdb.post_mortem(cause.__traceback__)
        raise Failure(str(error)) from None


class _Debugger(pdb.Pdb):
    """`runcall` gives None both if the person quits and if the bot forgets to return."""

    has_quit = False

    def set_quit(self) -> None:
        self.has_quit = True
        super().set_quit()


def _debugged(function: _Ask, view: View) -> Move:
    debugger = _Debugger()
    move = debugger.runcall(function, view)
    if debugger.has_quit:
        raise BdbQuit
    return cast(Move, move)


def _chances(view: View) -> dict[Move, float]:
    # Imported late, so that `kosyak --help` does not wait for NumPy.
    from kosyak.internal.strong.judge import win_chances

    return win_chances(view)


def _seat_of(name: str, record: Record, narrator: Narrator) -> int:
    seats = range(len(record.players))
    own = [seat for seat in seats if name in (record.players[seat].name, record.players[seat].bot)]
    losers = [seat for seat in own or seats if seat not in record.result.winners]
    for likely in (own, losers):
        if len(likely) == 1:
            return likely[0]
    choices = ", ".join(f"{seat} for {narrator.names[seat]}" for seat in seats)
    raise Failure(f"say whose moves to list with --seat: {choices}")


def _list_costs(
    record: Record, views: list[View], seat: int, answer: _Ask, narrator: Narrator
) -> None:
    made, costly = {each.turn: each.move for each in record.moves if each.move}, []
    resigned_on = next((m.turn for m in record.moves if m.seat == seat and not m.move), None)
    for view in views:
        if view.turn in made and view.turn != resigned_on and len(distinct_moves(view)) > 1:
            chances = _chances(view)
            best = max(chances, key=chances.__getitem__)
            if (cost := chances[best] - chances[made[view.turn]]) >= _LEAST_COST:
                costly.append((cost, view, best, chances))
    say, ending = narrator.console.print, "won" if seat in record.result.winners else "did not win"
    say(f"{narrator.names[seat]}, in seat {seat}, {ending}.")
    if resigned_on:
        say(f"It resigned or forfeited on turn {resigned_on}.")
    if not costly:
        say(f"By strong's estimate, no move lowered its chance to win by {_LEAST_COST:.0%}.")
        return
    say("These moves lowered its chance to win most, by strong's estimate:")
    grid = Table("turn", "played", "chance", "better", "chance", "now", box=None, pad_edge=False)
    for _, view, best, chances in sorted(costly, key=lambda each: -each[0])[:_MOVES_LISTED]:
        try:
            now = face(answer(view))
        except BotError:
            now = Text("fails")
        move = made[view.turn]
        cells = face(move), f"{chances[move]:.0%}", face(best), f"{chances[best]:.0%}"
        grid.add_row(str(view.turn), *cells, now)
    say(grid)
    say("'now' is what the bot plays there today. To see a position, add --turn N.")


def _show_turn(record: Record, view: View, answer: _Ask, narrator: Narrator) -> None:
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
    move = answer(view)
    chances = _chances(view)
    then = next((m for m in record.moves if (m.turn, m.seat) == (view.turn, view.seat)), None)
    moves = {"The bot plays": move, "In the game": then and then.move}
    moves["strong's choice"] = max(chances, key=chances.__getitem__)
    narrator.show_rows(
        (label, face(each), f"{chances[each]:.0%} to win") if each else (label, "no move", "")
        for label, each in moves.items()
    )
