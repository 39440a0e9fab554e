"""Which games a contest plays, and what comes of each."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import combinations, groupby, islice
from math import ceil, comb, gcd
from random import Random
from typing import NamedTuple

from kosyak.bots.referee import HASHED
from kosyak.engine import Deal, Game, Rules
from kosyak.internal.terminal import printable
from kosyak.records import Record, RecordedPlayer

Table = tuple[str, ...]
"""The names of the bots that play one deal."""


def secret_seed() -> str:
    return secrets.token_hex(16)


def _digest(text: str) -> str:
    """It gives nothing of the text away."""
    return sha256(text.encode()).hexdigest()[:32]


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
        return f"{HASHED}{self.seed}/{self.number}"

    @property
    def key(self) -> str:
        return _digest(f"key/{self.bot_seed}/{self.is_baseline}")

    def start(self) -> Game:
        return Game.start(Deal.shuffled(len(self.bots), self.seed), self.rules)


class Forfeit(NamedTuple):
    seat: int
    turn: int
    reason: str


class Effort(NamedTuple):
    """What a bot's moves took."""

    moves: int = 0
    cpu_seconds: float | None = 0
    wall_seconds: float = 0

    def plus(self, more: "Effort") -> "Effort":
        before, added = self.cpu_seconds, more.cpu_seconds
        cpu = None if before is None or added is None else before + added
        return Effort(self.moves + more.moves, cpu, self.wall_seconds + more.wall_seconds)


class Score(NamedTuple):
    """All that the standings need of a game."""

    number: int
    is_baseline: bool
    bots: Table
    winners: tuple[int, ...]
    forfeits: tuple[Forfeit, ...]
    efforts: tuple[Effort, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    fixture: Fixture
    game: Game
    forfeits: tuple[Forfeit, ...]
    efforts: tuple[Effort, ...]
    game_id: str | None

    def score(self) -> Score:
        assert self.game.result
        played = self.fixture.number, self.fixture.is_baseline, self.fixture.bots
        return Score(*played, self.game.result.winners, self.forfeits, self.efforts)

    def record(self) -> Record:
        reasons = {seat: printable(reason) for seat, _, reason in self.forfeits}
        seated = enumerate(self.fixture.bots)
        players = [RecordedPlayer(bot, forfeit=reasons.get(seat)) for seat, bot in seated]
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

    def pairs(self) -> Iterator[list[Fixture]]:
        """Each deal once for each bot at its table, so that every bot plays every hand.

        Where a table has two deals in a row, their games come in pairs that are seated alike.
        """
        for table, deals in groupby(range(len(self.tables)), self.tables.__getitem__):
            for first in deals:
                yield from self._rotations(table, [first, *islice(deals, 1)])  # noqa: B031

    def _rotations(self, table: Table, deals: list[int]) -> Iterator[list[Fixture]]:
        seeds = {deal: _digest(f"{self.seed}/{deal}") for deal in deals}
        # Rotation alone would leave each bot with the same neighbours in every game.
        order = tuple(Random(f"{self.seed}/order/{deals[0]}").sample(table, len(table)))
        for shift in range(len(table)):
            bots = order[shift:] + order[:shift]
            pair = [Fixture(d * len(table) + shift + 1, bots, seeds[d], self.rules) for d in deals]
            yield pair
            if self.baseline and self.baseline[0] in table:
                new, old = self.baseline
                again = tuple(old if bot == new else bot for bot in bots)
                yield [replace(fixture, bots=again, is_baseline=True) for fixture in pair]


def tables_for(bots: Sequence[str], players: int, games: int) -> list[Table]:
    """Tables at which all bots play equally often, and any two meet in about `games` games."""
    meetings_a_round = players * comb(len(bots) - 2, players - 2)
    if meetings_a_round > max(games, players):
        return list(_balanced(bots, players, games))
    every_table = list(combinations(bots, players))
    # So that a contest which is cut short has not played only the first bot's games.
    Random(0).shuffle(every_table)
    twice, once = divmod(ceil(games / meetings_a_round), 2)
    return [table for table in every_table for _ in range(2)] * twice + every_table * once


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
