"""A yardstick that `strong` never met in training: Monte Carlo tree search for two players.

It plays the standard rules with 20,000 random playouts a move, and needs `pip install numba`.
"""

import random

import numpy as np
from numba import njit

from kosyak.bots import Knowledge
from kosyak.engine import Move, Rank, Rules, View

PLAYOUTS, EXPLORATION = 20_000, 1.0
RANKS = JOKER = 13
PASS, DEADLOCK = 2 * RANKS, 10
# A state is each seat's count of each rank, and then these. `HELD` has a bit for each rank.
HELD, SIZE, SEAT, TOP, LED, QUIET = 28, 30, 32, 33, 34, 35
LOWEST_BIT = np.array([(bits & -bits).bit_length() - 1 for bits in range(1 << 14)], np.int8)
BIT_COUNT = np.array([bits.bit_count() for bits in range(1 << 14)], np.int8)
GOING_ON = -1.0
inline = njit(inline="always")


def play(view: View) -> Move:
    if len(view.card_counts) != 2 or view.rules != Rules():
        raise ValueError("this search plays two-player games by the standard rules")
    state = np.zeros(QUIET + 1, np.int64)
    for seat, hand in enumerate(Knowledge.of(view).held):
        for card in hand:
            _add.py_func(state, seat, card.rank - Rank.TWO, 1)
    state[[SEAT, TOP, QUIET]] = view.seat, -1, view.quiet_turns
    for led in view.pile:
        state[[TOP, LED]] = led.rank - Rank.TWO, led.card.rank - Rank.TWO
    moves = {_action(move, bool(view.pile)): move for move in view.legal_moves}
    if len(moves) == 1:
        return view.legal_moves[0]
    return moves[_search(state, random.getrandbits(32))]


def _action(move: Move, follows: bool) -> int:
    if move.is_pass:
        return PASS
    return JOKER if move.is_joker and follows else move.rank - Rank.TWO + RANKS * move.is_joker


@inline
def _add(state, seat, card, count):
    state[14 * seat + card] += count
    state[SIZE + seat] += count
    is_held = np.int64(state[14 * seat + card] > 0)
    state[HELD + seat] = state[HELD + seat] & ~(1 << card) | is_held << card


@inline
def _playable(state):
    held, top = state[HELD + state[SEAT]], state[TOP]
    if top < 0:
        return held
    return held & (1 << (top + 1) % RANKS | 1 << (top + RANKS - 1) % RANKS | 1 << JOKER)


@inline
def _move(state, action):
    """Returns seat 0's share of the win, or `GOING_ON`."""
    seat = state[SEAT]
    if action == PASS:
        _add(state, seat, state[LED], 1)
        state[SEAT], state[TOP], state[QUIET] = 1 - seat, -1, state[QUIET] + 1
        if state[QUIET] >= DEADLOCK:
            return (1 + np.sign(state[SIZE + 1] - state[SIZE])) / 2
        return GOING_ON
    _add(state, seat, min(action, JOKER), -1)
    if state[TOP] < 0:
        state[SEAT], state[TOP], state[LED] = 1 - seat, action % RANKS, min(action, JOKER)
        state[QUIET] += 1
    else:
        state[TOP], state[QUIET] = -1, 0
    return GOING_ON if state[SIZE + seat] else 1.0 - seat


@inline
def _random_action(state, roll):
    cards = _playable(state)
    if not cards:
        return PASS
    for _ in range((roll & 0xFFFF) * BIT_COUNT[cards] >> 16):
        cards &= cards - 1
    card = np.int64(LOWEST_BIT[cards])
    return card + (roll >> 16) % RANKS if card == JOKER else card


@njit(cache=True, error_model="numpy")
def _search(root, luck):
    """UCT. A node's children lie side by side, and its wins are those of the seat that chose it."""
    room = PLAYOUTS * PASS
    actions, first, children = np.zeros((3, room), np.int32)
    visits, wins = np.zeros((2, room), np.float32)
    path, movers = np.zeros((2, 1000), np.int64)
    size, state = 1, root.copy()
    for _ in range(PLAYOUTS):
        state[:], node, depth, outcome = root, 0, 0, GOING_ON
        while outcome == GOING_ON and (visits[node] or not node):
            if not children[node]:
                first[node], cards = size, _playable(state)
                for action in range(PASS + 1):
                    is_play = action < PASS and (state[TOP] < 0 or action <= JOKER)
                    if cards >> min(action, JOKER) & 1 if is_play else action == PASS and not cards:
                        actions[size] = action
                        size += 1
                children[node] = size - first[node]
            best, doubt = -1.0, np.log(visits[node] + 1)
            for child in range(first[node], first[node] + children[node]):
                tries = visits[child] + 1e-6
                promise = wins[child] / tries + EXPLORATION * np.sqrt(doubt / tries)
                if promise > best:
                    best, path[depth] = promise, child
            node, movers[depth] = path[depth], state[SEAT]
            outcome = _move(state, actions[node])
            depth += 1
        while outcome == GOING_ON:
            luck = luck * 6364136223846793005 + 1442695040888963407
            outcome = _move(state, _random_action(state, luck >> 32 & 0xFFFFFFFF))
        visits[0] += 1
        for step in range(depth):
            visits[path[step]] += 1
            wins[path[step]] += 1 - outcome if movers[step] else outcome
    return actions[1 + visits[1 : 1 + children[0]].argmax()]
