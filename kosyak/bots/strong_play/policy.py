"""Asks the network what it thinks of each legal move."""

from collections import Counter
from functools import lru_cache

import numpy as np

from kosyak.bots.strong_play.belief import Belief, Chances, count_ranks
from kosyak.bots.strong_play.features import Floats, Positions, features
from kosyak.bots.strong_play.network import evaluate
from kosyak.bots.strong_play.weights import weights_of
from kosyak.engine import Card, CardPlayed, Move, PileTaken, Rank, View


def chances_and_scores(view: View) -> tuple[dict[Move, float], dict[Move, float]]:
    """A chance is read from the score on the scale that `training/calibrate.py` fitted."""
    (scored, value), weights = _ask(view), _weights(view)
    below_best = max(scored.values()) - np.array(list(scored.values()))
    values = value - weights["worth_of_score"] * below_best
    chances = np.interp(values, weights["values"], weights["chances"])
    return dict(zip(scored, chances.tolist(), strict=True)), scored


def _ask(view: View) -> tuple[dict[Move, float], float]:
    plays, passing, value = evaluate(_weights(view), *features(position(view)))

    def score(move: Move) -> float:
        if move.rank is None:
            return float(passing[0])
        return float(plays[move.rank - Rank.TWO, 0, int(move.is_joker)])

    return {move: score(move) for move in view.legal_moves}, float(value[0])


def _weights(view: View) -> dict[str, Floats]:
    return weights_of("two_players" if len(view.card_counts) == 2 else "more_players")


def position(view: View) -> Positions:
    """A batch of one."""
    players, rules = len(view.card_counts), view.rules
    hands, as_seen, strictness = _believed(view)
    hands[view.seat] = count_ranks(view.hand)[:, None] == np.arange(hands.shape[-1])
    top = view.pile[-1].rank if view.pile else None
    fields = {
        "expected": (hands @ np.arange(hands.shape[-1])).astype(np.float32),
        "lacks": hands[..., 0].astype(np.float32),
        "seems_to_hold": (as_seen @ np.arange(hands.shape[-1])).astype(np.float32),
        "seems_to_lack": as_seen[:, 0].astype(np.float32),
        "strictness": strictness.astype(np.float32),
        "card_counts": view.card_counts,
        "can_win": [int(seat not in view.resigned) for seat in range(players)],
        "pile": count_ranks(move.card for move in view.pile if move.card),
        "top": top - Rank.TWO if top else -1,
        "seat": view.seat,
        "players": players,
        "turns_to_deadlock": rules.deadlock_circles * players - view.quiet_turns,
        "turns_to_limit": rules.turn_limit - view.turn + 1,
        "joker_optional": int(rules.joker_optional),
        "joker_any_rank": int(rules.joker_any_rank),
    }
    return Positions(**{name: np.array([value]) for name, value in fields.items()})


def _believed(view: View) -> tuple[Chances, Chances, Chances]:
    first_hand = _first_hand(view)
    shelf = _shelf(view.seat, view.rules, view.history[0], first_hand)
    # Taken off the shelf while in use, so that two threads never share one belief.
    belief = shelf.pop("belief", None)
    if belief is None or view.history[: len(belief.history)] != belief.history:
        belief = Belief(view, first_hand)
    belief.catch_up(view.history)
    believed = belief.hands(), belief.own_hand_as_seen(), belief.strictness()
    shelf["belief"] = belief
    return believed


@lru_cache(maxsize=512)
def _shelf(*game: object) -> dict[str, Belief]:
    """Keeps a seat's belief from one turn to the next. It saves time, and changes no move."""
    return {}


def _first_hand(view: View) -> tuple[Card, ...]:
    held = Counter(view.hand)
    for event in view.history:
        if isinstance(event, CardPlayed) and event.seat == view.seat and event.move.card:
            held[event.move.card] += 1
        elif isinstance(event, PileTaken) and event.seat == view.seat:
            held.subtract(event.cards)
    return tuple(sorted(held.elements(), key=str))
