"""Runs a contest, shows how it stands meanwhile, and prints its results."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import click
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import MofNCompleteColumn, Progress

from kosyak.arena.entrants import BotChanged, Entrants, MachineTrouble
from kosyak.arena.playing import Venue, in_threads, locally, play
from kosyak.arena.schedule import Fixture, Plan, Score, Table, secret_seed
from kosyak.arena.standings import Standing, Tally, best_first
from kosyak.bots.programs.identity import identity_of
from kosyak.engine import Rules
from kosyak.internal.parameters import is_typed
from kosyak.internal.terminal import Failure, stopping_in_good_order
from kosyak_cli.contest.folder import ForfeitsFolder, SaveFolder
from kosyak_cli.contest.names import REMOTE
from kosyak_cli.contest.results import Results, SavedForfeit
from kosyak_cli.contest.tables import show, standings_table

_INTERRUPTED = 130
_THREADS_ON_A_SERVER = 16
"""They mostly wait for its replies."""


class Contest:
    """In its `with` block, call `load` and then `run`."""

    def __init__(
        self,
        bots: Mapping[str, str],
        players: int,
        *,
        ranked: bool,
        seed: str | None,
        jobs: int,
        move_timeout: float,
        memory: int | None,
        save: Path | None,
        resume: bool,
        forfeits: Path,
        as_json: bool,
        server: str,
        api_key: str | None,
        tls: bool | None,
        tls_ca: Path | None,
        **rules: Any,
    ) -> None:
        self._ranked, self._as_json, self._move_timeout = ranked, as_json, move_timeout
        self._seed, self._rules, self._is_saved = seed, Rules(**rules), bool(save)
        self._limits = {"--move-timeout": move_timeout, "--memory": memory}
        ids = [bot[1:] for bot in bots.values() if bot.startswith(REMOTE)]
        if resume and not save:
            raise click.UsageError("--resume goes after the same command again, with its --save.")
        if ids and not api_key:
            raise click.UsageError("A player such as @anya needs the server's KOSYAK_API_KEY.")
        if "" in ids or len(set(ids)) < len(ids):
            raise click.UsageError("Each remote player needs an id of its own after the @.")
        self._not_loaded: dict[str, str] = {}
        self._absent: set[str] = set()
        with ExitStack() as stack:
            stack.enter_context(stopping_in_good_order())
            identities = {name: identity_of(bot) for name, bot in bots.items()}
            self._folder = (
                SaveFolder(save, identities, resume=resume)
                if save
                else ForfeitsFolder(forfeits, bots)
            )
            stack.callback(self._folder.close)
            self.names = self._folder.names
            """What each name that was typed stands for. A resumed contest keeps its own order."""
            self._bots = {name: bots[typed] for typed, name in self.names.items()}
            self._remote = {n: bot[1:] for n, bot in self._bots.items() if bot.startswith(REMOTE)}
            self._entrants = Entrants(
                self._bots,
                players=players,
                jobs=jobs,
                timeout=move_timeout,
                most_bytes=memory,
                logs=self._folder.logs,
                identities={self.names[typed]: each for typed, each in identities.items()},
            )
            stack.enter_context(closing(self._entrants))
            self._venue: Venue = locally
            self._threads = self._entrants.jobs
            # The variable alone would send every trial of a bot's author to a league's server.
            if ids or is_typed("server"):
                # Imported late: a local contest has no use for gRPC.
                from kosyak_cli.contest.on_server import OnServer

                venue = OnServer(server, api_key, tls_ca or tls, self._remote, move_timeout)
                self._venue, self._absent = stack.enter_context(closing(venue)), venue.absent
                self._threads = max(self._threads, _THREADS_ON_A_SERVER)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _where: object) -> None:
        self._stack.close()
        if isinstance(error, MachineTrouble | MemoryError):
            raise Failure(f"the machine is at its limits: {str(error) or 'no memory is left'}")
        if isinstance(error, BotChanged):
            raise Failure(f"{error}: undo that, or begin a new contest")

    def load(self) -> dict[str, str]:
        """The reason for each bot that cannot be loaded."""
        reasons = dict[str, str | None].fromkeys(self._bots)

        def load(bot: str) -> None:
            reasons[bot] = self._entrants.load(bot)

        local = [bot for bot in self._bots if bot not in self._remote]
        in_threads(load, local, self._entrants.jobs, self._entrants)
        self._not_loaded = {bot: reason for bot, reason in reasons.items() if reason}
        return self._not_loaded

    def run(self, tables: list[Table], baseline: tuple[str, str] | None = None) -> None:
        """Whatever ends it, it gives the results of the deals that were finished."""
        terms = {
            "its bots": list(self._bots),
            "which bots load": list(self._not_loaded),
            "its seats": tables[0],
            "--games": len(tables),
            "--baseline": baseline,
            "its rules": asdict(self._rules),
        }
        seed = self._folder.begin(terms | self._limits, self._seed) or secret_seed()
        self._plan = Plan(tables, seed, self._rules, baseline)
        self._tally, self._counting = Tally(self._plan, self._bots), threading.Lock()
        self._scores: dict[tuple[int, bool], Score | None] = {}
        self._forfeits: list[SavedForfeit] = []
        for score, file in self._folder.kept():
            self._count(score)
            self._note_forfeits(score, file)
        try:
            with self._shown():
                in_threads(self._play, self._plan.pairs(), self._threads, self._entrants)
        except KeyboardInterrupt:
            self._conclude(interrupted=True)
            raise click.exceptions.Exit(_INTERRUPTED) from None
        except Exception:
            if self._tally.deals:
                self._conclude(interrupted=True)
            raise
        self._conclude(interrupted=False)

    def _play(self, pair: list[Fixture]) -> None:
        if pair := [each for each in pair if (each.number, each.is_baseline) not in self._scores]:
            for outcome in play(pair, self._entrants, self._venue):
                with self._counting:
                    self._count(score := outcome.score())
                    self._note_forfeits(score, self._folder.keep(outcome))

    def _count(self, score: Score) -> None:
        self._tally.add(score)
        # Only an absence makes it count again.
        self._scores[score.number, score.is_baseline] = score if self._remote else None

    def _note_forfeits(self, score: Score, file: Path | None) -> None:
        for seat, turn, reason in score.forfeits:
            bot = score.bots[seat]
            self._forfeits.append(SavedForfeit(score.number, bot, seat, turn, reason, str(file)))

    def _standings(self) -> list[Standing]:
        with self._counting:
            rows = self._tally.standings()
        return best_first(rows) if self._ranked else rows

    @contextmanager
    def _shown(self) -> Iterator[None]:
        console = Console(stderr=True)
        progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
        bar = progress.add_task("Playing", total=sum(map(self._plan.games_at, self._plan.tables)))

        def so_far() -> RenderableType:
            progress.update(bar, completed=len(self._scores))
            rows = self._standings()[: max(console.height - 4, 1)]
            return Group(standings_table(rows, console.width, ranked=self._ranked), progress)

        live = Live(console=console, get_renderable=so_far, refresh_per_second=1, transient=True)
        try:
            if console.is_terminal:
                live.start(refresh=True)
            yield
        finally:
            live.stop()

    def _conclude(self, *, interrupted: bool) -> None:
        if self._absent:
            self._tally = Tally(self._plan, self._bots)
            for score in self._scores.values():
                if score and self._absent.isdisjoint(score.bots):
                    self._tally.add(score)
        is_whole, baseline = not (interrupted or self._absent), self._plan.baseline
        can_resume = self._is_saved and not is_whole
        results = Results(
            seed=self._seed if can_resume and interrupted else self._plan.seed,
            games=self._tally.games,
            deals=self._tally.deals,
            rules=self._rules,
            bots=self._standings(),
            forfeits=sorted(each for each in self._forfeits if each.bot not in self._absent),
            players=len(self._plan.tables[0]),
            baseline=baseline and baseline[1],
            not_loaded=self._not_loaded,
            interrupted=interrupted,
            absent=sorted(self._absent),
        )
        try:
            self._folder.finish(results, is_whole=is_whole)
        finally:  # Either may fail, and the other still holds the results.
            if interrupted:
                with suppress(OSError):  # A broken stderr may be what stopped it.
                    click.echo("\nStopped. These results are from the finished deals.", err=True)
            if self._as_json:
                click.echo(json.dumps(results.as_json(), indent=2))
            else:
                show(results, self._bots, self._move_timeout, ranked=self._ranked)
            if can_resume:
                click.echo("To play the rest, run the same command with --resume.", err=True)
