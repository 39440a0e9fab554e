from collections import Counter
from hashlib import sha256

import pytest

from kosyak.engine import JOKER, Deal, commitment, pack


@pytest.mark.parametrize(
    ("players", "decks", "each", "set_aside"),
    [(2, 1, 27, 0), (3, 2, 36, 0), (4, 2, 27, 0), (5, 3, 32, 2)],
)
def test_sizes(players, decks, each, set_aside):
    cards = Counter(pack(players))
    assert cards.pop(JOKER) == 2 * decks
    assert list(cards.values()) == [decks] * 52
    hands = Deal.shuffled(players, "seed").hands
    assert [len(hand) for hand in hands] == [each] * players
    assert len(pack(players)) - each * players == set_aside


def test_a_given_dealer_moves_the_same_hands_round():
    first, second = (Deal.shuffled(4, "seed", dealer) for dealer in (0, 1))
    assert (first.dealer, second.dealer) == (0, 1)
    assert second.hands == (first.hands[-1], *first.hands[:-1])


def test_any_seat_may_be_drawn_as_dealer():
    assert {Deal.shuffled(5, str(seed)).dealer for seed in range(40)} == {0, 1, 2, 3, 4}


def test_a_seed_is_hashed_as_utf_8():
    assert commitment("косяк") == sha256("kosyak/1/commit/косяк".encode()).hexdigest()


def test_arranged_hands_are_sorted_and_may_differ_in_size():
    deal = Deal(["JOKER 10C 2S", ["AH"]], dealer=1)
    assert deal.hands == (("2S", "10C", "JOKER"), ("AH",))


@pytest.mark.parametrize(
    ("hands", "dealer", "message"),
    [
        (["2C"], 0, "2 to 5 players, not 1"),
        (["2C"] * 6, 0, "2 to 5 players, not 6"),
        (["2C", "3C"], 2, "seat from 0 to 1, not 2"),
        (["2C", "3C"], -1, "seat from 0 to 1, not -1"),
        (["2C", ""], 0, "seat 1 is empty"),
        (["2C", "2C"], 0, "2C is dealt 2 times, but the pack for 2 players has 1"),
        (["JOKER JOKER", "JOKER"], 0, "JOKER is dealt 3 times"),
        (["2C", "1C"], 0, "'1C' is not a card"),
    ],
)
def test_impossible_deals(hands, dealer, message):
    with pytest.raises(ValueError, match=message):
        Deal(hands, dealer)
