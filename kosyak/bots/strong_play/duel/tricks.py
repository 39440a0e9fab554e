"""The two-player game as tricks, each a lead and its answer, for many positions at once.

A position is a row of numbers with an empty pile: the leader's count of each rank, the other
seat's, and the four columns named below. A chance is always that of the position's leader.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kosyak.bots.strong_play.features import RING, Floats

Rows = NDArray[np.int16]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]

JOKER, HAND = RING, RING + 1
PASSES_LEFT, CIRCLES, JOKER_OPTIONAL, TRICKS_LEFT = range(2 * HAND, 2 * HAND + 4)
COLUMNS = TRICKS_LEFT + 1
LEADS = 2 * RING
"""A plain card of each rank, and then a joker as each rank."""
BELOW, ABOVE, WITH_JOKER, PASS = ANSWERS = range(4)
LAPSE = 0.12
"""How often the opponent is expected to play by habit, and not its best move. So a win that is sure
stands above one that is likely, and in a lost game some moves are still better than others."""

_LED = np.minimum(np.arange(LEADS), JOKER)
_NO_CARD = HAND
_ANSWERED = np.array(
    [[(lead - 1) % RING, (lead + 1) % RING, JOKER, _NO_CARD] for lead in range(LEADS)]
).T
_CARDS, _TRICK = np.unique(_ANSWERED + (HAND + 1) * _LED, return_inverse=True)
TRICK = _TRICK.reshape(_ANSWERED.shape)
"""[answer, lead]: the trick's number. What a joker declared is forgotten once the trick is over."""
TRICKS = len(_CARDS)
WAYS = np.array([np.resize(np.flatnonzero(trick == TRICK), RING) for trick in range(TRICKS)]).T
"""[way, trick]: the pairs of answer and lead that make the trick, repeated to fill the column."""
FOLLOWED = _CARDS % (HAND + 1) != _NO_CARD
"""[trick]: whether the lead goes to the other seat."""
# After a follow the hands change places, and the count towards a deadlock starts again.
_TURNED = [*range(HAND, 2 * HAND), *range(HAND), CIRCLES, CIRCLES, JOKER_OPTIONAL, TRICKS_LEFT]


def _change(trick: int) -> Rows:
    led, answered = divmod(_CARDS[trick], HAND + 1)
    change = np.zeros(COLUMNS, np.int16)
    if FOLLOWED[trick]:
        change[[answered, HAND + led, TRICKS_LEFT]] = -1
    else:
        change[[led, HAND + led, PASSES_LEFT, TRICKS_LEFT]] = -1, 1, -1, -1
    return change


_CHANGES = np.array([_change(trick) for trick in range(TRICKS)])
_HABIT = np.array([0, 1, 4, 16, 64], np.float32)
_RELUCTANCE = np.float32(0.002)


class Choices(NamedTuple):
    """How likely each move is for a player who goes by habit, and 0 just for the illegal ones."""

    leads: Floats
    """[position, lead]"""
    answers: Floats
    """[position, answer, lead]"""

    @classmethod
    def at(cls, positions: Rows) -> "Choices":
        """The habit is to shed long ranks and to keep jokers."""
        appeal = _HABIT[positions[:, : 2 * HAND]]
        appeal[:, JOKER::HAND] *= _RELUCTANCE
        leads, answers = appeal[:, _LED], appeal.take(HAND + _ANSWERED, axis=1, mode="clip")
        may_keep_joker = (positions[:, HAND + JOKER] == 0) | (positions[:, JOKER_OPTIONAL] == 1)
        no_plain = answers[:, BELOW] + answers[:, ABOVE] == 0
        answers[:, PASS] = (no_plain & may_keep_joker[:, None]) * _RELUCTANCE / 10
        return cls(leads / leads.sum(1, keepdims=True), answers / answers.sum(1, keepdims=True))

    def tricks(self) -> tuple[Numbers, Numbers]:
        """Each trick that can be played: the position's number, and the trick's."""
        legal = (self.answers * self.leads[:, None] > 0).reshape(len(self.leads), -1)
        numbers, tricks = np.nonzero(legal[:, WAYS].any(axis=1))
        return numbers, tricks


def after(positions: Rows, numbers: Numbers, tricks: Numbers) -> Rows:
    """The positions with these numbers, each after its trick."""
    both_ways = np.stack([positions, positions[:, _TURNED]])
    later: Rows = both_ways[FOLLOWED[tricks].astype(np.intp), numbers] + _CHANGES[tricks]
    return later


def hand_sizes(positions: Rows) -> Numbers:
    """[leader or other, position]"""
    hands = positions[:, : 2 * HAND].reshape(-1, 2, HAND)
    sizes: Numbers = np.einsum("psr->sp", hands).astype(np.intp)
    return sizes


def endings(positions: Rows) -> tuple[Flags, Floats]:
    """Whether each game is over, and if it is, the leader's share of the win."""
    mine, theirs = hand_sizes(positions)
    over = mine * theirs * positions[:, PASSES_LEFT] * positions[:, TRICKS_LEFT] == 0
    # If both hands are empty, the other seat went out first, with its lead.
    return over, np.where(theirs, (np.sign(theirs - mine) + 1) / 2, 0).astype(np.float32)


class Weighed(NamedTuple):
    """The leader's chance, before and after each move."""

    positions: Floats
    leads: Floats
    """[position, lead], and -1 for an illegal one."""
    answers: Floats
    """[position, answer, lead], and 2 for an illegal one."""


def weigh(choices: Choices, after_tricks: Floats, opponent_leads: Flags) -> Weighed:
    """Works back from the leader's chance after each trick. Only the opponent has lapses."""
    in_lead = np.float32(LAPSE) * opponent_leads
    answers = np.where(choices.answers > 0, after_tricks[:, TRICK], np.float32(2))
    best = answers.min(axis=1)
    gift = (choices.answers * (answers - best[:, None])).sum(axis=1)
    leads = np.where(choices.leads > 0, best + (LAPSE - in_lead[:, None]) * gift, np.float32(-1))
    best = leads.max(axis=1)
    gift = (choices.leads * (best[:, None] - leads)).sum(axis=1)
    return Weighed(best - in_lead * gift, leads, answers)
