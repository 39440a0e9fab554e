import inspect
import pickle
from importlib import import_module
from typing import get_type_hints

import pytest

from kosyak.engine import Card, Rank, Rules, legal_moves
from tests.harness.tools import require_pettingzoo


@pytest.mark.parametrize(
    "module", ["kosyak.engine", "kosyak.records", "kosyak.bots", "kosyak.rl", "kosyak_client"]
)
def test_classes_and_functions_have_a_source_and_a_docstring(module):
    if module == "kosyak.rl":
        require_pettingzoo()
    package = import_module(module)
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.isclass(value) or inspect.isfunction(value):
            assert f" {value.__name__}" in inspect.getsource(value)
            assert pickle.loads(pickle.dumps(value)) is value
            # A dataclass with no docstring is given its signature for one.
            assert not value.__doc__.startswith(f"{name}(")
            # Raises if an annotation cannot be found. Gymnasium's own base classes have such.
            if module != "kosyak.rl":
                get_type_hints(value)


def test_legal_moves_takes_a_hand_in_any_order():
    hand = [Card(card) for card in ("8D", "JOKER", "KH", "6C", "8D")]
    assert legal_moves(hand, Rank.SEVEN, Rules()) == ("8D", "6C", "JOKER=6", "JOKER=8")
