"""Bots, which are functions from a seat's view to a move, and a kit for writing them."""

from collections.abc import Mapping
from types import MappingProxyType

from kosyak.bots._casual import casual
from kosyak.bots._knowledge import Knowledge
from kosyak.bots._playout import Playout, playout
from kosyak.bots._simple import greedy, random
from kosyak.bots._strong import strong, win_chances
from kosyak.bots._suitless import distinct_moves, position_key
from kosyak.engine import Strategy

BUILT_IN: Mapping[str, Strategy] = MappingProxyType(
    {"random": random, "greedy": greedy, "casual": casual, "strong": strong}
)
"""The bots that a server can seat, by name."""

__all__ = [
    "BUILT_IN",
    "Knowledge",
    "Playout",
    "casual",
    "distinct_moves",
    "greedy",
    "playout",
    "position_key",
    "random",
    "strong",
    "win_chances",
]
