"""Turns what a seat believes into the network's input. Play and training share this code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

RING = 13
"""Ranks are numbered 0 to 12 here, and the joker is 13."""
RANK_FEATURES = 45
TABLE_FEATURES = 54
# Myself, the next seat, the previous one, and their other neighbours.
_SEATS_AROUND = np.array([0, 1, -1, 2, -2])
_LATER = np.arange(1, 5)
_ABOVE, _BELOW = np.roll(np.arange(RING), -1), np.roll(np.arange(RING), 1)


class Positions(NamedTuple):
    """A batch of positions, each as its seat to move knows it. The first axis is the batch."""

    expected: Floats
    """[seat, rank]: how many such cards the seat is expected to hold."""
    lacks: Floats
    """[seat, rank]: the chance that it holds none."""
    seems_to_hold: Floats
    """[rank]: how many such cards the others would expect this seat to hold."""
    seems_to_lack: Floats
    """[rank]: the chance, as the others see it, that it holds none."""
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
    seems_to_lack = at.seems_to_lack[:, None, :RING]
    seems_stuck = seems_to_lack[..., _ABOVE] * seems_to_lack[..., _BELOW]
    # What the previous seat could play, and so what this one may have to follow.
    coming, own_lacks, is_last = 1 - lacks[:, 2:3, :RING], lacks[:, :1, :RING], plain[:, :1] == 1
    by_rank = [
        plain / 3,
        lacks[..., :RING],
        cannot_follow,
        # Near 1 for the ranks that a seat holds most of, which it tends to lead.
        np.square(np.square(plain / (plain.max(axis=2, keepdims=True) + 0.01))),
        cannot_follow[:, 1:2] * no_joker[:, 1:2, None],
        is_last,
        plain[:, :1] == 2,
        at.pile[:, None, :RING],
        at.top[:, None, None] == np.arange(RING),
        _rest_of_the_trick(at).transpose(2, 0, 1),
        needed := _only_answers(coming, own_lacks),
        needed * is_last,
        at.seems_to_hold[:, None, :RING] / 3,
        seems_to_lack,
        seems_stuck,
        needed := _only_answers(coming * seems_stuck, own_lacks),
        needed * is_last,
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
        at.seems_to_lack[:, RING:],
    ]
    return (
        np.ascontiguousarray(np.concatenate(by_rank, axis=1, dtype=np.float32).transpose(2, 0, 1)),
        np.concatenate(table, axis=1, dtype=np.float32),
    )


def _rest_of_the_trick(at: Positions) -> Floats:
    """[feature, rank, batch]: what the seats after this one will do, if it plays that rank."""
    after = np.arange(len(at.seat)), (at.seat + _LATER[:, None]) % at.players
    is_asked = (at.players - at.pile.sum(axis=1) > _LATER[:, None])[:, None]
    # [seat, rank, batch]
    lacks, expected = (held[after].swapaxes(1, 2).copy() for held in (at.lacks, at.expected))
    lacks_up, lacks_down, no_joker = lacks[:, _ABOVE], lacks[:, _BELOW], lacks[:, RING:]
    stuck, appeal = lacks_up * lacks_down * is_asked, np.square(expected) + 1e-4
    passes, jokers = stuck * no_joker, stuck * (1 - no_joker)
    rather_up = appeal[:, _ABOVE] / (appeal[:, _ABOVE] + appeal[:, _BELOW])
    up = (1 - lacks_up) * (lacks_down + (1 - lacks_down) * rather_up) + jokers / 2
    down = 1 - passes - up

    # From the last seat back: the chance of each later pass or joker, given the rank to follow.
    passes, jokers = ends = np.stack([passes, jokers])
    for seat in (2, 1, 0):
        later = ends[:, seat + 1 :]
        later[:] = up[seat] * later[:, :, _ABOVE] + down[seat] * later[:, :, _BELOW]
    goes_on = 1 - passes.cumsum(axis=0)
    sheds = goes_on * is_asked

    counts = np.where(at.can_win, at.card_counts, 200)
    threat = np.exp((counts.min(axis=1) - counts[after]) / 2, dtype=np.float32)[:, None]
    goes_out = sheds * (counts[after] == 1)[:, None]
    summed = [each.sum(axis=0) for each in (threat * passes, threat * jokers, threat * sheds)]
    return np.stack([*passes, *jokers, goes_on[-1], *summed, goes_out.sum(axis=0)])


def _only_answers(coming: Floats, lacks: Floats) -> Floats:
    """For each rank, how much of what is coming only that rank would follow."""
    return (coming * lacks[..., _ABOVE])[..., _ABOVE] + (coming * lacks[..., _BELOW])[..., _BELOW]
