import pickle
import random
from copy import deepcopy
from functools import partial

import numpy as np
import pytest

from kosyak.bots import Knowledge, greedy
from kosyak.engine import Rank, Rules
from tests.bots.faulty import takes_notes
from tests.bots.positions import arranged, course_of, odd_game, standard_game
from tests.harness.tools import require_pettingzoo

require_pettingzoo()

from gymnasium.utils.env_checker import check_env  # noqa: E402
from pettingzoo.test import api_test, render_test, seed_test  # noqa: E402

from kosyak import rl  # noqa: E402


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
        assert (observation["observation"] == rl.observe(view)["observation"]).all()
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
    with pytest.raises(AssertionError, match=r"reset\(\) needs"):
        env.step(0)
    env.reset(seed=0)
    before = env.render()
    with pytest.raises(ValueError, match="action 26 is not legal"):
        env.step(26)
    assert env.render() == before


def test_an_observation_holds_what_knowledge_does():
    def by_rank(cards):
        return [sum(card.rank is rank for card in cards) for rank in Rank]

    games = [*map(odd_game, range(20)), *(standard_game(n, 2 + n % 4) for n in range(12))]
    for game in games:
        course = list(course_of(game, *[greedy] * 5))
        for position in course[-1::-7][:20]:
            view = position.view(random.randrange(players := len(game.hands)))
            known, seats = Knowledge.of(view), np.roll(range(players), -view.seat)
            rows = [by_rank(known.held[seat]) for seat in seats]
            rows += [[rank in known.lacks[seat] for rank in Rank] for seat in seats]
            expected = np.ravel([*rows, by_rank(known.unseen)])
            assert list(rl.observe(view)["observation"][: len(expected)]) == list(expected)


@pytest.mark.filterwarnings("ignore:an action that the mask forbids", "ignore:.*render modes")
def test_gymnasiums_own_checks_pass():
    check_env(rl.Against(["greedy", "random"]))


def test_a_learner_meets_its_bots_with_the_luck_of_its_seed():
    def episodes(seed):
        env, seen = rl.Against([takes_notes, "random"], Rules(turn_limit=30)), []
        env.reset(seed=seed)
        for _ in range(100):
            observation, reward, over, _, _ = env.step(env.action_masks().argmax())
            seen.append((observation.tolist(), reward))
            assert over or not reward
            if over:
                env.reset()
        return seen

    luck = random.getstate()
    assert episodes(1) == episodes(1) != episodes(2) and random.getstate() == luck
    assert any(reward for _, reward in episodes(1))


def test_a_forbidden_action_forfeits():
    env = rl.Against()
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeits"):
        assert env.step(env.action_masks().argmin())[1:3] == (0, True)
    with pytest.raises(ValueError, match="'clever' is not a function"):
        rl.Against(["clever"])
