"""`kosyak replay` and `kosyak verify`: what can be done with a record, and no server."""

import time

import click

from kosyak.engine import Deal
from kosyak.records import Record, RecordError
from kosyak_cli.files import opened_record
from kosyak_cli.options import checked_pace
from kosyak_cli.table.narrator import Narrator, seat_names

_DEAL_FINDINGS = {
    "shuffled": "follows from the seed and the dealer, and the seed matches the commitment",
    "seeded": "follows from the seed and the dealer, and has no commitment",
    "arranged": "was arranged card by card, and fits the pack",
}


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


@click.command()
@click.argument("file")
@click.option(
    "--commitment",
    metavar="HEX",
    help="The commitment that you were shown when the game began. It fixes the seed.",
)
def verify(file: str, commitment: str | None) -> None:
    """Check a record's deal, moves and result.

    FILE is a record, or - for standard input. Names the first thing that is wrong, and then exits
    with status 1.
    """
    with opened_record(file) as record:
        if commitment is not None and commitment.strip().lower() != record.commitment:
            raise RecordError(
                f"deal.commitment is {record.commitment or 'absent':.64}, not the one that you gave"
            )
        game = record.verify()
    names = seat_names(record.players)
    winners = ", ".join(names[seat] for seat in record.result.winners) or "nobody"
    click.echo("OK: the record is consistent.")
    click.echo(f"  deal    {_DEAL_FINDINGS[record.deal_kind]}")
    dealer = record.deal.dealer
    click.echo(f"  dealer  {names[dealer]}, in seat {dealer}{_about_the_draw(record)}")
    click.echo(f"  moves   {game.turn - 1}, all legal")
    click.echo(f"  result  {record.result.reason}, won by {winners}")
    click.echo("Not checked: who really dealt, who sat where, and whether these moves were made.")
    if record.commitment and commitment is None:
        click.echo("Compare the commitment with the one that was shown when the game began:")
        click.echo(f"  {record.commitment}")


def _about_the_draw(record: Record) -> str:
    """A commitment fixes the seed alone, and another dealer gives the hands to other seats."""
    if record.seed is None:
        return ""
    drawn = Deal.shuffled(len(record.players), record.seed).dealer
    if drawn == record.deal.dealer:
        return ", whom the seed draws"
    return (
        f", but the seed draws seat {drawn}.\n"
        "          That is right only in a rematch, or if the game's creator named the dealer.\n"
        "          With another dealer, the same seed gives the hands to other seats."
    )
