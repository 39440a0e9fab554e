"""Sheds the card that it will miss least."""

from collections import Counter

from kosyak.engine import RANKS, Move, View


def play(view: View) -> Move:
    hand = Counter(card.rank for card in view.hand)

    def score(move: Move) -> float:
        if move.card is None or move.is_joker:
            return -100
        left = hand - Counter([move.card.rank])
        answers = [sum(left[beside] for beside in rank.neighbours) for rank in RANKS]
        return -sum(0.5**count for count in answers)

    return max(view.legal_moves, key=score)
