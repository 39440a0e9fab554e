import doctest
import re
from pathlib import Path

import pytest

from kosyak.bots import greedy
from kosyak.bots.programs.loading import load_bot
from tests.bots.positions import end_of, odd_game, standard_game
from tests.harness.tools import require_pettingzoo

ROOT = Path(__file__).parents[2]
STEPS = [*sorted((ROOT / "examples" / "tutorial").glob("*.py")), ROOT / "examples/counting_bot.py"]


def test_the_examples_on_the_bots_page_run():
    require_pettingzoo()
    outcome = doctest.testfile(str(ROOT / "docs/bots.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def test_the_tutorial_quotes_the_example_files():
    quotes = re.findall("```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
    sources = [step.read_text("utf-8") for step in STEPS]
    quoted = [[quote in source for source in sources].index(True) for quote in quotes]
    assert sorted(quoted) == list(range(len(STEPS)))


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.stem)
def test_each_tutorial_bot_plays_any_game(step):
    bot = load_bot(f"{step}:play")
    for seed in range(6):
        assert end_of(odd_game(seed, most_cards=6), bot).result.winners


@pytest.mark.parametrize(
    ("step", "games", "least"), [("counting_bot", 60, 39), ("tutorial/search_bot", 4, 3)]
)
def test_the_last_steps_beat_greedy(step, games, least):
    bot = load_bot(f"{ROOT}/examples/{step}.py:play")
    ends = [end_of(standard_game(seed, 2), bot, greedy) for seed in range(games)]
    assert sum(end.result.winners == (0,) for end in ends) >= least
