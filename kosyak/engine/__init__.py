"""The rules of Kosyak. Pure and immutable: no I/O, no clock, no hidden randomness."""

from kosyak.engine._cards import JOKER, PASS, RANKS, Card, Move, Rank, Suit
from kosyak.engine._deal import Deal, commitment, pack
from kosyak.engine._events import (
    CardPlayed,
    EndReason,
    GameEnded,
    GameStarted,
    Happening,
    PileDiscarded,
    PileTaken,
    Result,
    SeatResigned,
)
from kosyak.engine._game import Game
from kosyak.engine._rules import IllegalMove, Rules, Violation, legal_moves
from kosyak.engine._view import PublicView, Strategy, View

__all__ = [
    "JOKER",
    "PASS",
    "RANKS",
    "Card",
    "CardPlayed",
    "Deal",
    "EndReason",
    "Game",
    "GameEnded",
    "GameStarted",
    "Happening",
    "IllegalMove",
    "Move",
    "PileDiscarded",
    "PileTaken",
    "PublicView",
    "Rank",
    "Result",
    "Rules",
    "SeatResigned",
    "Strategy",
    "Suit",
    "View",
    "Violation",
    "commitment",
    "legal_moves",
    "pack",
]
