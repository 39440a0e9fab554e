"""The strongest built-in bot, and what it thinks of each move."""

from kosyak.engine import Move, View


def strong(view: View) -> Move:
    """Counts cards, reads the other seats' choices, and asks a small trained network.

    With two players it searches ahead on every move. The same view always gets the same move.
    """
    # Imported late, so that only those who play this bot wait for NumPy.
    from kosyak.bots.strong_play import judge

    return judge.best_move(view)


def win_chances(view: View) -> dict[Move, float]:
    """For each legal move, `strong`'s estimate of the seat's chance to win after it, from 0 to 1.

    It takes every seat for a good player. A shared win counts as its share. The result is empty
    unless the seat is to move.
    """
    from kosyak.bots.strong_play import judge

    return judge.win_chances(view)
