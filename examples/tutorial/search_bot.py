"""Tries each move in games that fit what it has seen."""

from kosyak.bots import Knowledge, distinct_moves, playout
from kosyak.engine import Move, View

SAMPLES = 20


def play(view: View) -> Move:
    moves = distinct_moves(view)  # suits never matter, so one move for each rank will do
    if len(moves) == 1:
        return moves[0]
    known = Knowledge.of(view)
    games = [known.sample() for _ in range(SAMPLES)]

    def wins(move: Move) -> float:
        return sum(playout(game.play(move)).share(view.seat) for game in games)

    return max(moves, key=wins)
