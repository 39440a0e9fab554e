"""What happens in a game. All of it is public."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from kosyak.engine._cards import Card, Move, Rank
from kosyak.internal.tags import Tagged, tag


class EndReason(StrEnum):
    """Why a game ended."""

    WENT_OUT = "WENT_OUT"
    """A seat played its last card."""
    DEADLOCK = "DEADLOCK"
    """Nobody followed for `Rules.deadlock_circles` circles."""
    TURN_LIMIT = "TURN_LIMIT"
    """The game reached `Rules.turn_limit`."""
    RESIGNATION = "RESIGNATION"
    """All seats but one resigned."""
    ABORTED = "ABORTED"
    """The game was stopped, and has no winner."""
    UNKNOWN = "UNKNOWN"
    """A newer server gave a reason that this version does not know. The engine never gives it."""


@dataclass(frozen=True, slots=True)
class Result:
    """How a game ended."""

    reason: EndReason
    """Why it ended."""
    winners: tuple[int, ...]
    """The winning seats, ascending. Several may share a win. An aborted game has none."""
    hands: tuple[tuple[Card, ...], ...]
    """What each seat was left with."""


@dataclass(frozen=True, slots=True)
class GameStarted(Tagged):
    """The cards were dealt. Every history begins with this."""

    dealer: int
    """The dealer's seat."""
    card_counts: tuple[int, ...]
    """How many cards each seat got."""
    type: Literal["game_started"] = tag("game_started")


@dataclass(frozen=True, slots=True)
class CardPlayed(Tagged):
    """A seat led or followed."""

    seat: int
    """Who played."""
    move: Move
    """The card, with its declared rank if it is a joker."""
    type: Literal["card_played"] = tag("card_played")


@dataclass(frozen=True, slots=True)
class PileTaken(Tagged):
    """A kosyak: the seat passed, and took the pile into its hand."""

    seat: int
    """Who passed."""
    cards: tuple[Card, ...]
    """The pile, oldest first."""
    unfollowed_rank: Rank
    """The seat held no neighbour of this rank and, unless `joker_optional`, no joker."""
    type: Literal["pile_taken"] = tag("pile_taken")


@dataclass(frozen=True, slots=True)
class PileDiscarded(Tagged):
    """Every seat had a card in the pile, so the pile left the game."""

    seat: int
    """Who completed the pile, and leads next."""
    cards: tuple[Card, ...]
    """The pile, oldest first."""
    type: Literal["pile_discarded"] = tag("pile_discarded")


@dataclass(frozen=True, slots=True)
class SeatResigned(Tagged):
    """A seat gave up, and can no longer win."""

    seat: int
    """Who resigned."""
    type: Literal["seat_resigned"] = tag("seat_resigned")


@dataclass(frozen=True, slots=True)
class GameEnded(Tagged):
    """The game is over. Nothing happens after this."""

    result: Result
    """How it ended."""
    type: Literal["game_ended"] = tag("game_ended")


Happening = GameStarted | CardPlayed | PileTaken | PileDiscarded | SeatResigned | GameEnded
"""One entry in a game's history."""
