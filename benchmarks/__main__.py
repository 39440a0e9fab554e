"""Measures each row beside its baseline, interleaved, and prints the medians."""

import gc
import math
import os
import platform
import resource
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import click
import uvloop

from benchmarks import (
    blocking,
    crowds,
    hosted,
    live,
    memory,
    moves,
    sdk_cpu,
    servers,
    start_up,
    stored,
)
from benchmarks import floods as flooding
from benchmarks import page as visiting
from benchmarks import restart as restarting
from benchmarks.moves import Cost
from tests.harness.postgres import Postgres

Sample = Callable[[], Awaitable[float | Cost]]
Column = Sequence[float | Cost]


async def sampled(runs: int, *samples: Sample) -> list[Column]:
    rounds = []
    for _ in range(runs):
        # The load generator's own collector would show as latency, so it runs between samples.
        gc.collect()
        gc.disable()
        rounds.append([await sample() for sample in samples])
    return list(zip(*rounds, strict=True))


async def compare(runs: int, unit: str, baseline: Sample, rows: dict[str, Sample]) -> None:
    base, *columns = await sampled(runs, baseline, *rows.values())
    for name, column in zip(rows, columns, strict=True):
        report(name, unit, column, base)


def report(name: str, unit: str, ours: Column, base: Column, field: str = "microseconds") -> None:
    mine, theirs = ([getattr(each, field, each) for each in side] for side in (ours, base))
    # Each sample against the baseline next to it: a shared machine's speed drifts.
    ratios = [one / other for one, other in zip(mine, theirs, strict=True)]
    print(
        f"| {name} | {median(mine):.4g} {unit} | {median(theirs):.4g} {unit} "
        f"| {median(ratios):.2f}× | {min(ratios):.2f} to {max(ratios):.2f} | {_run_of(ours)} |",
        flush=True,
    )


def _run_of(samples: Column) -> str:
    if not (costs := [each for each in samples if isinstance(each, Cost)]):
        return ""
    cpu, rate, p50, p99 = map(median, zip(*costs, strict=True))
    latency = "" if math.isnan(p50) else f", p50 {p50:.1f} ms, p99 {p99:.1f} ms"
    return f"{rate:.0f} moves/s, {cpu:.0f} µs{latency}"


_RELAY = partial(moves.at_full_load, servers.relay)


async def plain(runs: int = 21) -> None:
    ours = partial(moves.at_full_load, servers.kosyak)
    await compare(runs, "µs", _RELAY, {"Play and StreamEvents": ours})


async def browsers(runs: int = 11) -> None:
    over_grpc = partial(moves.at_full_load, servers.kosyak)
    await compare(runs, "µs", over_grpc, {"A move from a browser, to gRPC": moves.in_browsers})


async def seats(runs: int = 7) -> None:
    rows: dict[str, Sample] = {
        "StreamSeats, all seats on one stream": partial(moves.on_seat_streams, 1),
        "StreamSeats, one seat a stream": partial(moves.on_seat_streams, 2 * moves.GAMES),
        "Play and StreamEvents, to boardgame.io": partial(moves.at_full_load, servers.kosyak),
    }
    await compare(runs, "µs", moves.boardgame, rows)


async def sdk(runs: int = 7) -> None:
    rows: dict[str, Sample] = {"A blocking Client, to plain calls": blocking.on_one_client}
    await compare(runs, "µs", partial(moves.at_full_load, servers.kosyak), rows)
    raw, ours, raw_threads, threads = await sampled(
        runs,
        sdk_cpu.raw_stub,
        sdk_cpu.async_client,
        sdk_cpu.raw_stub_in_threads,
        sdk_cpu.blocking_client,
    )
    report("An AsyncClient's own CPU, to the raw stub", "µs", ours, raw)
    report("A Client's own CPU, to the raw stub", "µs", threads, raw)
    report("A Client's own CPU, to the raw stub in threads", "µs", threads, raw_threads)


async def postgres(runs: int = 5) -> None:
    with Postgres(fsync=True) as database:
        rows: dict[str, Sample] = {
            "PostgreSQL, two replicas": lambda: moves.on_replicas(database.new_database())
        }
        await compare(runs, "µs", _RELAY, rows)


