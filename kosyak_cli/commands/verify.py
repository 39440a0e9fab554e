"""`kosyak verify`: holds records against the rules, with no server."""

import click

from kosyak.engine import Deal, EndReason
from kosyak.internal.terminal import Failure
from kosyak.records import Record, RecordError
from kosyak_cli.files import is_folder, opened_record, records_in
from kosyak_cli.table.names import seat_names

_DEAL_FINDINGS = {
    "shuffled": "follows from the seed and the dealer, and the seed matches the commitment",
    "seeded": "follows from the seed and the dealer, and has no commitment",
    "arranged": "was arranged card by card, and fits the pack",
}
_NOT_CHECKED = "Not checked: who really dealt, who sat where, and whether these moves were made."


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE|FOLDER...")
@click.option(
    "--commitment",
    metavar="HEX",
    help="The commitment that you were shown when the game began. It fixes the seed.",
)
def verify(paths: tuple[str, ...], commitment: str | None) -> None:
    """Check a record's deal, moves and result.

    FILE is a record, or - for standard input. Names the first thing that is wrong, and then exits
    with status 1.

    Given several files or a FOLDER, it checks every record and names each bad one. In a folder,
    those are the .json files, with those in a contest's games/.
    """
    if len(paths) == 1 and not is_folder(paths[0]):
        _verify_one(paths[0], commitment)
    elif commitment is not None:
        raise click.UsageError("--commitment belongs to one game: give one FILE.")
    else:
        _verify_many(paths)


def _verify_many(paths: tuple[str, ...]) -> None:
    passed = failed = 0
    for path in paths:
        try:
            files = records_in(path) if is_folder(path) else [path]
        except Failure as failure:
            failure.show()
            files, failed = [], failed + 1
        for file in files:
            try:
                with opened_record(file) as record:
                    record.verify()
                passed += 1
            except Failure as failure:
                failure.show()
                failed += 1
    consistent = "1 record is consistent" if passed == 1 else f"{passed:,} records are consistent"
    if passed:
        click.echo(f"{failed:,} failed, and {consistent}." if failed else f"OK: {consistent}.")
        click.echo(_NOT_CHECKED)
    if failed:
        raise SystemExit(1)


def _verify_one(file: str, commitment: str | None) -> None:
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
    if record.result.reason is EndReason.ABORTED:
        click.echo("          Any game can be recorded as aborted, even if its moves finish it.")
    click.echo(_NOT_CHECKED)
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
