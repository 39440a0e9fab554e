"""Many games at once, compiled with Numba: the rules, the opponents and the learner's beliefs.

It repeats the engine and `kosyak.internal.strong.belief` for speed; `check.py` holds it to both.
An action is a rank from 0 to 12, 13 plus the rank that a joker declares, or `PASS`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kosyak.internal.strong.belief import COUNTS, FITS, FLOOR, PREFERENCE, SLIP
from kosyak.internal.strong.features import RING, Positions

JOKER, PASS, ACTIONS = RING, 2 * RING, 2 * RING + 1
LEARNER, GREEDY, RANDOM = range(3)
SEATS = 5
compiled = njit(cache=True, fastmath=True, error_model="numpy", _nrt=True)
# Counting references to the many arrays of `Games` would cost more than playing the move.
allocation_free = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False)


class Games(NamedTuple):
    """The true state of a batch of games. `at` holds the public part, and what the mover sees."""

    at: Positions
    hands: np.ndarray  # [game, seat, rank]
    kinds: np.ndarray  # [game, seat]: LEARNER, GREEDY or RANDOM
    beliefs: np.ndarray  # [game, observer, seat, rank, count]
    set_aside: np.ndarray  # [game, rank]
    deadlock_turns: np.ndarray
    legal: np.ndarray  # [game, action]
    over: np.ndarray


@compiled
def seed(number):
    np.random.seed(number)


@allocation_free
def step(games, numbers, actions):
    """Makes the learner's moves (none for -1), and plays on until it has a choice again."""
    for game, action in zip(numbers, actions):  # noqa: B905 (Numba has no `strict`)
        if action >= 0:
            play(games, game, action)
        while not games.over[game]:
            choices = find_legal(games, game)
            if choices > 1 and games.kinds[game, games.at.seat[game]] == LEARNER:
                look(games, game)
                break
            play(games, game, _opponents_action(games, game))


@allocation_free
def find_legal(games, game):
    at, legal = games.at, games.legal[game]
    hand, top = games.hands[game, at.seat[game]], at.top[game]
    for rank in range(RING):
        follows = top < 0 or (rank - top) % RING in (1, RING - 1)
        legal[rank] = follows and hand[rank] > 0
        legal[RING + rank] = hand[JOKER] > 0 and (follows or at.joker_any_rank[game] > 0)
    may_keep_joker = top >= 0 and (hand[JOKER] == 0 or at.joker_optional[game] > 0)
    legal[PASS] = may_keep_joker and not legal[:RING].any()
    return legal.sum()


@allocation_free
def _opponents_action(games, game):
    seat = games.at.seat[game]
    best, best_score = 0, -1.0
    for action in range(ACTIONS):
        if games.legal[game, action]:
            score = np.random.random()
            if games.kinds[game, seat] == GREEDY and action != PASS:
                score += 1 + (games.hands[game, seat, action] if action < RING else 0)
            if score > best_score:
                best, best_score = action, score
    return best


@allocation_free
def play(games, game, action):
    at = games.at
    seat, players, pile = at.seat[game], at.players[game], at.pile[game]
    for observer in range(players):
        if observer != seat and games.kinds[game, observer] == LEARNER:
            belief = games.beliefs[game, observer, seat]
            if action == PASS:
                _see_pass(belief, at.top[game], pile, at.joker_optional[game])
            else:
                _see_play(belief, at.top[game], min(action, JOKER))

    at.turns_to_limit[game] -= 1
    at.turns_to_deadlock[game] -= 1
    at.seat[game] = (seat + 1) % players
    if action == PASS:
        for rank in range(RING + 1):
            games.hands[game, seat, rank] += pile[rank]
        at.card_counts[game, seat] += pile.sum()
        games.over[game] = at.turns_to_deadlock[game] <= 0
    else:
        if at.top[game] >= 0:
            at.turns_to_deadlock[game] = games.deadlock_turns[game]
        games.hands[game, seat, min(action, JOKER)] -= 1
        at.card_counts[game, seat] -= 1
        pile[min(action, JOKER)] += 1
        at.top[game] = action % RING
        games.over[game] = at.card_counts[game, seat] == 0
        if pile.sum() < players:
            return
        at.seat[game] = seat
    pile[:] = 0
    at.top[game] = -1
    games.over[game] |= at.turns_to_limit[game] <= 0


