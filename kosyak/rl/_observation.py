"""A view as numbers, and a move as a number.

It works out what `Knowledge` does, but by rank and an event at a time, which is many times faster.
A row is one integer with a byte for each rank, so that one addition adds all fourteen.
"""

from functools import cache
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kosyak.engine import RANKS, Card, CardPlayed, Move, PileTaken, Rank, Rules, View, pack
from kosyak.internal.options import require_known

Observation = dict[str, NDArray[Any]]

ACTIONS = 2 * len(RANKS) + 1
MOST = 127
"""What an int8 holds."""
_KNOWN_OPTIONS = {"joker_optional", "joker_any_rank", "deadlock_circles", "turn_limit"}
_ROW, _INT8 = len(Rank), np.dtype(np.int8)
_OF_RANK = {rank: 1 << 8 * place for place, rank in enumerate(Rank)}
_OF_CARD = {card: _OF_RANK[card.rank] for card in pack(2)}
_ONES = sum(_OF_RANK.values())
_ALL = 255 * _ONES
"""A row modulo 255 is the sum of its bytes, since no pack has so many cards."""


@cache
def to_action(move: Move) -> int:
    """A move's action: 0 to 12 play a 2 to an ace, 13 to 25 a joker as that rank, and 26 passes."""
    return ACTIONS - 1 if move.rank is None else move.rank - Rank.TWO + len(RANKS) * move.is_joker


def to_move(action: int, view: View) -> Move:
    """The legal move that an action stands for. Raises `ValueError` if there is none."""
    return move_among(view.legal_moves, action)


def move_among(legal_moves: tuple[Move, ...], action: int) -> Move:
    action = index(action)
    for move in reversed(legal_moves):
        if to_action(move) == action:
            return move
    allowed = sorted(set(map(to_action, legal_moves)))
    raise ValueError(f"action {action} is not legal: the mask allows {allowed}")


def observe(view: View) -> Observation:
    """What the environment shows a seat, so that a trained policy can play from a view.

    "action_mask" has a 1 for each legal action. "observation" is a flat `int8` array of the parts
    below, in order. Seats go clockwise from the observer, who is first. A row has 14 entries, one
    for each rank from 2 to ace and one for jokers.

    - A row for each seat: the cards known to be in that hand.
    - A row for each seat: the ranks that the hand is known to lack.
    - Three rows: the unseen cards, the pile, and the rank to follow.
    - One entry for each seat: how many cards it holds.
    - Two entries: the turns to a deadlock and to the turn limit, each at most 127.
    """
    return Observer(len(view.card_counts), view.rules).observe(view)


def size_for(players: int) -> int:
    return (2 * players + 3) * _ROW + players + 2


class Observer:
    """Follows one game. It keeps only what is public, so it serves every seat."""

    def __init__(self, players: int, rules: Rules) -> None:
        require_known(rules, _KNOWN_OPTIONS, "an observation")
        self._seen = 0
        self._never_shown = sum(map(_OF_CARD.__getitem__, pack(players)))
        self._taken: list[list[Card]] = [[] for _ in range(players)]
        self._held = [0] * players
        self._possible = [_ALL] * (players + 1)
        """The ranks that the hidden part of each hand may hold, and then the cards set aside."""

    def observe(self, view: View) -> Observation:
        self._catch_up(view)
        held, unseen, counts, me = self._held[:], self._never_shown, view.card_counts, view.seat
        for seat, hand in enumerate(view.result.hands) if view.result else [(me, view.hand)]:
            whole = sum(map(_OF_CARD.__getitem__, hand))
            unseen, held[seat] = unseen - whole + held[seat], whole
        room = [count - row % 255 for count, row in zip(counts, held, strict=True)]
        room.append(unseen % 255 - sum(room))
        unseen = self._deduce(held, room, unseen)

        lacks = [
            ~(row + (unseen & possible if free else 0) + MOST * _ONES) >> 7 & _ONES
            for row, possible, free in zip(held, self._possible, room, strict=False)
        ]
        pile = top = 0
        for move in view.pile:
            assert move.card and move.rank
            pile, top = pile + _OF_CARD[move.card], _OF_RANK[move.rank]
        rows = *held[me:], *held[:me], *lacks[me:], *lacks[:me], unseen, pile, top
        numbers = bytearray().join([row.to_bytes(_ROW, "little") for row in rows])
        turns = view.turns_to_deadlock, max(view.rules.turn_limit - view.turn + 1, 0)
        numbers.extend([n if n < MOST else MOST for n in (*counts[me:], *counts[:me], *turns)])
        mask = bytearray(ACTIONS)
        for move in view.legal_moves:
            mask[to_action(move)] = 1
        return {
            "observation": np.frombuffer(numbers, _INT8),
            "action_mask": np.frombuffer(mask, _INT8),
        }

    def _catch_up(self, view: View) -> None:
        for event in view.history[self._seen :]:
            if isinstance(event, CardPlayed) and (card := event.move.card):
                if card in self._taken[event.seat]:
                    self._taken[event.seat].remove(card)
                    self._held[event.seat] -= _OF_CARD[card]
                else:
                    self._never_shown -= _OF_CARD[card]
            elif isinstance(event, PileTaken):
                self._taken[event.seat] += event.cards
                self._held[event.seat] += sum(map(_OF_CARD.__getitem__, event.cards))
                low, high = event.unfollowed_rank.neighbours
                joker = 0 if view.rules.joker_optional else _OF_RANK[Rank.JOKER]
                self._possible[event.seat] &= ~(255 * (_OF_RANK[low] + _OF_RANK[high] + joker))
        self._seen = len(view.history)

    def _deduce(self, held: list[int], room: list[int], unseen: int) -> int:
        """Places the cards that fit nowhere else, or without which a hand cannot be filled."""
        while True:
            anywhere = in_several = 0
            for free, possible in zip(room, self._possible, strict=True):
                if free:
                    in_several |= anywhere & possible
                    anywhere |= possible
            for seat in range(len(held)):
                if room[seat]:
                    cards = unseen & self._possible[seat]
                    if cards := cards & ~in_several if cards % 255 > room[seat] else cards:
                        held[seat] += cards
                        room[seat] -= cards % 255
                        unseen -= cards
                        break
            else:
                return unseen
