import copy
import pickle

import pytest

from kosyak.engine import JOKER, PASS, RANKS, Card, Move, Rank, Suit


def test_a_card_is_its_notation():
    card = Card("10S")
    assert card == "10S"
    assert (card.rank, card.suit, card.is_joker) == (Rank.TEN, Suit.SPADES, False)
    assert (JOKER.rank, JOKER.suit, JOKER.is_joker) == (Rank.JOKER, None, True)
    assert f"{card.rank}{card.suit}" == "10S"


@pytest.mark.parametrize(
    ("notation", "card", "rank", "is_joker", "is_pass"),
    [
        ("QD", "QD", Rank.QUEEN, False, False),
        ("JOKER=8", "JOKER", Rank.EIGHT, True, False),
        ("pass", None, None, False, True),
    ],
)
def test_a_move_knows_its_parts(notation, card, rank, is_joker, is_pass):
    move = Move(notation)
    assert (move.card, move.rank, move.is_joker, move.is_pass) == (card, rank, is_joker, is_pass)


@pytest.mark.parametrize("text", ["", "7", "7h", "1H", "TH", "JOKER=8", "pass", None, 7, ["7H"]])
def test_what_is_no_card(text):
    with pytest.raises(ValueError, match="is not a card: write one like 7H"):
        Card(text)


@pytest.mark.parametrize("text", ["JOKER", "JOKER=JOKER", "JOKER=1", "7H=8", "PASS", None])
def test_what_is_no_move(text):
    with pytest.raises(ValueError, match="is not a move"):
        Move(text)


def test_an_error_does_not_repeat_a_long_input():
    with pytest.raises(ValueError) as error:
        Card("x" * 10_000)
    assert len(str(error.value)) < 120


def test_order_is_by_rank_then_suit_with_jokers_last():
    cards = ["2S", "9D", "10C", "10H", "JC", "QC", "KC", "AC", "JOKER"]
    assert sorted(map(Card, reversed(cards))) == cards
    moves = ["2S", "AS", "JOKER=2", "JOKER=10", "JOKER=A", "pass"]
    assert sorted(map(Move, reversed(moves))) == moves
    assert Card("9S") <= Card("9S") < Card("10C")
    assert Card("AC") >= Card("AC") > Card("KS")


def test_ranks_form_a_ring():
    assert Rank.SEVEN.neighbours == (Rank.SIX, Rank.EIGHT)
    assert Rank.ACE.neighbours == (Rank.TWO, Rank.KING)
    assert Rank.TWO.neighbours == (Rank.THREE, Rank.ACE)
    assert Rank.JOKER.neighbours == ()
    assert " ".join(map(str, RANKS)) == "2 3 4 5 6 7 8 9 10 J Q K A"


@pytest.mark.parametrize("value", [Card("7H"), JOKER, Move("JOKER=A"), PASS, Rank.ACE, Suit.CLUBS])
def test_a_value_survives_repr_pickle_and_copy(value):
    assert eval(repr(value)) is value
    assert pickle.loads(pickle.dumps(value)) is value
    assert copy.deepcopy(value) is value


def test_a_card_cannot_be_changed():
    with pytest.raises(AttributeError):
        Card("7H").rank = Rank.ACE
    with pytest.raises(AttributeError):
        del Card("7H").rank
