"""A bot that plays like someone who knows the game, but counts cards badly."""

from collections import Counter
from random import choice, random

from kosyak.bots._simple import greedy
from kosyak.engine import Move, PileDiscarded, PileTaken, Rank, View

_FRESH = 3
"""For how many circles of the table it remembers everything."""
_FORGETFULNESS = 0.1
"""How likely it is to overlook a pile that was discarded before that."""


def casual(view: View) -> Move:
    """Plays what looks hard to follow, and tries to keep an answer to every rank.

    It forgets some of the older piles, and never looks ahead. It draws on the `random` module.
    """
    plain = [move for move in view.legal_moves if move.card and not move.is_joker]
    if not plain:
        return greedy(view)
    held = Counter(card.rank for card in view.hand)
    others = len(view.card_counts) - 1
    gone, lacked = _recall(view)
    # The card that fills the pile needs no answer, so it cannot trouble the next seat.
    must_be_followed = len(view.pile) < others

    def appeal(rank: Rank | None) -> float:
        assert rank
        answers_seen = sum(held[answer] + gone[answer] for answer in rank.neighbours)
        trouble = answers_seen / others**2 + 4 * lacked.issuperset(rank.neighbours)
        return must_be_followed * trouble + 0.4 * held[rank] - _answers_lost(rank, held)

    appeals = {rank: appeal(rank) for rank in {move.rank for move in plain}}
    most = max(appeals.values())
    return choice([move for move in plain if appeals[move.rank] == most])


def _recall(view: View) -> tuple[Counter[Rank], set[Rank]]:
    """The discarded ranks that come to mind, and those that the next seat has lately lacked."""
    players = len(view.card_counts)
    gone, lacked = Counter[Rank](), set[Rank]()
    first_fresh = len(view.history) - _FRESH * (players + 1)
    for number, event in enumerate(view.history):
        is_fresh = number >= first_fresh
        if isinstance(event, PileDiscarded) and (is_fresh or random() > _FORGETFULNESS):
            gone.update([card.rank for card in event.cards])
        elif is_fresh and isinstance(event, PileTaken) and event.seat == (view.seat + 1) % players:
            lacked.update(event.unfollowed_rank.neighbours)
            lacked.difference_update(card.rank for card in event.cards)
    return gone, lacked


def _answers_lost(rank: Rank, held: Counter[Rank]) -> int:
    """How many ranks the hand could no longer follow, with one card of this rank gone."""
    return sum(sum(held[answer] for answer in led.neighbours) == 1 for led in rank.neighbours)
