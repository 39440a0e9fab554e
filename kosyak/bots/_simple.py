"""Strategies that look only at their own hand."""

from collections import Counter
from random import choice

from kosyak.engine import Move, View


def random(view: View) -> Move:
    """Picks evenly among the legal moves."""
    return choice(view.legal_moves)


def greedy(view: View) -> Move:
    """Plays the rank that it holds most of, and a joker only when it has nothing else."""
    plain = [move for move in view.legal_moves if move.card and not move.is_joker]
    if not plain:
        return choice([move for move in view.legal_moves if move.is_joker] or view.legal_moves)
    held: Counter[object] = Counter(card.rank for card in view.hand)
    most = max(held[move.rank] for move in plain)
    return choice([move for move in plain if held[move.rank] == most])
