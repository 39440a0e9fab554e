"""Turns a view into a position to search, and the search's answer into moves."""

from collections.abc import Mapping

import numpy as np

from kosyak.bots.strong_play.belief import count_ranks
from kosyak.bots.strong_play.duel import tricks
from kosyak.bots.strong_play.duel.search import search
from kosyak.bots.strong_play.features import RING, Floats
from kosyak.engine import Move, PileDiscarded, Rank, View, pack
from kosyak.internal.options import changed_options

_KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}
"""Under any other, the search declines, and `strong` plays by its policy alone."""
_DECK = count_ranks(pack(2))


def can_search(view: View) -> bool:
    """With two players and the whole deck dealt, the other hand is what is left."""
    cards = sum(view.card_counts) + len(view.pile) + view.discarded_count
    is_open = len(view.card_counts) == 2 and cards == _DECK.sum()
    return is_open and not changed_options(view.rules, _KNOWN_OPTIONS)


def position(view: View) -> tricks.Rows:
    """As it was before the lead, if there is one on the table."""
    discards = (event.cards for event in view.history if isinstance(event, PileDiscarded))
    mine, rules = count_ranks(view.hand), view.rules
    theirs = _DECK - mine - count_ranks(card for cards in discards for card in cards)
    row = np.zeros(tricks.COLUMNS, np.int16)
    row[: 2 * tricks.HAND] = np.concatenate([theirs, mine] if view.pile else [mine, theirs])
    row[tricks.PASSES_LEFT] = rules.deadlock_circles - view.quiet_turns // 2
    row[tricks.CIRCLES] = rules.deadlock_circles
    row[tricks.JOKER_OPTIONAL] = rules.joker_optional
    row[tricks.TRICKS_LEFT] = (rules.turn_limit - view.turn + len(view.pile)) // 2 + 1
    return row


def win_chances(weights: Mapping[str, Floats], view: View, until_sure: bool) -> dict[Move, float]:
    led = view.pile[0] if view.pile else None
    lead = _lead(led) if led else None
    chances = search(weights, position(view), lead, until_sure)
    return {
        move: float(chances[_answer(move, led) if led else _lead(move)])
        for move in view.legal_moves
    }


def _lead(move: Move) -> int:
    assert move.rank
    return move.rank - Rank.TWO + RING * move.is_joker


def _answer(move: Move, led: Move) -> int:
    if move.is_pass or move.is_joker:
        return tricks.PASS if move.is_pass else tricks.WITH_JOKER
    return tricks.ABOVE if (_lead(move) - _lead(led)) % RING == 1 else tricks.BELOW
