"""The strongest built-in bot."""

from kosyak.engine import Move, View


def strong(view: View) -> Move:
    """Counts cards, reads the other seats' choices, and asks a small trained network.

    With two players it searches ahead on every move. The same view always gets the same move.
    """
    # Imported late, so that only those who play this bot wait for NumPy.
    from kosyak.bots.strong_play.judge import best_move

    return best_move(view)
