"""The strongest built-in bot."""

from kosyak.bots._endgame import best_move
from kosyak.engine import Move, View


def strong(view: View) -> Move:
    """Counts cards, reads the other seats' choices, and asks a small trained network.

    With two players it also searches the endgame. The same view always gets the same move.
    """
    # Imported late, so that only those who play this bot wait for NumPy.
    from kosyak.internal.strong.policy import ranked_moves

    if len(view.legal_moves) == 1:
        return view.legal_moves[0]
    return best_move(view, ranked_moves(view))
