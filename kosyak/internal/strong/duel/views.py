"""Turns a view into a position to search, and the search's answer into moves."""

import numpy as np

from kosyak.engine import CardPlayed, Move, PileDiscarded, PileTaken, Rank, View, pack
from kosyak.internal.options import changed_options
from kosyak.internal.strong.belief import count_ranks
from kosyak.internal.strong.duel import tricks
from kosyak.internal.strong.duel.search import search
from kosyak.internal.strong.features import RING
from kosyak.internal.strong.weights import weights_of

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


def has_played_like_greedy(view: View) -> bool:
    """Whether the other seat has so far always shed its longest rank, and a joker only last."""
    row, history = position(view), view.history
    hand = (row[: tricks.HAND] if view.pile else row[tricks.HAND : 2 * tricks.HAND]).tolist()
    # Backwards, to put the cards back in its hand. The row already has a lead that is on the table.
    for number in reversed(range(1, len(history) - len(view.pile))):
        before, event = history[number - 1 : number + 1]
        if isinstance(event, PileTaken) and event.seat != view.seat:
            hand[event.cards[0].rank - Rank.TWO] -= 1
        elif isinstance(event, CardPlayed) and event.seat != view.seat and event.move.card:
            played = event.move.card.rank - Rank.TWO
            hand[played] += 1
            top = before.move.rank if isinstance(before, CardPlayed) else None
            counts = {hand[rank - Rank.TWO] for rank in top.neighbours} if top else {*hand[:RING]}
            if max(counts) != (hand[played] if played < RING else 0):
                return False
    return True


def win_chances(
    view: View, lapse: float = tricks.LAPSE, until_sure: bool = False
) -> dict[Move, float]:
    led = view.pile[0] if view.pile else None
    lead = _lead(led) if led else None
    chances = search(weights_of("duel"), position(view), lead, lapse, until_sure)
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
