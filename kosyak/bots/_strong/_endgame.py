"""Exact search for two players, who know each other's hand once every card is dealt.

A hand is one number, with a hexadecimal digit for each rank: how many such cards it holds.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from kosyak.bots._knowledge import Knowledge
from kosyak.engine import RANKS, Card, Move, Rank, View

MOST_CARDS = 20
"""In both hands together."""
MOST_POSITIONS = 1500
"""A count and not a time, so that the same view always gets the same move."""

_WIN, _LOSS = 1, -1
_ONE = {rank: 16**place for place, rank in enumerate(Rank)}
_JOKER = _ONE[Rank.JOKER]
_ONE_OF_EACH = sum(_ONE[rank] for rank in RANKS)
_FOLLOWERS = {rank: tuple(_ONE[beside] for beside in rank.neighbours) for rank in RANKS}


class _OutOfPositions(Exception):
    pass


def winning_move(view: View, moves: Iterable[Move]) -> Move | None:
    """The first of these moves that wins against any defence, if the search gets that far."""
    cards, rules = sum(view.card_counts), view.rules
    if len(view.card_counts) != 2 or cards > MOST_CARDS:
        return None
    # The search ignores the turn limit. Each follow takes two cards out of the game.
    if view.turn + (cards // 2 + 1) * 2 * (cards + 1) >= rules.turn_limit:
        return None
    theirs = Knowledge.of(view).held[1 - view.seat]
    if len(theirs) < view.card_counts[1 - view.seat]:
        return None
    search = _Search(rules.joker_optional, 2 * rules.deadlock_circles)
    mine, other = _packed(view.hand), _packed(theirs)
    pile = _packed(move.card for move in view.pile if move.card)
    try:
        for move in moves:
            card = _ONE[move.card.rank] if move.card else 0
            if move.rank is None:
                value = search.after_pass(mine + pile, other, view.quiet_turns + 1)
            elif pile:
                value = search.lead(mine - card, other, 0)
            else:
                value = -search.answer(other, mine - card, card, move.rank, view.quiet_turns + 1)
            if value == _WIN:
                return move
    except _OutOfPositions:
        pass
    return None


class _Search:
    """Values are for the first hand: 1 for a win, 0 for a shared one, -1 for a loss."""

    def __init__(self, joker_optional: bool, deadlock: int) -> None:
        self._joker_optional, self._deadlock = joker_optional, deadlock
        self._known: dict[tuple[int, int, int], int] = {}

    def lead(self, hand: int, other: int, quiet: int) -> int:
        if not hand:
            return _WIN
        if (best := self._known.get((hand, other, quiet))) is None:
            if len(self._known) >= MOST_POSITIONS:
                raise _OutOfPositions
            best = _LOSS
            for card, rank in _leads(hand, other):
                best = max(best, -self.answer(other, hand - card, card, rank, quiet + 1))
                if best == _WIN:
                    break
            self._known[hand, other, quiet] = best
        return best

    def answer(self, hand: int, leader: int, led: int, top: Rank, quiet: int) -> int:
        if not leader:
            return _LOSS
        best, must_follow = _LOSS, False
        for card in (*_FOLLOWERS[top], _JOKER):
            if hand & 15 * card:
                best = max(best, self.lead(hand - card, leader, 0))
                if best == _WIN:
                    return best
                must_follow = must_follow or card != _JOKER or not self._joker_optional
        return best if must_follow else max(best, self.after_pass(hand + led, leader, quiet + 1))

    def after_pass(self, hand: int, leader: int, quiet: int) -> int:
        if quiet < self._deadlock:
            return -self.lead(leader, hand, quiet)
        return max(_LOSS, min(_WIN, _size(leader) - _size(hand)))


def _leads(hand: int, other: int) -> Iterator[tuple[int, Rank]]:
    """Plain cards first, and among them those with the fewest answers."""
    ranks = _by_answers((other | other >> 1 | other >> 2) & _ONE_OF_EACH)
    yield from ((_ONE[rank], rank) for rank in ranks if hand & 15 * _ONE[rank])
    if hand >= _JOKER:
        yield from ((_JOKER, rank) for rank in ranks)


@cache
def _by_answers(ranks_held: int) -> list[Rank]:
    return sorted(RANKS, key=lambda rank: (ranks_held & sum(_FOLLOWERS[rank])).bit_count())


def _packed(cards: Iterable[Card]) -> int:
    return sum(_ONE[card.rank] for card in cards)


def _size(hand: int) -> int:
    return sum(int(digit, 16) for digit in f"{hand:x}")
