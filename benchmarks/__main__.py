"""Measures each row beside its baseline, interleaved, and prints the medians."""

import os
import platform
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median

import click
import uvloop

from benchmarks import floods as flooding
from benchmarks import memory, moves, playouts, servers, stored
from tests.harness.postgres import Postgres

Sample = Callable[[], Awaitable[float]]


async def compare(runs: int, unit: str, baseline: Sample, rows: dict[str, Sample]) -> None:
    samples = [[await sample() for sample in (baseline, *rows.values())] for _ in range(runs)]
    base, *columns = zip(*samples, strict=True)
    for name, column in zip(rows, columns, strict=True):
        report(name, unit, column, base)


def report(name: str, unit: str, ours: tuple[float, ...], base: tuple[float, ...]) -> None:
    # Each sample against the baseline next to it: a shared machine's speed drifts.
    ratios = [one / other for one, other in zip(ours, base, strict=True)]
    print(
        f"| {name} | {median(ours):.4g} {unit} | {median(base):.4g} {unit} "
        f"| {median(ratios):.2f}× | {min(ratios):.2f} to {max(ratios):.2f} |",
        flush=True,
    )


async def plain(runs: int = 15) -> None:
    await compare(runs, "µs", moves.relay, {"Play and StreamEvents": moves.plain})


async def seats(runs: int = 9) -> None:
    rows: dict[str, Sample] = {
        "StreamSeats, all seats on one stream": partial(moves.on_seat_streams, 1),
        "StreamSeats, one seat a stream": partial(moves.on_seat_streams, 2 * moves.GAMES),
    }
    await compare(runs, "µs", moves.boardgame, rows)


async def postgres(runs: int = 7) -> None:
    with Postgres(fsync=True) as database:
        rows: dict[str, Sample] = {
            "PostgreSQL, two replicas, Play and StreamEvents": lambda: moves.on_replicas(
                database.new_database()
            )
        }
        await compare(runs, "µs", moves.relay, rows)


async def kit(runs: int = 9) -> None:
    ours, base = zip(*(playouts.measure() for _ in range(runs)), strict=True)
    report("Random playouts", "µs", ours, base)


async def streams(runs: int = 5) -> None:
    await compare(runs, "KiB", memory.relay, {"Memory a stream": memory.kosyak})


async def size(runs: int = 7) -> None:
    with servers.scratch_folder() as folder:
        small, large = folder / "small.db", folder / "large.db"
        await stored.fill(small, 10_000)
        await stored.fill(large, 100_000)
        for name, unit, sample in (
            ("Start-up", "ms", stored.start_up),
            ("A page of a listing", "µs", stored.listing),
            ("A move on StreamSeats", "µs", partial(moves.on_seat_streams, 1)),
        ):
            rows: dict[str, Sample] = {f"{name}, 100,000 games": partial(sample, large)}
            await compare(runs, unit, partial(sample, small), rows)


async def latency(runs: int = 5) -> None:
    rate, p50, p99 = map(median, zip(*[await moves.latency() for _ in range(runs)], strict=True))
    print(
        f"| Latency at {rate:.0f} moves/s | p50 {p50:.1f} ms, p99 {p99:.1f} ms | | | |", flush=True
    )


async def floods(runs: int = 3, only: str = "") -> None:
    """A table of its own. Times are medians of the runs; turns lost and memory are the worst."""
    print("\n| flood | quiet median | flooded p99 | ratio | turns lost | peak memory | targets |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for name in flooding.FLOODS:
        if only.lower() not in name.lower():
            continue
        outcomes = [await flooding.measure(name) for _ in range(runs)]
        quiet, flooded, lost, peak = zip(*outcomes, strict=True)
        ratio = median(one / other for one, other in zip(flooded, quiet, strict=True))
        met = ratio <= flooding.MOST_SLOWDOWN and not any(lost) and max(peak) < flooding.MOST_MIB
        print(
            f"| {name} | {median(quiet):.1f} ms | {median(flooded):.1f} ms | {ratio:.1f}× "
            f"| {max(lost)} | {max(peak):.0f} MiB | {'met' if met else 'MISSED'} |",
            flush=True,
        )


PARTS: dict[str, Callable[..., Awaitable[None]]] = {
    part.__name__: part for part in (plain, seats, postgres, kit, streams, latency, size, floods)
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--runs", type=click.IntRange(min=1), help="Samples of each row; by default 3 to 15.")
@click.option("--flood", default="", help="Only the floods with this in their name.")
def main(parts: tuple[str, ...], runs: int | None, flood: str) -> None:
    """Run the named benchmarks, or all of them."""

    chosen = {name: part for name, part in PARTS.items() if not parts or name in parts}

    async def run() -> None:
        for name, part in chosen.items():
            part = partial(part, only=flood) if name == "floods" else part
            await (part(runs) if runs else part())

    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    if parts != ("floods",):
        print(
            "| what | Kosyak | baseline | ratio | single runs |\n|---|---|---|---|---|", flush=True
        )
    uvloop.run(run())


if __name__ == "__main__":
    main()
