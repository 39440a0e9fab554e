"""Asks the network what it thinks of each legal move."""

from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from kosyak.engine import Card, CardPlayed, Move, PileTaken, Rank, View
from kosyak.internal.strong.belief import Belief, Chances, count_ranks
from kosyak.internal.strong.features import Floats, Positions, features
from kosyak.internal.strong.network import evaluate


def ranked_moves(view: View) -> list[Move]:
    """The legal moves, best first."""
    weights = _weights("two_players" if len(view.card_counts) == 2 else "more_players")
    plays, passing, _ = evaluate(weights, *features(position(view)))

    def score(move: Move) -> float:
        if move.rank is None:
            return float(passing[0])
        return float(plays[move.rank - Rank.TWO, 0, int(move.is_joker)])

    return sorted(view.legal_moves, key=score, reverse=True)


def position(view: View) -> Positions:
    """A batch of one."""
    players, rules = len(view.card_counts), view.rules
    hands = _hands_believed(view)
    hands[view.seat] = count_ranks(view.hand)[:, None] == np.arange(hands.shape[-1])
    top = view.pile[-1].rank if view.pile else None
    fields = {
        "expected": (hands @ np.arange(hands.shape[-1])).astype(np.float32),
        "lacks": hands[..., 0].astype(np.float32),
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


def _hands_believed(view: View) -> Chances:
    first_hand = _first_hand(view)
    shelf = _shelf(view.seat, view.rules, view.history[0], first_hand)
    # Taken off the shelf while in use, so that two threads never share one belief.
    belief = shelf.pop("belief", None)
    if belief is None or view.history[: len(belief.history)] != belief.history:
        belief = Belief(view, first_hand)
    belief.catch_up(view.history)
    hands = belief.hands()
    shelf["belief"] = belief
    return hands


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


@cache
def _weights(network: str) -> dict[str, Floats]:
    with (files(__package__) / f"{network}.npz").open("rb") as file:
        return {name: array.astype(np.float32) for name, array in np.load(file).items()}
