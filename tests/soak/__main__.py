"""`make soak`."""

import asyncio
from collections import Counter
from functools import partial

import click

from tests.harness.postgres import Postgres
from tests.soak.run import Plan, soak

_COUNT = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.option("--seed", default=Plan.seed, help="Chooses the faults, their order and lengths.")
@click.option("--seconds", default=Plan.seconds, help="Play for at least this long.")
@click.option("--moves", default=Plan.moves, help="Play until this many are acknowledged.")
@click.option("--tables", default=Plan.tables, type=_COUNT, help="Tables that play at once.")
@click.option("--calm-moves", default=Plan.calm_moves, type=_COUNT, help="Moves between faults.")
def main(**options):
    """Plays on two replicas through faults, and checks the store against what clients were told."""
    with Postgres() as postgres:
        report = asyncio.run(soak(postgres, Plan(**options), partial(click.echo, err=True)))
    sections = {
        "Counts": report.counts,
        "Faults": report.faults,
        "Explained by a failover": report.lost_in_failovers,
        "Problems": Counter(kind for kind, _ in report.problems),
    }
    for title, counts in sections.items():
        click.echo(f"\n{title}: {'' if counts else 'none'}")
        for name, count in counts.items():
            click.echo(f"{count:12,}  {name.replace('_', ' ')}")
    for kind, detail in report.problems[:50]:
        click.echo(f"{kind}: {detail}")
    raise SystemExit(bool(report.problems))


main()
