"""One learner against given bots."""

import random
import secrets
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from numpy.typing import NDArray

from kosyak.bots import BUILT_IN
from kosyak.bots.referee import course
from kosyak.engine import Deal, Game, Rules, Strategy, pack
from kosyak.rl._observation import ACTIONS, MOST, Observer, move_among, size_for

_Numbers = NDArray[np.int8]
_LEARNER = 0


class Against(Env[_Numbers, int]):
    """A Gymnasium environment, with the learner in seat 0 and a bot in each other seat.

    An opponent is a function or a built-in bot's name. A win pays 1, or 1/k if k seats share it.
    An action that `action_masks` forbids forfeits the game, with a warning.
    """

    def __init__(
        self, opponents: Sequence[Strategy | str] = ("greedy",), rules: Rules | None = None
    ) -> None:
        if isinstance(opponents, str) or callable(opponents):
            raise TypeError('opponents is a list, with one bot for each seat: ["greedy"]')
        if unknown := [bot for bot in opponents if not callable(bot) and bot not in BUILT_IN]:
            raise ValueError(f"{unknown[0]!r} is not a function, or one of {', '.join(BUILT_IN)}")
        self._bots = [bot if callable(bot) else BUILT_IN[bot] for bot in opponents]
        self._players, self._rules = len(opponents) + 1, rules or Rules()
        pack(self._players)  # refuses a wrong number of players
        self.action_space = spaces.Discrete(ACTIONS)  # type: ignore[assignment]
        self.observation_space = spaces.Box(0, MOST, (size_for(self._players),), np.int8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Numbers, dict[str, Any]]:
        """Deals, and plays up to the learner's first turn."""
        super().reset(seed=seed)
        while True:  # Under a very low limit, a game can end before that turn.
            deal = Deal.shuffled(self._players, self.np_random.bytes(16).hex())
            self._observer = Observer(self._players, self._rules)
            self._key = secrets.token_hex(8)
            shown = self._play_on(Game.start(deal, self._rules))
            if not self._game.result:
                return shown, {}

    def step(self, action: int) -> tuple[_Numbers, float, bool, bool, dict[str, Any]]:
        """Makes the learner's move, and the others' moves up to its next turn."""
        try:
            game = self._game.play(move_among(self._game.legal_moves, action))
        except ValueError:
            warnings.warn("an action that the mask forbids forfeits the game", stacklevel=2)
            game = self._game.abort()
        shown = self._play_on(game)
        winners = self._game.result.winners if self._game.result else ()
        reward = 1 / len(winners) if _LEARNER in winners else 0.0
        return shown, reward, bool(self._game.result), False, {}

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now, as MaskablePPO asks for them."""
        return self._mask.astype(bool)

    def _play_on(self, game: Game) -> _Numbers:
        moves = course(game, lambda view: self._bots[view.seat - 1](view), self._key)
        # The bots' luck follows the environment's seed, and leaves the learner's own alone.
        state = random.getstate()
        random.seed(self.np_random.random())
        try:
            while game.seat_to_move not in (_LEARNER, None):
                game = next(moves)
        finally:
            random.setstate(state)
        shown = self._observer.observe(game.view(_LEARNER))
        self._game, self._mask = game, shown["action_mask"]
        return shown["observation"]
