"""A best-first search of the two-player game, from any position in it.

It grows a tree in rounds. Each round opens the leaves that the two seats could reach by giving
up least, and works their values back to the root. It takes a win against any defence when it
finds one. Otherwise it expects an occasional mistake, and prefers lines that leave room for one.
"""

from collections.abc import Mapping

import numpy as np

from kosyak.bots.strong_play.duel import tricks
from kosyak.bots.strong_play.duel.tricks import Choices, Flags, Numbers, Rows, Weighed
from kosyak.bots.strong_play.duel.value import log_odds
from kosyak.bots.strong_play.features import Floats

MOST_POSITIONS = 11_000
"""A count and not a time, so that the same view always gets the same move."""
_OPENING_CARDS, _OPENING_POSITIONS = 38, 2500
"""With more cards than this in play, a deep search changes little."""
_ROUNDS, _LEAVES_A_ROUND = 12, 100
_COST_OF_A_TRICK = 0.1
"""In log-odds, like what a seat gives up. It keeps the tree from growing too narrow."""
_DOUBT = 1e-4
"""A guess stays this far from 0 and 1, which are kept for what is certain."""


def search(
    weights: Mapping[str, Floats], position: Rows, led: int | None, until_sure: bool
) -> Floats:
    """The mover's chance after each lead, or after each answer to `led`. Below 0 if illegal."""
    tree = _Tree(weights, position, led)
    is_opening = tricks.hand_sizes(position[None]).sum() > _OPENING_CARDS
    for _ in range(_ROUNDS):
        is_spent = tree.positions_seen >= (_OPENING_POSITIONS if is_opening else MOST_POSITIONS)
        if is_spent or (until_sure and tree.chances.max() == 1) or not tree.grow():
            break
    return tree.chances


class _Tree:
    """Node 0 is the root. Every array has a row for each node that has been opened."""

    chances: Floats

    def __init__(self, weights: Mapping[str, Floats], root: Rows, led: int | None) -> None:
        nodes = 1 + _ROUNDS * _LEAVES_A_ROUND
        self._weights, self._led, self._size, self._rounds = weights, led, 0, 0
        self.positions_seen = 0
        self._positions = np.zeros((nodes, tricks.COLUMNS), np.int16)
        self._parent, self._trick, self._depth = np.zeros((3, nodes), np.intp)
        self._opponent_leads = np.zeros(nodes, bool)
        self._leads = np.zeros((nodes, tricks.LEADS), np.float32)
        self._answers = np.zeros((nodes, *tricks.TRICK.shape), np.float32)
        self._after, self._cost = np.zeros((2, nodes, tricks.TRICKS), np.float32)
        self._is_leaf = np.zeros((nodes, tricks.TRICKS), bool)

        choices = Choices.at(root[None])
        if led is not None:
            choices.leads[0] = np.arange(tricks.LEADS) == led
        self._open(root[None], choices, np.array([led is not None]))

    def grow(self) -> bool:
        """False if every line has been played to its end."""
        parent, trick = self._parent[: self._size], self._trick[: self._size]
        last_step, cost = self._cost[parent, trick], np.zeros(self._size, np.float32)
        last_step[0] = 0
        for _ in range(self._depth.max()):
            cost = cost[parent] + last_step
        nodes, leaves = self._is_leaf[: self._size].nonzero()
        if not len(nodes):
            return False
        costs = cost[nodes] + self._cost[nodes, leaves]
        # The first rounds are narrow, since the tree has few good leaves to offer.
        width = min(_LEAVES_A_ROUND, 16 + 12 * self._rounds, len(costs))
        cheapest = np.flatnonzero(costs <= np.partition(costs, width - 1)[width - 1])[:width]
        nodes, leaves = nodes[cheapest], leaves[cheapest]

        new = slice(self._size, self._size + len(nodes))
        self._parent[new], self._trick[new], self._is_leaf[nodes, leaves] = nodes, leaves, False
        self._depth[new] = self._depth[nodes] + 1
        positions = tricks.after(self._positions[: self._size], nodes, leaves)
        opponent_leads = self._opponent_leads[nodes] ^ tricks.FOLLOWED[leaves]
        self._open(positions, Choices.at(positions), opponent_leads)
        self._rounds += 1
        return True

    def _open(self, positions: Rows, choices: Choices, opponent_leads: Flags) -> None:
        """Adds nodes, with a guess for each of their tricks."""
        new = np.arange(self._size, self._size + len(positions))
        self._positions[new], self._opponent_leads[new] = positions, opponent_leads
        self._leads[new], self._answers[new] = choices
        numbers, played = choices.tricks()
        later, followed = tricks.after(positions, numbers, played), tricks.FOLLOWED[played]
        if_strong, if_opponent = log_odds(self._weights, later).T
        guess = np.tanh(np.where(opponent_leads[numbers] ^ followed, if_opponent, if_strong) / 2)
        over, share = tricks.endings(later)
        chances = np.where(over, share, 0.5 + (0.5 - _DOUBT) * guess)
        self._after[new[numbers], played] = np.where(followed, 1 - chances, chances)
        self._is_leaf[new[numbers], played] = ~over
        self._size += len(new)
        self.positions_seen += len(later)
        self._work_back(new)

    def _work_back(self, new: Numbers) -> None:
        """Weighs the new nodes and their ancestors, each once and the deepest first."""
        changed = np.zeros(self._size, bool)
        changed[new] = True
        depths = self._depth[: self._size]
        for depth in range(depths[new].max(), -1, -1):
            nodes = np.flatnonzero(changed & (depths == depth))
            weighed, trick = self._weigh(nodes), self._trick[nodes]
            self._price(nodes, weighed)
            if depth:
                chances = np.where(tricks.FOLLOWED[trick], 1 - weighed.positions, weighed.positions)
                self._after[self._parent[nodes], trick] = chances
                changed[self._parent[nodes]] = True
        self.chances = (
            weighed.leads[0] if self._led is None else 1 - weighed.answers[0, :, self._led]
        )

    def _price(self, nodes: Numbers, weighed: Weighed) -> None:
        """A move costs what it gives up, in log-odds. The opponent's habits come cheaper."""
        leads, answers = _odds(weighed.leads), _odds(weighed.answers)
        leads = leads.max(axis=1, keepdims=True) - leads
        answers -= answers.min(axis=1, keepdims=True)
        in_lead = np.float32(tricks.LAPSE) * self._opponent_leads[nodes, None]
        leads = np.minimum(leads, _surprise(in_lead * self._leads[nodes]))
        answers = np.minimum(
            answers, _surprise((tricks.LAPSE - in_lead)[:, None] * self._answers[nodes])
        )
        ways = (leads[:, None] + answers).reshape(len(nodes), -1)[:, tricks.WAYS]
        self._cost[nodes] = ways.min(axis=1) + _COST_OF_A_TRICK

    def _weigh(self, nodes: Numbers) -> Weighed:
        choices = Choices(self._leads[nodes], self._answers[nodes])
        return tricks.weigh(choices, self._after[nodes], self._opponent_leads[nodes])


def _surprise(chances: Floats) -> Floats:
    surprise: Floats = np.log(chances + 1e-30) / -2
    return surprise


def _odds(chances: Floats) -> Floats:
    """Log-odds. The marks of illegal moves come out far beyond those of any chance."""
    inside = np.minimum(np.maximum(chances, 0), 1)
    odds: Floats = np.log((inside + _DOUBT) / (1 - inside + _DOUBT)) + 1000 * (chances - inside)
    return odds
