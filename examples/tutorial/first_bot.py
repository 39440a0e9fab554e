"""Plays any card, and a joker only when it must."""

import random

from kosyak.engine import Move, View


def play(view: View) -> Move:
    plain = [move for move in view.legal_moves if not move.is_joker]
    return random.choice(plain or view.legal_moves)
