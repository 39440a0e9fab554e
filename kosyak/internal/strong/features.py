"""Turns what a seat believes into the network's input. Play and training share this code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

RING = 13
"""Ranks are numbered 0 to 12 here, and the joker is 13."""
RANK_FEATURES = 25
TABLE_FEATURES = 53
# Myself, the next seat, the previous one, and their other neighbours.
_SEATS_AROUND = np.array([0, 1, -1, 2, -2])
_ABOVE, _BELOW = np.roll(np.arange(RING), -1), np.roll(np.arange(RING), 1)


class Positions(NamedTuple):
    """A batch of positions, each as its seat to move knows it. The first axis is the batch."""

    expected: Floats
    """[seat, rank]: how many such cards the seat is expected to hold."""
    lacks: Floats
    """[seat, rank]: the chance that it holds none."""
    strictness: Floats
    """[seat]: the chance that it chooses as `greedy` does."""
    card_counts: Integers
    can_win: Integers
    """[seat]: 0 for a seat that has resigned or is not at this table."""
    pile: Integers
    """[rank]: how many such cards lie in the pile."""
    top: Integers
    """The rank to follow, or -1 for a lead."""
    seat: Integers
    players: Integers
    turns_to_deadlock: Integers
    turns_to_limit: Integers
    joker_optional: Integers
    joker_any_rank: Integers


def features(at: Positions) -> tuple[Floats, Floats]:
    """The input for each rank, [rank, batch, feature], and for the table, [batch, feature]."""
    batch = np.arange(len(at.seat))
    around = batch[:, None], (at.seat[:, None] + _SEATS_AROUND) % at.players[:, None]
    expected, lacks = at.expected[around], at.lacks[around]
    plain, no_joker = expected[..., :RING], lacks[..., RING]
    cannot_follow = lacks[..., _ABOVE] * lacks[..., _BELOW]
    by_rank = [
        plain / 3,
        lacks[..., :RING],
        cannot_follow,
        # Near 1 for the ranks that a seat holds most of, which it tends to lead.
        np.square(np.square(plain / (plain.max(axis=2, keepdims=True) + 0.01))),
        cannot_follow[:, 1:2] * no_joker[:, 1:2, None],
        plain[:, :1] == 1,
        plain[:, :1] == 2,
        at.pile[:, None, :RING],
        at.top[:, None, None] == np.arange(RING),
    ]

    counts, pile_size = at.card_counts[around], at.pile.sum(axis=1)
    rivals = np.where(at.can_win, at.card_counts, 200)
    rivals[batch, at.seat] = 200
    margin = rivals.min(axis=1) - counts[:, 0]
    circles = at.turns_to_deadlock / at.players
    numbers = [
        np.tanh(margin / 2),
        np.tanh(margin / 10),
        pile_size == at.players - 1,
        pile_size == at.players - 2,
        at.pile[:, RING],
        np.minimum(circles, 5) / 5,
        circles <= 1,
        np.exp(-np.maximum(at.turns_to_limit, 0) / 10),
        at.joker_optional,
        at.joker_any_rank,
    ]
    table = [
        counts / 20,
        2 / (1 + counts),
        np.tanh((counts[:, 1:] - counts[:, :1]) / 4),
        expected[..., RING] / 2,
        no_joker,
        at.can_win[around],
        at.players[:, None] == np.arange(2, 6),
        pile_size[:, None] == np.arange(5),
        np.array(numbers).T,
        2 * at.strictness[around] - 1,
    ]
    return (
        np.ascontiguousarray(np.concatenate(by_rank, axis=1, dtype=np.float32).transpose(2, 0, 1)),
        np.concatenate(table, axis=1, dtype=np.float32),
    )
