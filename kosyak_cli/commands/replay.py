"""`kosyak replay`: a record, turn by turn."""

import time

import click

from kosyak_cli.files import opened_record
from kosyak_cli.options import checked_pace
from kosyak_cli.table.narrator import Narrator


@click.command()
@click.argument("file")
@click.option("--hands", is_flag=True, help="Show every hand before each lead.")
@click.option(
    "--pace",
    type=click.FloatRange(0, 60),
    default=0,
    callback=checked_pace,
    metavar="SECONDS",
    help="The pause before each move.",
)
def replay(file: str, hands: bool, pace: float) -> None:
    """Show a game's record turn by turn.

    FILE is a record, or - for standard input.
    """
    with opened_record(file) as record:
        narrator = Narrator(record.players, record.rules)
        by_clock = {made.turn for made in record.moves if made.by == "clock"}
        told, turn = 0, 0
        for game in record.replay():
            new_turn = game.turn > turn  # Not after a resignation.
            for happening in game.history[told:]:
                narrator.tell(happening, by_clock=new_turn and turn in by_clock)
            narrator.warn_of_deadlock(game.view(0))
            if not told or (hands and new_turn and not game.pile and not game.result):
                narrator.show_hands(game.hands)
                narrator.console.print()
            told, turn = len(game.history), game.turn
            time.sleep(0 if game.result else pace)
        record.verify()
