"""Many games at once, compiled with Numba: the rules, the opponents and the learner's beliefs.

It repeats the engine and `kosyak.bots.strong_play.belief` for speed; `check.py` holds it to both.
An action is a rank from 0 to 12, 13 plus the rank that a joker declares, or `PASS`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kosyak.bots.strong_play.belief import COUNTS, FITS, FLOOR, HABITS, PREFERENCE, SLIP
from kosyak.bots.strong_play.features import RING, Positions

JOKER, PASS, ACTIONS = RING, 2 * RING, 2 * RING + 1
LEARNER, RIVAL, GREEDY, LOOSE, RANDOM = range(5)
"""A rival is a network that does not learn. A loose player only leans towards its long ranks."""
SEATS = 5
compiled = njit(cache=True, fastmath=True, error_model="numpy", _nrt=True)
# Counting references to the many arrays of `Games` would cost more than playing the move.
allocation_free = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False)


class Games(NamedTuple):
    """The true state of a batch of games. `at` holds the public part, and what the mover sees."""

    at: Positions
    hands: np.ndarray  # [game, seat, rank]
    kinds: np.ndarray  # [game, seat]: LEARNER, RIVAL and so on
    beliefs: np.ndarray  # [game, observer, seat, habit, rank, count]
    as_seen: np.ndarray  # [game, seat, rank, count]: a learner's hand, as a spectator pictures it
    strict_log_odds: np.ndarray  # [game, observer, seat]
    set_aside: np.ndarray  # [game, rank]
    deadlock_turns: np.ndarray
    legal: np.ndarray  # [game, action]
    over: np.ndarray


@compiled
def seed(number):
    np.random.seed(number)


@allocation_free
def step(games, numbers, actions):
    """Makes the networks' moves (none for -1), and plays on until one has a choice again."""
    for game, action in zip(numbers, actions):  # noqa: B905 (Numba has no `strict`)
        if action >= 0:
            play(games, game, action)
        while not games.over[game]:
            choices = find_legal(games, game)
            if choices > 1 and games.kinds[game, games.at.seat[game]] <= RIVAL:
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
            score, kind = np.random.random(), games.kinds[game, seat]
            held = games.hands[game, seat, action] if action < RING else 0
            if kind == GREEDY and action != PASS:
                score += 1 + held
            elif kind == LOOSE:
                score += 0.3 * held + (held > 0)
            if score > best_score:
                best, best_score = action, score
    return best


@allocation_free
def play(games, game, action):
    at = games.at
    seat, players, pile = at.seat[game], at.players[game], at.pile[game]
    for observer in range(players):
        if observer != seat and games.kinds[game, observer] <= RIVAL:
            for habit in range(HABITS if games.kinds[game, observer] == LEARNER else 1):
                belief = games.beliefs[game, observer, seat, habit]
                if action == PASS:
                    _see_pass(belief, at.top[game], pile, at.joker_optional[game])
                else:
                    foretold = np.log(_see_play(belief, habit, at.top[game], min(action, JOKER)))
                    games.strict_log_odds[game, observer, seat] += -foretold if habit else foretold
    if games.kinds[game, seat] <= RIVAL:
        if action == PASS:
            _see_pass(games.as_seen[game, seat], at.top[game], pile, at.joker_optional[game])
        else:
            _see_play(games.as_seen[game, seat], 0, at.top[game], min(action, JOKER))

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
def _see_play(belief, habit, top, card):
    """Returns how likely the choice was under this habit."""
    preference, chosen = PREFERENCE[int(top >= 0), habit], belief[card]
    first, stride, options = (0, 1, RING) if top < 0 else (top + RING - 1, 2, 2)
    against, over_all, foretold = np.zeros((options, COUNTS)), np.ones(COUNTS), 1.0
    if card != JOKER:
        for option in range(options):
            rank = (first + stride * option) % RING
            for count in range(1, COUNTS):
                total = 0.0
                for other in range(COUNTS):
                    total += preference[count, other] * belief[rank, other]
                against[option, count] = 1 / total
                over_all[count] *= total
        any_choice = 0.0
        for option in range(options):
            rank = (first + stride * option) % RING
            for count in range(COUNTS):
                choice = belief[rank, count] * over_all[count] * against[option, count]
                any_choice += choice
                if rank == card:
                    chosen[count] = choice
        foretold = chosen.sum() / any_choice
    for option in range(options):
        rank = (first + stride * option) % RING
        if card == JOKER:
            belief[rank, 1:] *= SLIP
            _normalise(belief[rank])
        elif rank != card:
            over_all[:] = 0
            for count in range(1, COUNTS):
                weight = chosen[count] * against[option, count]
                for other in range(COUNTS):
                    over_all[other] += weight * preference[count, other]
            for other in range(COUNTS):
                belief[rank, other] *= over_all[other]
            _normalise(belief[rank])
    for count in range(COUNTS - 1):
        chosen[count] = chosen[count + 1]
    chosen[-1] = 0
    _normalise(chosen)
    return foretold


@compiled
def look(games, game):
    """Fills in what the seat to move expects of each hand. Its own row is the cards set aside."""
    at = games.at
    me, players, hands = at.seat[game], at.players[game], games.hands[game]
    belief, expected, lacks = games.beliefs[game, me], at.expected[game], at.lacks[game]
    sizes = at.card_counts[game, :players].copy()
    sizes[me] = games.set_aside[game].sum()
    at.strictness[game] = strictness = (1 + np.tanh(games.strict_log_odds[game, me] / 2)) / 2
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
                seat = holders[place]
                strict = strictness[seat]
                for count in range(left + 1):
                    mixed = strict * belief[seat, 0, rank, count]
                    mixed += (1 - strict) * belief[seat, 1, rank, count]
                    own[place, count] = mixed * tilt[place, count]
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
        as_seen, held = games.as_seen[game, me, rank], 0.0
        for count in range(COUNTS):
            held += count * as_seen[count]
        at.seems_to_hold[game, rank], at.seems_to_lack[game, rank] = held, as_seen[0]


@allocation_free
def _joint(first, row, second, other_row, total):
    """The weight of two groups of seats holding `total` cards between them."""
    weight = 0.0
    for count in range(np.uint64(total + 1)):  # unsigned, to skip the check for negative indices
        weight += first[row, count] * second[other_row, np.uint64(total - count)]
    return weight
