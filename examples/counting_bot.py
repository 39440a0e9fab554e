"""A bot that counts cards. `python counting_bot.py [HOST:PORT]` plays one game against `greedy`."""

import sys
from collections import Counter

from kosyak.bots import Knowledge
from kosyak.engine import RANKS, Move, View


def play(view: View) -> Move:
    hand = Counter(card.rank for card in view.hand)
    players = len(view.card_counts)
    next_seat_must_follow = len(view.pile) < players - 1
    next_seat_lacks = Knowledge.of(view).lacks[(view.seat + 1) % players]

    def score(move: Move) -> float:
        if move.card is None or move.rank is None:
            return -200
        left = hand - Counter([move.card.rank])
        answers = [sum(left[beside] for beside in rank.neighbours) for rank in RANKS]
        is_trap = next_seat_must_follow and next_seat_lacks.issuperset(move.rank.neighbours)
        return 2 * is_trap - sum(0.5**count for count in answers) - 100 * move.is_joker

    return max(view.legal_moves, key=score)


if __name__ == "__main__":
    from kosyak_client import Bot, Client

    with Client(*sys.argv[1:2]) as client:
        result = client.create_game(["counter", Bot("greedy")]).seat(0).run(play)
    print("The counting bot", "won." if 0 in result.winners else "lost.")
