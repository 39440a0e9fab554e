"""`kosyak replay`: a record, turn by turn."""

import time
from datetime import datetime, timedelta
from itertools import zip_longest

import click

from kosyak.records import Record
from kosyak_cli.files import opened_record
from kosyak_cli.options import PACE
from kosyak_cli.table.narrator import Narrator


@click.command()
@click.argument("file")
@click.option("--hands", is_flag=True, help="Show every hand before each lead.")
@click.option("--pace", type=PACE, default="0", help="The pause before each move.")
def replay(file: str, hands: bool, pace: float) -> None:
    """Show a game's record turn by turn.

    FILE is a record, or - for standard input.
    """
    with opened_record(file) as record:
        narrator = Narrator(record.players, record.rules, about_deal=_about_deal(record))
        narrator.departures = [player.departure for player in record.players]
        told, turn, last_time = 0, 0, record.deal_time
        # No move leads to the deal, or to an abort.
        for game, made in zip_longest(record.replay(), [None, *record.moves]):
            by_clock, when = False, ""
            if made:
                by_clock, when = made.by == "clock", _when(last_time, made.time)
                last_time = made.time
            new_turn = game.turn > turn  # Not after a resignation.
            for happening in game.history[told:]:
                narrator.tell(happening, by_clock=by_clock, when=when)
            narrator.warn_of_deadlock(game.view(0))
            if not told or (hands and new_turn and not game.pile and not game.result):
                narrator.show_hands(game.hands)
                narrator.console.print()
            told, turn = len(game.history), game.turn
            time.sleep(0 if game.result else pace)
        record.verify()


def _about_deal(record: Record) -> str:
    dealt = record.deal_time
    return f"It began at {dealt:%Y-%m-%d %H:%M:%S}. Times are in UTC." if dealt else ""


def _when(before: datetime | None, now: datetime | None) -> str:
    """The time of a move, and how long after the one before it that was."""
    if not (before and now):
        return f"{now:%H:%M:%S}" if now else ""
    seconds = max(0, (now - before).total_seconds())
    wait = f"{seconds:.1f} s" if seconds < 60 else timedelta(seconds=round(seconds))
    return f"{now:%H:%M:%S} +{wait}"
