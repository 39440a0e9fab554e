"""Turns games into win rates."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from kosyak.internal.arena.entrants import Entrant
from kosyak.internal.arena.intervals import interval, paired_interval
from kosyak.internal.arena.schedule import Outcome, Plan


@dataclass(frozen=True, slots=True)
class Standing:
    """How one bot did. The fields are those of `kosyak arena --json`."""

    bot: str
    """Its name."""
    seats: int
    """How many seats it had at a table."""
    win_rate: float
    """From 0 to 1, for each of its seats. A win shared by k seats counts 1/k."""
    interval: tuple[float, float]
    """The 95% interval of the win rate."""
    cpu_ms_per_move: float | None
    """Its mean CPU time. None for a `cmd:` bot."""
    wall_ms_per_move: float
    """The mean time that passed until it answered."""
    forfeits: int
    """How many games it lost by an error, an illegal move or the clock."""
    games: int
    """How many games it played."""
    against: Mapping[str, float]
    """Its win rate in the games that it played with each other bot."""
    gain: float | None = None
    """Its win rate minus the baseline's, on the same deals. None unless it had a baseline."""
    gain_interval: tuple[float, float] | None = None
    """The 95% interval of the gain."""


class Tally:
    """Counts a deal once all its games are in, so that it is fair at any moment."""

    def __init__(self, plan: Plan, entrants: Mapping[str, Entrant]) -> None:
        self._plan, self._entrants = plan, entrants
        self.games = self.deals = 0
        """Without the baseline's games."""
        self._unfinished: dict[str, list[Outcome]] = defaultdict(list)
        self._rates: dict[str, list[float]] = defaultdict(list)
        self._against: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._gains: list[float] = []
        self._seats: dict[str, int] = {}
        self._forfeits = Counter[str]()

    def add(self, outcome: Outcome) -> None:
        fixture, baseline = outcome.fixture, self._plan.baseline
        outcomes = self._unfinished[fixture.seed]
        outcomes.append(outcome)
        table = next((each.fixture.bots for each in outcomes if not each.fixture.is_baseline), None)
        if not table or len(outcomes) < self._plan.games_at(table):
            return
        del self._unfinished[fixture.seed]
        self.games, self.deals = self.games + len(table), self.deals + 1
        for bot in set(table):
            self._count(bot, [each for each in outcomes if not each.fixture.is_baseline])
        if baseline and baseline[0] in table:
            new, old = baseline
            self._count(old, [each for each in outcomes if each.fixture.is_baseline])
            self._gains.append(self._rates[new][-1] - self._rates[old][-1])

    def standings(self) -> list[Standing]:
        """One for each bot that has finished a deal, in the order of the entrants."""
        return [self._standing(bot) for bot in self._entrants if bot in self._rates]

    def _count(self, bot: str, outcomes: list[Outcome]) -> None:
        shares = []
        for outcome in outcomes:
            for seat, seated in enumerate(outcome.fixture.bots):
                if seated == bot:
                    shares.append(1 / len(outcome.winners) if seat in outcome.winners else 0)
                    self._forfeits[bot] += any(each.seat == seat for each in outcome.forfeits)
        table, rate = outcomes[0].fixture.bots, fmean(shares)
        self._seats[bot] = table.count(bot)
        self._rates[bot].append(rate)
        for other in set(table) - {bot}:
            self._against[bot][other].append(rate)

    def _standing(self, bot: str) -> Standing:
        rates, against, baseline = self._rates[bot], self._against[bot], self._plan.baseline
        gains = self._gains if baseline and baseline[0] == bot else None
        return Standing(
            bot,
            self._seats[bot],
            fmean(rates),
            interval(rates),
            *self._entrants[bot].ms_per_move(),
            forfeits=self._forfeits[bot],
            games=len(rates) * len(self._plan.tables[0]),
            against={other: fmean(against[other]) for other in self._entrants if other in against},
            gain=fmean(gains) if gains else None,
            gain_interval=paired_interval(gains) if gains else None,
        )


def best_first(standings: list[Standing]) -> list[Standing]:
    return sorted(standings, key=lambda standing: -standing.win_rate)
