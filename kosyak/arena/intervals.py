"""95% intervals that count deals rather than games."""

from collections.abc import Sequence
from math import fsum, sqrt

_Z = 1.959964  # 95% of a normal distribution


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


def paired_interval(differences: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean of independent differences from -1 to 1, one for each deal.

    With few deals it is wider than it need be. `paired_coverage` in the tests simulates it.
    """
    deals, mean = len(differences), fsum(differences) / len(differences)
    # Two similar bots seldom differ, so a run may have met none of the deals on which they do.
    # The added term allows for as many of those as Wilson's interval would.
    reach = _Z * sqrt(fsum((each - mean) ** 2 for each in differences) + _Z**2) / deals
    return max(-1.0, mean - reach), min(1.0, mean + reach)
