from collections import Counter
from itertools import islice

import pytest

from kosyak.bots import casual, greedy
from kosyak.bots._casual import _recall
from kosyak.engine import PileDiscarded
from tests.bots.positions import arranged, course_of, end_of, odd_game, standard_game


def choices(game):
    return {casual(game.view(game.seat_to_move)) for _ in range(40)}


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
    *_, game = islice(course_of(standard_game(0, 2), greedy, greedy), 41)
    piles = [event.cards for event in game.history if isinstance(event, PileDiscarded)]
    gone = Counter(card.rank for pile in piles for card in pile)
    latest = Counter(card.rank for pile in piles[-2:] for card in pile)
    recalled = [_recall(game.view(0))[0] for _ in range(50)]
    assert all(latest <= ranks <= gone for ranks in recalled)
    assert any(ranks < gone for ranks in recalled)
