import pytest

from kosyak.bots import casual, greedy
from tests.bots.positions import arranged, end_of, odd_game, standard_game


def choices(game, tries=40):
    return {casual(game.view(game.seat_to_move)) for _ in range(tries)}


def test_it_beats_greedy_about_three_times_in_four():
    ends = [end_of(standard_game(seed, 2), casual, greedy) for seed in range(300)]
    assert sum(end.result.winners == (0,) for end in ends) / 300 == pytest.approx(0.75, abs=0.08)


def test_it_finishes_games_with_any_rules_deal_and_resignation():
    for seed in range(40):
        assert end_of(odd_game(seed), *[casual] * 5).result.winners


def test_it_never_wastes_a_joker():
    game = arranged("7H 2C", "6C KD JOKER", moves="7H")
    assert choices(game) == {"6C"}


def test_it_leads_again_what_the_next_seat_could_not_follow():
    assert choices(arranged("7H 7D KC KD KH", "3C 4C", moves="7H pass")) == {"7D"}


def test_it_keeps_its_only_answer():
    assert choices(arranged("7H 2C", "6C 8D 10S", moves="7H")) == {"8D"}


def test_it_forgets_old_piles_but_not_new_ones():
    # Only the discarded 3 makes the 4 a better lead than the queen.
    hands = "2C 8C 7D 8H 4C QC", "3C 7C 8D 7H 9S"
    old = arranged(*hands, moves="2C 3C 7C 8C 7D 8D 7H 8H")
    new = arranged(*hands, moves="8C 7C 8D 7D 8H 7H 3C 2C")
    assert (choices(old, 400), choices(new, 400)) == ({"4C", "QC"}, {"4C"})
