"""Which games an arena plays, and what comes of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from kosyak.engine import Deal, Game, Rules


@dataclass(frozen=True, slots=True)
class Fixture:
    """One game to be played."""

    number: int
    bots: tuple[str, ...]
    """By seat."""
    seed: str
    """The deal's seed, which the games of one rotation share."""
    rules: Rules

    def start(self) -> Game:
        return Game.start(Deal.shuffled(len(self.bots), self.seed), self.rules)


@dataclass(frozen=True, slots=True)
class Forfeit:
    seat: int
    turn: int
    reason: str


@dataclass(frozen=True, slots=True)
class Outcome:
    fixture: Fixture
    winners: tuple[int, ...]
    forfeits: tuple[Forfeit, ...] = ()
    record: str | None = None
    """The game as JSON, kept only if it was forfeited."""


def schedule(bots: tuple[str, ...], deals: int, seed: str, rules: Rules) -> Iterator[Fixture]:
    """Each deal once for each bot, so that every bot plays every hand."""
    for deal in range(deals):
        deal_seed = f"{seed}/{deal}"
        # Rotation alone would leave each bot with the same neighbours in every game.
        order = tuple(Random(deal_seed).sample(bots, len(bots)))
        for shift in range(len(bots)):
            number = deal * len(bots) + shift + 1
            yield Fixture(number, order[shift:] + order[:shift], deal_seed, rules)
