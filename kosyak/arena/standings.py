"""Turns games into win rates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

from kosyak.arena.intervals import interval, paired_interval
from kosyak.arena.schedule import Effort, Plan, Score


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
    """Its own process's mean CPU time, forced moves included. None for a `cmd:` or remote bot."""
    wall_ms_per_move: float
    """The mean time that passed until it answered, with any sleep or wait for a core."""
    forfeits: int
    """How many games it lost by an error, an illegal move or a limit."""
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

    def __init__(self, plan: Plan, bots: Iterable[str]) -> None:
        self._plan, self._bots = plan, list(bots)
        self.games = self.deals = 0
        """Without the baseline's games."""
        self._unfinished: dict[int, list[Score]] = defaultdict(list)
        self._rates: dict[str, list[float]] = defaultdict(list)
        self._against: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._gains: list[float] = []
        self._seats: dict[str, int] = {}
        self._forfeits = Counter[str]()
        self._efforts: dict[str, Effort] = defaultdict(Effort)

    def add(self, score: Score) -> None:
        deal, baseline = (score.number - 1) // len(score.bots), self._plan.baseline
        table, scores = self._plan.tables[deal], self._unfinished[deal]
        scores.append(score)
        if len(scores) < self._plan.games_at(table):
            return
        del self._unfinished[deal]
        self.games, self.deals = self.games + len(table), self.deals + 1
        for bot in set(table):
            self._count(bot, [each for each in scores if not each.is_baseline])
        if baseline and baseline[0] in table:
            new, old = baseline
            self._count(old, [each for each in scores if each.is_baseline])
            self._gains.append(self._rates[new][-1] - self._rates[old][-1])

    def standings(self) -> list[Standing]:
        """One for each bot that has finished a deal, in the order of the entrants."""
        return [self._standing(bot) for bot in self._bots if bot in self._rates]

    def _count(self, bot: str, scores: list[Score]) -> None:
        shares = []
        for score in scores:
            for seat, seated in enumerate(score.bots):
                if seated == bot:
                    shares.append(1 / len(score.winners) if seat in score.winners else 0)
                    self._forfeits[bot] += any(each.seat == seat for each in score.forfeits)
                    self._efforts[bot] = self._efforts[bot].plus(score.efforts[seat])
        table, rate = scores[0].bots, fmean(shares)
        self._seats[bot] = table.count(bot)
        self._rates[bot].append(rate)
        for other in set(table) - {bot}:
            self._against[bot][other].append(rate)

    def _standing(self, bot: str) -> Standing:
        rates, against, baseline = self._rates[bot], self._against[bot], self._plan.baseline
        gains = self._gains if baseline and baseline[0] == bot else None
        moves, cpu, wall = self._efforts[bot]
        to_ms_per_move = 1000 / max(moves, 1)
        return Standing(
            bot,
            self._seats[bot],
            fmean(rates),
            interval(rates),
            None if cpu is None else cpu * to_ms_per_move,
            wall * to_ms_per_move,
            forfeits=self._forfeits[bot],
            games=len(rates) * len(self._plan.tables[0]),
            against={other: fmean(against[other]) for other in self._bots if other in against},
            gain=fmean(gains) if gains else None,
            gain_interval=paired_interval(gains) if gains else None,
        )


def best_first(standings: list[Standing]) -> list[Standing]:
    return sorted(standings, key=lambda standing: -standing.win_rate)
