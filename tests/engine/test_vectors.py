import pytest

from kosyak.engine import Deal, Game, Rules, commitment
from tests.vectors import GAMES


def test_all_games_are_there():
    assert len(GAMES) == 96


@pytest.mark.parametrize("vector", GAMES)
def test_the_engine_agrees(vector):
    deal = Deal(vector["hands"], vector["dealer"])
    assert [" ".join(hand) for hand in deal.hands] == vector["hands"]
    if "seed" in vector:
        assert Deal.shuffled(vector["players"], vector["seed"]) == deal
        assert commitment(vector["seed"]) == vector["commitment"]
    game = Game.start(deal, Rules(**vector["rules"]))
    for move, choices in zip(vector["moves"].split(), vector["choices"], strict=True):
        assert len(game.legal_moves) == choices
        game = game.play(move)
    assert game.result.reason == vector["reason"]
    assert list(game.result.winners) == vector["winners"]
    assert [len(hand) for hand in game.result.hands] == vector["card_counts"]
