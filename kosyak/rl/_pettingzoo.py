"""Every seat as an agent of a turn-based environment."""

from operator import index
from random import Random, SystemRandom
from secrets import token_hex
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.env_logger import EnvLogger

from kosyak.engine import Deal, Game, Rules, View, pack
from kosyak.rl._observation import ACTIONS, MOST, Observation, Observer, move_among, size_for

_Env = AECEnv[str, Observation, int | None]
_MODES = "ansi", "human"


def env(players: int = 2, rules: Rules | None = None, render_mode: str | None = None) -> _Env:
    """A turn-based (AEC) environment whose agents are `seat_0`, `seat_1` and so on.

    A win pays 1, or 1/k if k seats share it. With a `render_mode` of "ansi", `render` returns
    every hand and the pile as text. With "human", they are printed after each reset and move.

    An action that the mask forbids raises `ValueError`. A seed given to `reset` fixes every later
    deal, in copies of the environment too. Without one, each copy deals its own games.
    """
    # With no OrderEnforcingWrapper, which would take a third of each step's time.
    return _Kosyak(players, rules or Rules(), render_mode)


class _Kosyak(_Env):
    def __init__(self, players: int, rules: Rules, render_mode: str | None) -> None:
        pack(players)  # refuses a wrong number of players
        if render_mode not in (None, *_MODES):
            raise ValueError(f'render_mode must be "ansi", "human" or None, not {render_mode!r}')
        self.metadata = {"name": "kosyak_v0", "render_modes": [*_MODES], "is_parallelizable": False}
        self.render_mode, self._rules = render_mode, rules
        # None until seeded: copies and forks would share a generator, and all deal the same games.
        self._rng: Random | None = None
        self._dealt: Game | None = None
        self.possible_agents = [f"seat_{seat}" for seat in range(players)]
        self._action_spaces = {agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents}
        self._observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, MOST, (size_for(players),), np.int8),
                action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }

    @property
    def _game(self) -> Game:
        assert self._dealt, "reset() needs to be called first"
        return self._dealt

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
        self._observer, self._key = Observer(len(self.agents), self._rules), token_hex(8)
        self._go_to(Game.start(deal, self._rules))

    def step(self, action: int | None) -> None:
        if self._game.result and not self.agents:
            EnvLogger.warn_step_after_terminated_truncated()
        elif self._game.result:
            self._was_dead_step(action)
        elif action is None:
            raise ValueError("the game is not over, so the action cannot be None")
        else:
            self._go_to(self._game.play(move_among(self._game.legal_moves, action)))

    def view(self, agent: str) -> View:
        """For seating any bot: `env.step(to_action(greedy(env.view(agent))))`."""
        return self._game.view(self.possible_agents.index(agent), f"{self._key}/{agent}")

    def observe(self, agent: str) -> Observation:
        view = self.view(agent)
        return self._observer.observe(view)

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
        self._dealt = game
        if game.seat_to_move is not None:
            self.agent_selection = self.possible_agents[game.seat_to_move]
        elif game.result:
            self.terminations = dict.fromkeys(self.agents, True)
            for seat in game.result.winners:
                self.rewards[self.possible_agents[seat]] = 1 / len(game.result.winners)
            self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()
