"""Bots: functions from a seat's view to a move."""

from collections.abc import Mapping
from types import MappingProxyType

from kosyak.bots._simple import greedy, random
from kosyak.engine import Strategy

BUILT_IN: Mapping[str, Strategy] = MappingProxyType({"random": random, "greedy": greedy})
"""The bots that a server can seat, by name."""

__all__ = ["BUILT_IN", "greedy", "random"]
