"""Which games a contest plays, and what comes of each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil, comb, gcd
from random import Random
from zlib import crc32

from kosyak.engine import Deal, Game, Rules
from kosyak.records import Record, RecordedPlayer

Table = tuple[str, ...]
"""The names of the bots that play one deal."""


@dataclass(frozen=True, slots=True)
class Fixture:
    """One game to be played."""

    number: int
    bots: Table
    """By seat."""
    seed: str
    """The deal's seed, which the games of one rotation share."""
    rules: Rules
    is_baseline: bool = False
    """It repeats the game of this number, with the baseline in the first bot's seat."""

    @property
    def bot_seed(self) -> str:
        return f"{self.seed}/{self.number}"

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
    game: Game
    forfeits: tuple[Forfeit, ...] = ()
    game_id: str | None = None

    @property
    def winners(self) -> tuple[int, ...]:
        assert self.game.result
        return self.game.result.winners

    def record(self) -> Record:
        players = [RecordedPlayer(name=bot) for bot in self.fixture.bots]
        record = Record.of(self.game, game_id=self.game_id, players=players, seed=self.fixture.seed)
        return replace(record, bot_seed=self.fixture.bot_seed)


@dataclass(frozen=True, slots=True)
class Plan:
    tables: Sequence[Table]
    """One for each deal."""
    seed: str
    rules: Rules
    baseline: tuple[str, str] | None = None
    """A bot, and the one that plays each of its games again in its place."""

    def games_at(self, table: Table) -> int:
        return len(table) * (2 if self.baseline and self.baseline[0] in table else 1)

    def fixtures(self) -> Iterator[Fixture]:
        """Each deal once for each bot at its table, so that every bot plays every hand."""
        for deal, table in enumerate(self.tables):
            seed = f"{self.seed}/{deal}"
            # Rotation alone would leave each bot with the same neighbours in every game.
            order = tuple(Random(seed).sample(table, len(table)))
            for shift in range(len(table)):
                number, bots = deal * len(table) + shift + 1, order[shift:] + order[:shift]
                yield Fixture(number, bots, seed, self.rules)
                if self.baseline and self.baseline[0] in table:
                    new, old = self.baseline
                    again = tuple(old if bot == new else bot for bot in bots)
                    yield Fixture(number, again, seed, self.rules, is_baseline=True)


def move_seed(bot_seed: str, turn: int) -> int:
    """One for each move, so that it does not matter which process makes it. Records rely on it."""
    return crc32(f"{bot_seed}/{turn}".encode())


def tables_for(bots: Sequence[str], players: int, games: int) -> list[Table]:
    """Tables at which all bots play equally often, and any two meet in about `games` games."""
    meetings_a_round = players * comb(len(bots) - 2, players - 2)
    if meetings_a_round > max(games, players):
        return list(_balanced(bots, players, games))
    every_table = list(combinations(bots, players))
    # So that a contest which is cut short has not played only the first bot's games.
    Random(0).shuffle(every_table)
    return every_table * ceil(games / meetings_a_round)


def _balanced(bots: Sequence[str], players: int, games: int) -> Iterable[Table]:
    """Seats those who have played least, and among them those who have met least."""
    whole = len(bots) // gcd(len(bots), players)  # so many tables seat everyone equally often
    wanted = games * comb(len(bots), 2) / (players * comb(players, 2))
    luck, played = Random(0), Counter[str]()
    met = {bot: Counter[str]() for bot in bots}
    for _ in range(ceil(wanted / whole) * whole):
        free, table = luck.sample(bots, len(bots)), list[str]()
        while len(table) < players:
            bot = min(free, key=lambda bot: (played[bot], sum(met[bot][at] for at in table)))
            free.remove(bot)
            table.append(bot)
        played.update(table)
        for bot in table:
            met[bot].update(table)
        yield tuple(table)
