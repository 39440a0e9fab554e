"""What happens in a game. All of it is public."""

from dataclasses import dataclass
from enum import StrEnum

from kosyak.engine._cards import Card, Move, Rank


class EndReason(StrEnum):
    WENT_OUT = "WENT_OUT"
    DEADLOCK = "DEADLOCK"
    TURN_LIMIT = "TURN_LIMIT"
    RESIGNATION = "RESIGNATION"
    ABORTED = "ABORTED"


@dataclass(frozen=True, slots=True)
class Result:
    reason: EndReason
    winners: tuple[int, ...]
    """Ascending. Several share a win; an aborted game has none."""
    hands: tuple[tuple[Card, ...], ...]
    """What each seat was left with."""


@dataclass(frozen=True, slots=True)
class GameStarted:
    dealer: int
    card_counts: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class CardPlayed:
    seat: int
    move: Move


@dataclass(frozen=True, slots=True)
class PileTaken:
    """A kosyak: the seat passed, and took the pile into its hand."""

    seat: int
    cards: tuple[Card, ...]
    """Oldest first."""
    unfollowed_rank: Rank
    """The seat held no neighbour of this rank and, unless `joker_optional`, no joker."""


@dataclass(frozen=True, slots=True)
class PileDiscarded:
    seat: int
    """Who completed the pile, and leads next."""
    cards: tuple[Card, ...]


@dataclass(frozen=True, slots=True)
class SeatResigned:
    seat: int


@dataclass(frozen=True, slots=True)
class GameEnded:
    result: Result


Happening = GameStarted | CardPlayed | PileTaken | PileDiscarded | SeatResigned | GameEnded
