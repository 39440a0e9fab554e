"""What `strong` thinks of a view. It searches if it knows every card, or else asks its policy."""

from kosyak.engine import Move, View
from kosyak.internal.strong import policy
from kosyak.internal.strong.duel import views

_SEARCH_GREEDY_FROM = 26
"""Cards in play. Before that, the policy, which was trained against `greedy`, does better by it."""
_LAPSE_OF_GREEDY = 0.9


def best_move(view: View) -> Move:
    if len({(move.rank, move.is_joker) for move in view.legal_moves}) == 1:
        return view.legal_moves[0]
    if not views.can_search(view):
        worth = policy.scores(view)
    elif not views.has_played_like_greedy(view):
        worth = views.win_chances(view, until_sure=True)
    elif sum(view.card_counts) > _SEARCH_GREEDY_FROM:
        worth = policy.scores(view)
    else:
        worth = views.win_chances(view, _LAPSE_OF_GREEDY, until_sure=True)
    return max(worth, key=worth.__getitem__)


def win_chances(view: View) -> dict[Move, float]:
    """For each legal move, the seat's chance to win if it makes that move and goes on to play well.

    It takes the other seats for good players. A shared win counts as its share. The result is
    empty unless the seat is to move.
    """
    if not view.legal_moves:
        return {}
    if views.can_search(view):
        return views.win_chances(view)
    return policy.win_chances(view)
