"""Win rates, with intervals that count deals rather than games."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt

from kosyak.internal.arena.schedule import Outcome
from kosyak.internal.arena.worker import Worker

_Z = 1.959964  # 95% of a normal distribution


@dataclass(frozen=True, slots=True)
class Standing:
    """The field names are those of `kosyak arena --json`."""

    bot: str
    seats: int
    win_rate: float
    """For each of its seats. A win shared by k seats counts 1/k."""
    interval: tuple[float, float]
    cpu_ms_per_move: float
    forfeits: int


def standings(
    bots: Sequence[str], outcomes: Sequence[Outcome], workers: Sequence[Worker]
) -> list[Standing]:
    """One for each different bot, in the order given."""
    return [_standing(bot, seats, outcomes, workers) for bot, seats in Counter(bots).items()]


def _standing(
    bot: str, seats: int, outcomes: Sequence[Outcome], workers: Sequence[Worker]
) -> Standing:
    shares_by_deal: dict[str, list[float]] = defaultdict(list)
    forfeits = 0
    for outcome in outcomes:
        for seat, seated in enumerate(outcome.fixture.bots):
            if seated == bot:
                share = 1 / len(outcome.winners) if seat in outcome.winners else 0
                shares_by_deal[outcome.fixture.seed].append(share)
                forfeits += any(forfeit.seat == seat for forfeit in outcome.forfeits)
    rates = [fsum(shares) / len(shares) for shares in shares_by_deal.values()]
    moves, seconds = map(fsum, zip(*(worker.effort(bot) for worker in workers), strict=True))
    cpu_ms = 1000 * seconds / max(moves, 1)
    return Standing(bot, seats, fsum(rates) / len(rates), interval(rates), cpu_ms, forfeits)


def interval(rates: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of independent rates from 0 to 1, one for each deal.

    It is Wilson's, for as many single games as would vary as little as these deals do.
    """
    deals, mean = len(rates), fsum(rates) / len(rates)
    one_game = mean * (1 - mean)
    # Two made-up deals that vary like single games keep a short, steady run from looking certain.
    variance = (fsum((rate - mean) ** 2 for rate in rates) + 2 * one_game) / (deals + 1)
    games = deals * one_game / variance if one_game else deals
    pull = _Z**2 / games
    centre = (mean + pull / 2) / (1 + pull)
    reach = sqrt(pull * one_game + pull**2 / 4) / (1 + pull)
    return max(0.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))
