import subprocess
import sys
from collections import Counter

import pytest

from kosyak import bots
from tests.bots.positions import arranged


def choices(bot, game, times=1200):
    view = game.view(game.seat_to_move)
    return {move: n / times for move, n in Counter(bot(view) for _ in range(times)).items()}


def evenly(moves):
    return pytest.approx(dict.fromkeys(moves.split(), 1 / len(moves.split())), abs=0.05)


def test_random_picks_evenly_among_the_legal_moves():
    game = arranged("7H 2C", "6C 6D 8S KH JOKER", moves="7H")
    assert choices(bots.random, game) == evenly("6C 6D 8S JOKER=6 JOKER=8")


@pytest.mark.parametrize(
    ("hand", "expected"),
    [
        ("6C 8D 8S KC KD KH JOKER", "8D 8S"),
        ("6C 8D", "6C 8D"),
        ("6C JOKER JOKER", "6C"),
        ("KC JOKER", "JOKER=6 JOKER=8"),
        ("KC", "pass"),
    ],
)
@pytest.mark.parametrize("joker_optional", [False, True])
def test_greedy_follows_with_its_longest_rank_and_a_joker_last(hand, expected, joker_optional):
    game = arranged("7H 2C", hand, moves="7H", joker_optional=joker_optional)
    assert choices(bots.greedy, game) == evenly(expected)


def test_greedy_leads_its_longest_rank():
    assert choices(bots.greedy, arranged("2C 5C 5D KC KD JOKER", "3C")) == evenly("5C 5D KC KD")


def test_importing_the_bots_does_not_load_numpy():
    code = "import sys, kosyak.bots; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
