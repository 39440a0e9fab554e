"""How many cards of each rank the other seats probably hold.

Passes and taken piles are hard evidence. Choices are soft evidence: players tend to shed the
rank that they hold most of, and to keep their jokers. Some always do, as `greedy` does, and
others only lean that way. A belief is kept for each of these two habits, and they are mixed by how
well each has foretold that seat's plays.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kosyak.bots.strong_play.features import RING, Integers
from kosyak.engine import (
    Card,
    CardPlayed,
    GameStarted,
    Happening,
    PileDiscarded,
    PileTaken,
    Rank,
    View,
    pack,
)

Chances = NDArray[np.float64]

COUNTS = 13
"""A hand holds 0 to 12 cards of a rank."""
SLIP = 0.03
"""How likely a choice against the tendency is, beside one that goes with it."""
FLOOR = 1e-12
"""No count is ever ruled out altogether, so that a surprise cannot divide by zero."""
FITS = 3
"""Rounds of fitting the beliefs to the sizes of the hands."""

_COUNT = np.arange(COUNTS)
_DIFFERENCE = _COUNT - _COUNT[:, None]
_FACTORIAL = np.cumprod(np.maximum(_COUNT, 1))
_STRICT = np.choose(np.sign(_DIFFERENCE) + 1, [1.0, 0.85, SLIP])
_APPEAL = _COUNT**1.7 + 1e-3
_LOOSE = _APPEAL[:, None] / (_APPEAL[:, None] + _APPEAL)
# A lead is one choice among many ranks, so it says less about each pair of them.
PREFERENCE = np.array([[_STRICT, _LOOSE**0.2], [_STRICT, _LOOSE]])
"""[lead or follow, habit, count, other]: how likely a rank held `count` times is chosen over one
held `other` times."""
HABITS = 2
STRICT_AT_FIRST = 2.0
"""The log-odds that a seat is strict, before it has played."""


def first_belief(unseen: Integers, sizes: Integers) -> Chances:
    """[..., hand, rank, count], for hands of the given sizes dealt from the unseen cards."""
    shares = sizes / sizes.sum(axis=-1, keepdims=True)
    mean = shares[..., :, None, None] * unseen[..., None, :, None]
    # Independent Poisson counts, once their sums are fixed, are exactly a fair deal.
    belief: Chances = np.exp(-mean) * mean**_COUNT / _FACTORIAL
    return belief


def count_ranks(cards: Iterable[Card]) -> Integers:
    ranks = np.array([card.rank for card in cards], np.int64)
    return np.bincount(ranks - Rank.TWO, minlength=RING + 1)


class Belief:
    """One seat's beliefs. The row of that seat itself stands for the cards set aside.

    A last, extra row is that seat's hand as a spectator would picture it.
    """

    def __init__(self, view: View, first_hand: Iterable[Card]) -> None:
        started = view.history[0]
        assert isinstance(started, GameStarted)
        self.history: tuple[Happening, ...] = ()
        self._seat, self._joker_optional = view.seat, view.rules.joker_optional
        self._top: Rank | None = None
        cards = pack(len(view.card_counts))
        self._elsewhere = count_ranks(cards) - count_ranks(first_hand)
        self._sizes = np.array(started.card_counts)
        own = started.card_counts[view.seat]
        as_seen = first_belief(count_ranks(cards), np.array([own, len(cards) - own]))[:1]
        self._sizes[view.seat] = len(cards) - sum(started.card_counts)
        hands = np.concatenate([first_belief(self._elsewhere, self._sizes), as_seen])
        self._chances = hands[:, None].repeat(HABITS, axis=1)
        self._strict_log_odds = np.full(len(hands), STRICT_AT_FIRST)

    def catch_up(self, history: tuple[Happening, ...]) -> None:
        """Takes in a history that goes on from the one already seen."""
        for event in history[len(self.history) :]:
            if isinstance(event, CardPlayed) and event.move.card is not None:
                self._see_play(self._row_of(event.seat), event.move.card.rank - Rank.TWO)
                self._count(event.seat, -count_ranks([event.move.card]))
                self._top = event.move.rank
            elif isinstance(event, PileTaken | PileDiscarded):
                if isinstance(event, PileTaken):
                    self._see_pass(self._row_of(event.seat), taken := count_ranks(event.cards))
                    self._count(event.seat, taken)
                self._top = None
        self.history = history

    def _row_of(self, seat: int) -> int:
        return -1 if seat == self._seat else seat

    def _count(self, seat: int, gained: Integers) -> None:
        if seat != self._seat:
            self._elsewhere += gained
            self._sizes[seat] += gained.sum()

    def _playable_ranks(self) -> list[int]:
        return [rank - Rank.TWO for rank in self._top.neighbours] if self._top else [*range(RING)]

    def _see_play(self, row: int, played: int) -> None:
        hand, playable = self._chances[row], self._playable_ranks()
        options = hand[:, playable]
        if played == RING:
            options[..., 1:] *= SLIP
            chosen = hand[:, RING]
        else:
            preference, place = PREFERENCE[int(self._top is not None)], playable.index(played)
            preferred = options @ preference.swapaxes(1, 2)
            # [habit, rank, count]: the seat holds that many of the rank, and would choose it.
            choices = options * (preferred.prod(axis=1, keepdims=True) / preferred)
            choices[..., 0] = 0
            chosen = choices[:, place]
            strict, loose = chosen.sum(axis=1) / choices.sum(axis=(1, 2))
            self._strict_log_odds[row] += np.log(strict / loose)
            options *= (chosen[:, None] / preferred) @ preference
        left = np.zeros_like(chosen)
        left[:, :-1] = chosen[:, 1:]
        hand[:, playable] = _normalised(options)
        hand[:, played] = _normalised(left)

    def _see_pass(self, row: int, taken: Integers) -> None:
        hand = self._chances[row]
        lacked = self._playable_ranks() + ([] if self._joker_optional else [RING])
        hand[:, lacked] = _COUNT == 0
        for rank in taken.nonzero()[0]:
            hand[:, rank, taken[rank] :] = hand[:, rank, : COUNTS - taken[rank]]
            hand[:, rank, : taken[rank]] = 0
        changed = [*lacked, *taken.nonzero()[0]]
        hand[:, changed] = _normalised(hand[:, changed])

    def strictness(self) -> Chances:
        """[seat]: the chance that it always sheds the rank that it holds most of."""
        chances: Chances = (1 + np.tanh(self._strict_log_odds[:-1] / 2)) / 2
        return chances

    def own_hand_as_seen(self) -> Chances:
        """[rank, count], to a spectator who takes this seat for a strict one."""
        chances: Chances = self._chances[-1, 0].copy()
        return chances

    def hands(self) -> Chances:
        """[seat, rank, count], given how many cards of each rank, and in each hand, are left."""
        holders, strict = self._sizes.nonzero()[0], self.strictness()[:, None, None]
        mixed = strict * self._chances[:-1, 0] + (1 - strict) * self._chances[:-1, 1]
        chances, damping = mixed[holders], 1 - 1 / len(holders)
        for _ in range(FITS if damping else 1):
            shared = _share_out(chances, self._elsewhere)
            mean = shared @ _COUNT
            variance = (shared @ _COUNT**2 - mean**2).sum(axis=1)
            # One step of Newton's method towards the true size of each hand.
            error = (self._sizes[holders] - mean.sum(axis=1)) / (variance + 0.5)
            chances = chances * np.exp(np.clip(error * damping, -1.5, 1.5)[:, None, None] * _COUNT)
        hands = np.zeros_like(mixed)
        hands[holders] = shared
        return hands


def _normalised(weights: Chances) -> Chances:
    chances: Chances = weights / weights.sum(axis=-1, keepdims=True) + FLOOR
    return chances


def _share_out(chances: Chances, totals: Integers) -> Chances:
    """Each hand's counts, given that all the hands together hold `totals` of each rank."""
    # rest[hand] becomes the distribution of what all the other hands hold between them.
    rest = np.zeros_like(chances)
    rest[..., 0] = 1
    adders = np.where(_DIFFERENCE >= 0, chances[..., _DIFFERENCE], 0)
    for hand, adder in enumerate(adders):
        with_hand = (rest.swapaxes(0, 1) @ adder).swapaxes(0, 1)
        with_hand[hand] = rest[hand]
        rest = with_hand
    needed = totals[:, None] - _COUNT
    weights = chances * rest[:, np.arange(RING + 1)[:, None], needed] * (needed >= 0)
    shared: Chances = weights / weights.sum(axis=-1, keepdims=True)
    return shared