async def distance(runs: int = 5) -> None:
    with Postgres(fsync=True) as database:
        near, far = await sampled(
            runs, *(partial(hosted.quiet_move, database, is_far=far) for far in (False, True))
        )
        report("Median latency between replicas, the database 2 ms away", "ms", far, near, "p50")


async def replicas(runs: int = 5) -> None:
    with Postgres(fsync=True) as database:
        two, eight = (partial(hosted.on_replicas, database, count) for count in (2, 8))
        await compare(runs, "µs", two, {"PostgreSQL, eight replicas to two": eight})


async def latency(runs: int = 15) -> None:
    few, many = await sampled(
        runs, *(partial(moves.at_a_rate, servers.kosyak, games, games * 5) for games in (4, 64))
    )
    report("Median latency, 64 games to 4", "ms", many, few, "p50")
    rate = median([(await moves.at_full_load(servers.kosyak)).moves_a_second for _ in range(3)]) / 2
    starters = servers.durable_relay, servers.kosyak
    base, ours = await sampled(
        runs, *(partial(moves.at_a_rate, start, moves.GAMES, rate) for start in starters)
    )
    for field in ("p50", "p99"):
        report(f"Latency at half load, {field}", "ms", ours, base, field)


async def pace(runs: int = 5) -> None:
    relay, ours = (
        partial(moves.at_a_human_pace, start, 2000)
        for start in (servers.durable_relay, servers.kosyak)
    )
    await compare(runs, "µs", relay, {"2,000 games at a human pace": ours})


async def capacity(runs: int = 3) -> None:
    """Adds 2,500 games at a time, until the median p99 of the runs passes 50 ms."""
    with Postgres(fsync=True) as database:
        starters: dict[str, moves.Starter] = {
            "SQLite": servers.kosyak,
            "SQLite, in browsers": servers.kosyak,
            "PostgreSQL": lambda: servers.kosyak(database.new_database()),
            "PostgreSQL 2 ms away": partial(hosted.server_far_from, database),
        }
        for name, start in starters.items():
            # Each browser has two connections, and by default the server takes 10,000.
            for games in [2000] if "browsers" in name else range(2500, 25_000, 2500):
                sample = partial(moves.at_a_human_pace, start, games, on_one_core=True)
                [costs] = await sampled(runs, partial(sample, in_browsers="browsers" in name))
                row = f"| {2 * games:,} players on one core, {name} | | | | | {_run_of(costs)} |"
                print(row, flush=True)
                if median(cost.p99 for cost in costs if isinstance(cost, Cost)) > 50:
                    break


async def waiting(runs: int = 3) -> None:
    with Postgres(fsync=True) as database, servers.scratch_folder() as folder:
        files: list[str | Path] = [folder / "small.db", folder / "large.db"]
        few, many = urls = [database.new_database() for _ in files]
        for store, games in zip([*files, *urls], [10_000, 100_000] * 2, strict=True):
            # Short of the limit of live games, which the polls' own games must not reach.
            await live.fill(store, games - 500)
        for name, (small, large) in (("SQLite", files), ("PostgreSQL", urls)):
            rows: dict[str, Sample] = {f"A poll, 100,000 games, {name}": partial(live.poll, large)}
            await compare(runs, "µs", partial(live.poll, small), rows)
        rows = {"Idle CPU, 100,000 live games": partial(live.idle, many)}
        await compare(runs, "ms/s", partial(live.idle, few), rows)
        rows = {"The database's CPU, 5,000 idle streams": partial(live.idle_streams, few, 5000)}
        await compare(runs, "ms/s", partial(live.idle_streams, few, 500), rows)


