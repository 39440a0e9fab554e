"""`kosyak replay`: a record, turn by turn."""

import time
from datetime import datetime, timedelta

import click

from kosyak.records import Record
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
        narrator = Narrator(record.players, record.rules, about_deal=_about_deal(record))
        narrator.departures = [player.departure for player in record.players]
        times = [record.deal_time, *(made.time for made in record.moves)]
        # The first position is the deal's, and after the moves there may be one for an abort.
        steps = iter(zip([None, *record.moves], [None, *times], times, strict=False))
        told, turn = 0, 0
        for game in record.replay():
            made, before, now = next(steps, (None, None, None))
            by_clock = made is not None and made.by == "clock"
            new_turn = game.turn > turn  # Not after a resignation.
            for happening in game.history[told:]:
                narrator.tell(happening, by_clock=by_clock, when=_when(before, now))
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
