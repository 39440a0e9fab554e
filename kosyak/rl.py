"""Kosyak as a PettingZoo environment. It needs the `rl` extra."""

from collections.abc import Iterable, Sequence
from operator import index
from random import Random, SystemRandom
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kosyak.bots import Knowledge
from kosyak.engine import RANKS, Card, Deal, Game, Move, Rank, Rules, View, pack

try:
    from gymnasium import spaces
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f'{error}: install the extra, "kosyak[rl]"') from None

__all__ = ["env", "observe", "to_action", "to_move"]

_Observation = dict[str, NDArray[Any]]
_Env = AECEnv[str, _Observation, int | None]
_PASS = 2 * len(RANKS)
_ACTIONS = _PASS + 1
_MODES = "ansi", "human"
_TURNS_SHOWN = 127  # the most that an int8 holds


def env(players: int = 2, rules: Rules | None = None, render_mode: str | None = None) -> _Env:
    """A turn-based (AEC) environment whose agents are `seat_0`, `seat_1` and so on.

    A win pays 1, or 1/k if k seats share it. With a `render_mode` of "ansi", `render` returns
    every hand and the pile as text. With "human", they are printed after each reset and move.
    """
    return OrderEnforcingWrapper(_Kosyak(players, rules or Rules(), render_mode))


def to_action(move: Move) -> int:
    """A move's action: 0 to 12 play a 2 to an ace, 13 to 25 a joker as that rank, and 26 passes."""
    return _PASS if move.rank is None else move.rank - Rank.TWO + len(RANKS) * move.is_joker


def to_move(action: int, view: View) -> Move:
    """The legal move that an action stands for. Raises `ValueError` if there is none."""
    moves = {to_action(move): move for move in view.legal_moves}
    if index(action) not in moves:
        raise ValueError(f"action {action} is not legal: the mask allows {sorted(moves)}")
    return moves[index(action)]


def observe(view: View) -> _Observation:
    """What the environment shows a seat, so that a trained policy can play from a view."""
    known, players = Knowledge.of(view), len(view.card_counts)
    clockwise = [(view.seat + step) % players for step in range(players)]
    top = view.pile[-1].rank if view.pile else None
    rows: list[Sequence[int]] = [
        *(_by_rank(known.held[seat]) for seat in clockwise),
        *([rank in known.lacks[seat] for rank in Rank] for seat in clockwise),
        _by_rank(known.unseen),
        _by_rank(move.card for move in view.pile if move.card),
        [rank is top for rank in Rank],
        [view.card_counts[seat] for seat in clockwise],
        [view.turns_to_deadlock, view.rules.turn_limit - view.turn + 1],
    ]
    mask = np.zeros(_ACTIONS, np.int8)
    mask[[to_action(move) for move in view.legal_moves]] = 1
    numbers = np.concatenate(rows).clip(0, _TURNS_SHOWN).astype(np.int8)
    return {"observation": numbers, "action_mask": mask}


def _by_rank(cards: Iterable[Card]) -> list[int]:
    ranks = [card.rank for card in cards]
    return [ranks.count(rank) for rank in Rank]


class _Kosyak(_Env):
    def __init__(self, players: int, rules: Rules, render_mode: str | None) -> None:
        pack(players)  # refuses a wrong number of players
        if render_mode not in (None, *_MODES):
            raise ValueError(f'render_mode must be "ansi", "human" or None, not {render_mode!r}')
        self.metadata = {"name": "kosyak_v0", "render_modes": [*_MODES], "is_parallelizable": False}
        self.render_mode, self._rules = render_mode, rules
        # None until seeded: copies and forks would share a generator, and all deal the same games.
        self._rng: Random | None = None
        self.possible_agents = [f"seat_{seat}" for seat in range(players)]
        size = (2 * players + 3) * len(Rank) + players + 2
        self._action_spaces = {agent: spaces.Discrete(_ACTIONS) for agent in self.possible_agents}
        self._observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, _TURNS_SHOWN, (size,), np.int8),
                action_mask=spaces.Box(0, 1, (_ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[Any, Any] | None = None) -> None:
        if seed is not None:
            self._rng = Random(index(seed))
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict(self.terminations)
        self.infos = {agent: {} for agent in self.agents}
        deal = Deal.shuffled(len(self.agents), (self._rng or SystemRandom()).randbytes(16).hex())
        self._go_to(Game.start(deal, self._rules))

    def step(self, action: int | None) -> None:
        if self._game.result:
            self._was_dead_step(action)
        elif action is None:
            raise ValueError("the game is not over, so the action cannot be None")
        else:
            self._go_to(self._game.play(to_move(action, self.view(self.agent_selection))))

    def view(self, agent: str) -> View:
        """For seating any bot: `env.step(to_action(greedy(env.view(agent))))`."""
        return self._game.view(self.possible_agents.index(agent))

    def observe(self, agent: str) -> _Observation:
        return observe(self.view(agent))

    def render(self) -> str | None:
        if self.render_mode is None:
            return None
        hands = (f"seat_{seat}: {' '.join(hand)}" for seat, hand in enumerate(self._game.hands))
        text = "\n".join([*hands, f"pile: {' '.join(self._game.pile)}"])
        if self.render_mode == "ansi":
            return text
        print(text, end="\n\n")
        return None

    def close(self) -> None:
        """There is nothing to release, but PettingZoo wants it wherever there is a `render`."""

    def _go_to(self, game: Game) -> None:
        self._game = game
        if game.seat_to_move is not None:
            self.agent_selection = self.possible_agents[game.seat_to_move]
        elif game.result:
            self.terminations = dict.fromkeys(self.agents, True)
            for seat in game.result.winners:
                self.rewards[self.possible_agents[seat]] = 1 / len(game.result.winners)
            self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()