async def others(runs: int = 3) -> None:
    polls, spectators = crowds.move_beside_polls, crowds.spectators_from
    rows: dict[str, Sample] = {"A move beside 200 idle polls": partial(polls, 200)}
    await compare(runs, "µs", partial(polls, 0), rows)
    rows = {"500 spectators who begin with an earlier game": partial(spectators, 1)}
    await compare(runs, "ms", partial(spectators, 2), rows)
    with Postgres(fsync=True) as database:
        for name, store in (("SQLite", lambda: None), ("PostgreSQL", database.new_database)):
            pairs = [await crowds.slowest_call_while_forgetting(store()) for _ in range(runs)]
            report(f"The slowest call during ForgetPlayer, {name}", "ms", *zip(*pairs, strict=True))

        def under_load(has_backup: bool) -> Sample:
            return lambda: crowds.database_under_load(
                database.new_database(), has_backup=has_backup
            )

        rows = {"The database's CPU a move, 40 s into a backup": under_load(True)}
        await compare(runs, "µs", under_load(False), rows)


async def games(runs: int = 5) -> None:
    pairs = [await crowds.create_game() for _ in range(runs)]
    report("CreateGame, to a call that does nothing", "ms", *zip(*pairs, strict=True))
    print(f"| A finished game on disk | {await stored.finished_game():.2f} KB | | | | |")


async def page(runs: int = 5) -> None:
    first, later = zip(*[await visiting.visits() for _ in range(runs)], strict=True)
    for field, unit in (("kilobytes", "KB"), ("requests", "requests"), ("seconds", "s")):
        report("A later visit to the page, to the first", unit, later, first, field)


async def commands(runs: int = 15) -> None:
    rows: dict[str, Sample] = {"kosyak --help, to bare Python": partial(start_up.kosyak, "--help")}
    await compare(runs, "ms", start_up.bare_python, rows)
    rows = {"kosyak verify, a file among 1,000 to one alone": partial(start_up.verify, 1000)}
    await compare(runs, "ms", partial(start_up.verify, 1), rows)


async def kit(runs: int = 9) -> None:
    try:
        from benchmarks import environments, playouts
    except ModuleNotFoundError as missing:
        print(f"| The bot kit is left out: {missing} | | | | | |")
        return
    ours, base = zip(*(playouts.measure() for _ in range(runs)), strict=True)
    report("Random playouts", "µs", ours, base)
    ours, holdem, open_spiel = zip(*(environments.measure() for _ in range(runs)), strict=True)
    report("A step of the environment, beside Texas hold'em", "µs", ours, holdem)
    report("A step of the environment, beside OpenSpiel", "µs", ours, open_spiel)


async def streams(runs: int = 3) -> None:
    await compare(runs, "KiB", memory.relay, {"Memory a stream": memory.kosyak})


async def size(runs: int = 5) -> None:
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


async def restart(runs: int = 3) -> None:
    rounds = [[await restarting.measure(games) for games in (2000, 20_000)] for _ in range(runs)]
    few, many = ([each.seconds for each in column] for column in zip(*rounds, strict=True))
    lost = sum(each.turns_lost for pair in rounds for each in pair)
    report(f"A restart, 20,000 games to 2,000; {lost} turns lost", "s", many, few)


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
    part.__name__: part
    for part in (
        latency,
        pace,
        capacity,
        plain,
        browsers,
        seats,
        sdk,
        postgres,
        distance,
        replicas,
        kit,
        streams,
        waiting,
        size,
        others,
        games,
        page,
        commands,
        restart,
        floods,
    )
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--runs", type=click.IntRange(min=1), help="Samples of each row; by default 3 to 21.")
@click.option("--flood", default="", help="Only the floods with this in their name.")
def main(parts: tuple[str, ...], runs: int | None, flood: str) -> None:
    """Run the named benchmarks, or all of them."""

    # Each browser has two connections.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    chosen = {name: part for name, part in PARTS.items() if not parts or name in parts}

    async def run() -> None:
        for name, part in chosen.items():
            part = partial(part, only=flood) if name == "floods" else part
            await (part(runs) if runs else part())

    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {sys.version.split()[0]}\n")
    if parts != ("floods",):
        print(
            "| what | Kosyak | baseline | ratio | single runs | the same run |",
            "|---" * 6 + "|",
            sep="\n",
        )
    uvloop.run(run())


if __name__ == "__main__":
    main()
