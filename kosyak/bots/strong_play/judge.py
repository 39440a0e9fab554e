"""What `strong` thinks of a view. It searches if it knows every card, or else asks its policy."""

from kosyak.bots.strong_play import forced, policy
from kosyak.bots.strong_play.duel import views
from kosyak.bots.strong_play.weights import weights_of
from kosyak.engine import Move, View


def best_move(view: View) -> Move:
    if len({(move.rank, move.is_joker) for move in view.legal_moves}) == 1:
        return view.legal_moves[0]
    merits = _merits(view, until_sure=True)
    return max(merits, key=merits.__getitem__)


def win_chances(view: View) -> dict[Move, float]:
    merits = _merits(view, until_sure=False) if view.legal_moves else {}
    return {move: chance for move, (chance, *_) in merits.items()}


def _merits(view: View, *, until_sure: bool) -> dict[Move, tuple[float, ...]]:
    """Each move's chance, kept within what the known cards force, and then what breaks a tie."""
    if views.can_search(view):
        chances = scores = views.win_chances(weights_of("duel"), view, until_sure)
    else:
        chances, scores = policy.chances_and_scores(view)
    return {
        move: (min(max(chances[move], least), most), least, most, scores[move])
        for move, (least, most) in forced.bounds(view).items()
    }