@allocation_free
def _normalise(chances):
    scale = 1 / chances.sum()
    for count in range(COUNTS):
        chances[count] = chances[count] * scale + FLOOR


@allocation_free
def _see_pass(belief, top, pile, joker_optional):
    for rank in range(RING + 1):
        lacked = not joker_optional if rank == JOKER else (rank - top) % RING in (1, RING - 1)
        if lacked:
            belief[rank] = 0
            belief[rank, 0] = 1
        for _ in range(pile[rank]):
            for count in range(COUNTS - 1, 0, -1):
                belief[rank, count] = belief[rank, count - 1]
            belief[rank, 0] = 0
        if lacked or pile[rank]:
            _normalise(belief[rank])


@compiled
def _see_play(belief, top, card):
    chosen = belief[card]
    chosen[0] = 0
    preferred = np.ones((RING, COUNTS))
    for rank in range(RING):
        if rank != card and (top < 0 or (rank - top) % RING in (1, RING - 1)):
            if card == JOKER:
                belief[rank, 1:] *= SLIP
                _normalise(belief[rank])
            else:
                for count in range(COUNTS):
                    total = 0.0
                    for other in range(COUNTS):
                        total += PREFERENCE[count, other] * belief[rank, other]
                    preferred[rank, count] = total
                    chosen[count] *= total
    for rank in range(RING if card != JOKER else 0):
        if rank != card and (top < 0 or (rank - top) % RING in (1, RING - 1)):
            for count in range(COUNTS):
                preferred[rank, count] = chosen[count] / preferred[rank, count]
            for other in range(COUNTS):
                total = 0.0
                for count in range(COUNTS):
                    total += preferred[rank, count] * PREFERENCE[count, other]
                belief[rank, other] *= total
            _normalise(belief[rank])
    for count in range(COUNTS - 1):
        chosen[count] = chosen[count + 1]
    chosen[-1] = 0
    _normalise(chosen)


@compiled
def look(games, game):
    """Fills in what the seat to move expects of each hand. Its own row is the cards set aside."""
    at = games.at
    me, players, hands = at.seat[game], at.players[game], games.hands[game]
    belief, expected, lacks = games.beliefs[game, me], at.expected[game], at.lacks[game]
    sizes = at.card_counts[game, :players].copy()
    sizes[me] = games.set_aside[game].sum()
    holders = np.nonzero(sizes)[0]
    size = len(holders)
    tilt = np.ones((size, COUNTS))
    own = np.zeros((size + 1, COUNTS))
    before, after = own.copy(), own.copy()
    for _ in range(FITS if size > 1 else 1):
        mean, variance = np.zeros(size), np.zeros(size)
        for rank in range(RING + 1):
            left = hands[:, rank].sum() - hands[me, rank] + games.set_aside[game, rank]
            before[0, 0] = after[size, 0] = 1
            for place in range(size):
                for count in range(left + 1):
                    own[place, count] = belief[holders[place], rank, count] * tilt[place, count]
            for place in range(1, size):
                back = size - place
                for count in range(left + 1):
                    before[place, count] = _joint(before, place - 1, own, place - 1, count)
                    after[back, count] = _joint(after, back + 1, own, back, count)
            for place in range(size):
                total = first = second = none = 0.0
                for count in range(left + 1):
                    chance = own[place, count] * _joint(
                        before, place, after, place + 1, left - count
                    )
                    none = chance if count == 0 else none
                    total += chance
                    first += chance * count
                    second += chance * count * count
                expected[holders[place], rank] = first / total
                lacks[holders[place], rank] = none / total
                mean[place] += first / total
                variance[place] += second / total - (first / total) ** 2
        for place in range(size):
            error = (sizes[holders[place]] - mean[place]) / (variance[place] + 0.5)
            factor = np.exp(min(max(error * (size - 1) / size, -1.5), 1.5))
            factor *= tilt[place, 1]
            for count in range(1, COUNTS):
                tilt[place, count] = tilt[place, count - 1] * factor
    for rank in range(RING + 1):
        expected[me, rank], lacks[me, rank] = hands[me, rank], hands[me, rank] == 0


@allocation_free
def _joint(first, row, second, other_row, total):
    """The weight of two groups of seats holding `total` cards between them."""
    weight = 0.0
    for count in range(np.uint64(total + 1)):  # unsigned, to skip the check for negative indices
        weight += first[row, count] * second[other_row, np.uint64(total - count)]
    return weight
