import inspect
import pickle
from typing import get_type_hints

import pytest

from kosyak import bots, engine, records, rl
from kosyak.engine import Card, Rank, Rules, legal_moves


@pytest.mark.parametrize("package", [engine, records, bots, rl], ids=lambda p: p.__name__)
def test_classes_and_functions_name_their_public_module_and_have_a_docstring(package):
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.isclass(value) or inspect.isfunction(value):
            assert value.__module__ == package.__name__
            assert pickle.loads(pickle.dumps(value)) is value
            # A dataclass with no docstring is given its signature for one.
            assert not value.__doc__.startswith(f"{name}(")
            get_type_hints(value)  # raises if an annotation cannot be found from that module


def test_legal_moves_takes_a_hand_in_any_order():
    hand = [Card(card) for card in ("8D", "JOKER", "KH", "6C", "8D")]
    assert legal_moves(hand, Rank.SEVEN, Rules()) == ("8D", "6C", "JOKER=6", "JOKER=8")
