"""What a contest has found, as one value for the terminal, the JSON and the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from kosyak.arena.standings import Standing
from kosyak.bots.programs.loading import kind_of
from kosyak.engine import Rules

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True, order=True)
class SavedForfeit:
    game: int
    bot: str
    seat: int
    turn: int
    reason: str
    record: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    seed: str | None
    """None while a saved contest is unfinished, since it would give the other deals away."""
    games: int
    """Without the baseline's."""
    deals: int
    rules: Rules
    bots: list[Standing]
    forfeits: list[SavedForfeit]
    players: int
    baseline: str | None
    not_loaded: dict[str, str]
    """The reason, by bot."""
    interrupted: bool
    absent: list[str]
    """The remote players that were offline. None of their games count."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def forfeits_of(self, bot: str) -> list[tuple[SavedForfeit, int]]:
        return commonest_first((each.reason, each) for each in self.forfeits if each.bot == bot)

    def heading(self) -> str:
        seed = self.seed or "secret until the end"
        return f"Games: {self.games:,}   Deals: {self.deals:,}   Seed: {seed}"

    def verdict(self) -> str | None:
        """How the first bot compares with the baseline, in a sentence."""
        for row in self.bots:
            if row.gain is not None and row.gain_interval:
                low, high = row.gain_interval
                finding = "It is better." if low > 0 else "It is worse."
                if low <= 0 <= high:
                    finding = "These games do not show that either is better."
                return (
                    f"Against {self.baseline} on the same deals, {row.bot} gains "
                    f"{100 * row.gain:+.1f} points (95% interval {100 * low:+.1f} to "
                    f"{100 * high:+.1f}). {finding}"
                )
        return None


def commonest_first(forfeits: Iterable[tuple[str, _T]]) -> list[tuple[_T, int]]:
    """Takes each with its reason. Gives a typical one of each kind, and that kind's count."""
    kinds, firsts = defaultdict[str, Counter[str]](Counter), dict[str, _T]()
    for reason, forfeit in forfeits:
        kinds[kind_of(reason)][reason] += 1
        firsts.setdefault(reason, forfeit)
    counted = [(firsts[kind.most_common(1)[0][0]], kind.total()) for kind in kinds.values()]
    return sorted(counted, key=lambda each: -each[1])


def places(rows: list[Standing]) -> list[int]:
    """Equal win rates share a place."""
    return [1 + sum(other.win_rate > row.win_rate + 1e-12 for other in rows) for row in rows]
