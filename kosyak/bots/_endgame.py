"""Search to the end for two players, who know each other's hand once every card is dealt.

A hand is one number, with a hexadecimal digit for each rank: how many such cards it holds.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from kosyak.bots._knowledge import Knowledge
from kosyak.engine import RANKS, Card, Move, Rank, View
from kosyak.internal.options import changed_options

_KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}
"""Under any other, the search declines, and `strong` plays by its network alone."""
MOST_CARDS = 22
"""In both hands together."""
MOST_POSITIONS = 2500
"""For each search. A count and not a time, so that the same view always gets the same move."""

WIN, _LOSS = 1.0, -1.0
_ONE = {rank: 16**place for place, rank in enumerate(Rank)}
_JOKER = _ONE[Rank.JOKER]
_ONE_OF_EACH = sum(_ONE[rank] for rank in RANKS)
_FOLLOWERS = {rank: tuple(_ONE[beside] for beside in rank.neighbours) for rank in RANKS}


def best_move(view: View, moves: Sequence[Move]) -> Move:
    """A sure win; or else the likeliest one, if the other seat sheds its longest ranks.

    Of equal moves, and where the search does not reach, the first is taken.
    """
    for expect_habit in (False, True):
        values = searched(view, moves, expect_habit)
        if WIN in values.values():
            break
    return max(values, key=values.__getitem__, default=moves[0])


def searched(view: View, moves: Iterable[Move], expect_habit: bool) -> dict[Move, float]:
    """Each move's value, from -1 to 1, up to the first win or as far as the search gets."""
    cards, values = sum(view.card_counts), dict[Move, float]()
    # The search ignores the turn limit. Each follow takes two cards out of the game.
    longest_game = (cards // 2 + 1) * 2 * (cards + 1)
    is_small = cards <= MOST_CARDS and view.turn + longest_game < view.rules.turn_limit
    if len(view.card_counts) != 2 or not is_small or changed_options(view.rules, _KNOWN_OPTIONS):
        return values
    theirs = Knowledge.of(view).held[1 - view.seat]
    if len(theirs) < view.card_counts[1 - view.seat]:
        return values

    me, them = _Player(view, by_habit=False), _Player(view, by_habit=expect_habit)
    hand, other, quiet = _packed(view.hand), _packed(theirs), view.quiet_turns + 1
    pile = _packed(move.card for move in view.pile if move.card)
    with suppress(_OutOfPositions):
        for move in moves:
            card = _ONE[move.card.rank] if move.card else 0
            if move.rank is None:
                values[move] = me.after_pass(them, hand + pile, other, quiet)
            elif pile:
                values[move] = me.lead(them, hand - card, other, 0)
            else:
                values[move] = -them.answer(me, other, hand - card, card, move.rank, quiet)
            if values[move] == WIN:
                break
    return values


class _OutOfPositions(Exception):
    pass


class _Player:
    """One side of a search. It plays its best move, or `by_habit` any that `greedy` might."""

    def __init__(self, view: View, by_habit: bool) -> None:
        self._by_habit, self._joker_optional = by_habit, view.rules.joker_optional
        self._deadlock = 2 * view.rules.deadlock_circles
        self._known: dict[tuple[int, int, int], float] = {}

    def lead(self, rival: "_Player", hand: int, other: int, quiet: int) -> float:
        if not hand:
            return WIN
        if (value := self._known.get((hand, other, quiet))) is not None:
            return value
        if len(self._known) + len(rival._known) >= MOST_POSITIONS:
            raise _OutOfPositions
        ranks = _fewest_answers_first((other | other >> 1 | other >> 2) & _ONE_OF_EACH)
        values, cards = [], self._choices(hand, ranks)
        leads = [(card, ranks[card]) for card in cards if card != _JOKER]
        if _JOKER in cards:
            leads += ((_JOKER, rank) for rank in ranks.values())
        for card, rank in leads:
            values.append(-rival.answer(self, other, hand - card, card, rank, quiet + 1))
            if values[-1] == WIN and not self._by_habit:
                break
        value = self._known[hand, other, quiet] = self._outcome(values)
        return value

    def answer(
        self, rival: "_Player", hand: int, other: int, led: int, top: Rank, quiet: int
    ) -> float:
        if not other:
            return _LOSS
        values, cards = [], self._choices(hand, _FOLLOWERS[top])
        for card in cards:
            values.append(self.lead(rival, hand - card, other, 0))
            if values[-1] == WIN and not self._by_habit:
                return WIN
        if not cards or (cards == [_JOKER] and self._joker_optional and not self._by_habit):
            values.append(self.after_pass(rival, hand + led, other, quiet + 1))
        return self._outcome(values)

    def after_pass(self, rival: "_Player", hand: int, other: int, quiet: int) -> float:
        if quiet < self._deadlock:
            return -rival.lead(self, other, hand, quiet)
        return max(_LOSS, min(WIN, _size(other) - _size(hand)))

    def _choices(self, hand: int, playable: Iterable[int]) -> list[int]:
        cards = [card for card in playable if hand & 15 * card]
        if self._by_habit and cards:
            most = max([hand // card & 15 for card in cards])
            return [card for card in cards if hand // card & 15 == most]
        return [*cards, _JOKER] if hand >= _JOKER else cards

    def _outcome(self, values: list[float]) -> float:
        return sum(values) / len(values) if self._by_habit else max(values)


@cache
def _fewest_answers_first(ranks_held: int) -> dict[int, Rank]:
    ranks = sorted(RANKS, key=lambda rank: (ranks_held & sum(_FOLLOWERS[rank])).bit_count())
    return {_ONE[rank]: rank for rank in ranks}


def _packed(cards: Iterable[Card]) -> int:
    return sum(_ONE[card.rank] for card in cards)


def _size(hand: int) -> int:
    return sum(int(digit, 16) for digit in f"{hand:x}")
