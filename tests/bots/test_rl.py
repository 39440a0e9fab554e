import pickle
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test

from kosyak import rl
from kosyak.bots import greedy
from kosyak.engine import Rules
from tests.bots.positions import arranged


# PettingZoo warns of any observation that is a dict, though that is its own way to give a mask.
@pytest.mark.filterwarnings("ignore:Observation (is not a NumPy array|space for each agent)")
@pytest.mark.parametrize("players", range(2, 6))
def test_pettingzoos_own_tests_pass(players):
    api_test(rl.env(players), num_cycles=100)
    seed_test(lambda: rl.env(players), num_cycles=50)
    render_test(partial(rl.env, players))
    # Its other tests need a parallel environment, images, a global state, or no action mask.


@pytest.mark.parametrize("copy", [deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(("seed", "deals"), [(None, 3), (0, 1)])
def test_copies_deal_the_same_games_only_if_seeded(copy, seed, deals):
    original = rl.env(render_mode="ansi")
    original.reset(seed=seed)
    envs = [original, copy(original), copy(original)]
    assert len({env.render() for env in envs}) == 1
    for env in envs:
        env.reset()
    assert len({env.render() for env in envs}) == deals


def test_human_mode_prints_each_position(capsys):
    env = rl.env(render_mode="human")
    env.reset(seed=0)
    view = env.view(env.agent_selection)
    env.step(action := rl.to_action(greedy(view)))
    piles = [line for line in capsys.readouterr().out.splitlines() if line.startswith("pile")]
    assert piles == ["pile: ", f"pile: {rl.to_move(action, view)}"]


def test_the_mask_is_the_legal_moves_and_the_winners_share_one_reward():
    env, rewards = rl.env(3, Rules(joker_optional=True)), {}
    env.reset(seed=1)
    for agent in env.agent_iter():
        observation, rewards[agent], over, _, _ = env.last()
        view = env.view(agent)
        allowed = [rl.to_move(action, view) for action in observation["action_mask"].nonzero()[0]]
        assert {(m.rank, m.is_joker) for m in allowed} == {
            (m.rank, m.is_joker) for m in view.legal_moves
        }
        env.step(None if over else rl.to_action(greedy(view)))
    winners = view.result.winners
    assert rewards == {f"seat_{seat}": (seat in winners) / len(winners) for seat in range(3)}


def test_the_observation_has_the_documented_layout():
    seen = rl.observe(arranged("7H 2C", "KC KD", "3C", moves="7H pass").view(2))
    rows, numbers = np.split(seen["observation"], [9 * 14])
    own, first, second, *_, second_lacks, unseen, pile, top = rows.reshape(9, 14)
    assert [list(row.nonzero()[0]) for row in (own, first, second)] == [[1], [], [5]]
    assert list(second_lacks.nonzero()[0]) == [4, 6, 13]
    assert (unseen.sum(), pile.sum(), top.sum()) == (106, 0, 0)
    assert list(numbers) == [1, 1, 3, 14, 127]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="2 to 5 players, not 6"):
        rl.env(6)
    env = rl.env(render_mode="ansi")
    env.reset(seed=0)
    before = env.render()
    with pytest.raises(ValueError, match="action 26 is not legal"):
        env.step(26)
    assert env.render() == before
