import inspect
import pickle
from typing import get_type_hints

import pytest

import kosyak_client
from kosyak import bots, engine, records, rl
from kosyak.engine import Card, Rank, Rules, legal_moves


@pytest.mark.parametrize(
    "package", [engine, records, bots, rl, kosyak_client], ids=lambda p: p.__name__
)
def test_classes_and_functions_have_a_source_and_a_docstring(package):
    for name in package.__all__:
        value = getattr(package, name)
        if inspect.isclass(value) or inspect.isfunction(value):
            assert f" {value.__name__}" in inspect.getsource(value)
            assert pickle.loads(pickle.dumps(value)) is value
            # A dataclass with no docstring is given its signature for one.
            assert not value.__doc__.startswith(f"{name}(")
            # Raises if an annotation cannot be found. Gymnasium's own base classes have such.
            if package is not rl:
                get_type_hints(value)


def test_legal_moves_takes_a_hand_in_any_order():
    hand = [Card(card) for card in ("8D", "JOKER", "KH", "6C", "8D")]
    assert legal_moves(hand, Rank.SEVEN, Rules()) == ("8D", "6C", "JOKER=6", "JOKER=8")
