"""Runs a contest, shows how it stands meanwhile, and prints its results."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import MofNCompleteColumn, Progress

from kosyak.engine import Rules
from kosyak.internal.arena.entrants import Entrant, loaded
from kosyak.internal.arena.local import play_locally
from kosyak.internal.arena.schedule import Fixture, Outcome, Plan, Table
from kosyak.internal.arena.standings import Standing, Tally, best_first
from kosyak_cli._contest.folder import ForfeitsFolder, SaveFolder
from kosyak_cli._contest.results import Results, SavedForfeit
from kosyak_cli._contest.tables import show, standings_table

Venue = Callable[[Iterable[Fixture], Mapping[str, Entrant], int, Callable[[Outcome], object]], None]
"""Plays the fixtures with so many jobs, and reports each game."""

_INTERRUPTED = 130


class Contest:
    def __init__(
        self,
        bots: Mapping[str, str],
        *,
        ranked: bool,
        seed: str,
        jobs: int,
        move_timeout: float,
        save: Path | None,
        forfeits: Path,
        as_json: bool,
        **rules: Any,
    ) -> None:
        self._bots, self._ranked, self._as_json = bots, ranked, as_json
        self._seed, self._jobs, self._rules = seed, jobs, Rules(**rules)
        self._folder = SaveFolder(save, bots) if save else ForfeitsFolder(forfeits)
        self._entrants = {
            name: Entrant(bot, move_timeout, self._folder.log_of(name))
            for name, bot in bots.items()
        }

    def loaded(self) -> AbstractContextManager[dict[str, str]]:
        """Gives the reason for each bot that cannot be loaded. Call `run` inside it."""
        return loaded(self._entrants, self._jobs)

    def run(
        self,
        tables: list[Table],
        not_loaded: dict[str, str],
        baseline: tuple[str, str] | None = None,
        venue: Venue = play_locally,
    ) -> Results:
        """On Ctrl-C, it returns the results of the deals that were finished."""
        plan = Plan(tables, self._seed, self._rules, baseline)
        tally, counting, forfeits = Tally(plan, self._entrants), threading.Lock(), []
        console = Console(stderr=True)
        progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
        bar = progress.add_task("Playing", total=sum(map(plan.games_at, tables)))

        def report(outcome: Outcome) -> None:
            fixture, file = outcome.fixture, str(self._folder.keep(outcome))
            for each in outcome.forfeits:
                bot = fixture.bots[each.seat]
                forfeits.append(
                    SavedForfeit(fixture.number, bot, each.seat, each.turn, each.reason, file)
                )
            with counting:
                tally.add(outcome)
            progress.advance(bar)

        def standings() -> list[Standing]:
            with counting:
                return best_first(tally.standings()) if self._ranked else tally.standings()

        def so_far() -> RenderableType:
            rows = standings()[: max(console.height - 4, 1)]
            return Group(standings_table(rows, console.width, ranked=self._ranked), progress)

        live = Live(console=console, get_renderable=so_far, refresh_per_second=1, transient=True)
        interrupted = False
        try:
            if console.is_terminal:
                live.start(refresh=True)
            venue(plan.fixtures(), self._entrants, self._jobs, report)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            live.stop()
        return Results(
            seed=self._seed,
            games=tally.games,
            deals=tally.deals,
            rules=self._rules,
            bots=standings(),
            forfeits=sorted(forfeits),
            players=len(tables[0]),
            baseline=baseline and baseline[1],
            not_loaded=not_loaded,
            interrupted=interrupted,
        )

    def conclude(self, results: Results) -> None:
        if results.interrupted:
            click.echo("\nStopped. These results are from the deals that were finished.", err=True)
        try:
            if self._as_json:
                click.echo(json.dumps(results.as_json(), indent=2))
            else:
                show(results, self._bots, ranked=self._ranked)
        finally:  # also if nobody reads the output any more
            self._folder.finish(results)
        if results.interrupted:
            raise click.exceptions.Exit(_INTERRUPTED)
