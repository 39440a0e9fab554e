"""Tries each move in games that fit what it has seen."""

from kosyak.bots import Knowledge, playout
from kosyak.engine import Move, View

SAMPLES = 20


def play(view: View) -> Move:
    # Suits never matter, so one move for each rank will do.
    moves = list({(move.rank, move.is_joker): move for move in view.legal_moves}.values())
    if len(moves) == 1:
        return moves[0]
    known = Knowledge.of(view)
    games = [known.sample() for _ in range(SAMPLES)]

    def wins(move: Move) -> float:
        return sum(playout(game.play(move)).share(view.seat) for game in games)

    return max(moves, key=wins)
