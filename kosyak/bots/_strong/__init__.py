"""The strongest built-in bot."""

from kosyak.bots._strong._endgame import winning_move
from kosyak.engine import Move, View


def strong(view: View) -> Move:
    """Counts cards, reads the other seats' choices, and asks a small trained network."""
    # Imported late, so that only those who play this bot wait for NumPy.
    from kosyak.bots._strong._policy import ranked_moves

    if len(view.legal_moves) == 1:
        return view.legal_moves[0]
    moves = ranked_moves(view)
    return winning_move(view, moves) or moves[0]
