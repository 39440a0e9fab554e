"""Plays as `search_bot` does, until few enough cards are left to be sure."""

import search_bot

from kosyak.bots import Knowledge, distinct_moves, position_key
from kosyak.engine import Game, Move, View

CARDS = 14
DEPTH = 12


def play(view: View) -> Move:
    if len(view.card_counts) == 2 and sum(view.card_counts) <= CARDS:
        seen: dict[object, bool] = {}

        def is_won(game: Game, depth: int) -> bool:
            if game.result or not depth:
                return game.result is not None and game.result.winners == (view.seat,)
            key = position_key(game), depth
            if key not in seen:
                wins = (is_won(game.play(move), depth - 1) for move in distinct_moves(game))
                seen[key] = any(wins) if game.seat_to_move == view.seat else all(wins)
            return seen[key]

        game = Knowledge.of(view).sample()  # with two players, this is the true game
        for depth in range(0, DEPTH + 1, 4):  # the quickest win first
            for move in distinct_moves(view):
                if is_won(game.play(move), depth):
                    return move
    return search_bot.play(view)
