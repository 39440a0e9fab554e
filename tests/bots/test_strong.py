import random

import numpy as np
import pytest

from kosyak.bots import Knowledge, greedy, strong
from kosyak.bots._endgame import WIN, searched
from kosyak.engine import Deal, Game, PileTaken, Rank, Rules, pack
from kosyak.internal.strong import policy
from kosyak.internal.strong.belief import count_ranks
from tests.bots.positions import course_of, end_of, odd_game, standard_game


@pytest.mark.filterwarnings("error")  # NumPy only warns of a division by zero
def test_it_finishes_games_with_any_rules_deal_and_resignation():
    games = [odd_game(seed) for seed in range(40)]
    cards = sorted(pack(5))  # twelve of a rank in one hand
    hands = [cards[:100], *(cards[100 + seat :: 4] for seat in range(4))]
    games.append(Game.start(Deal(hands, dealer=4), Rules(turn_limit=60)))
    for game in games:
        assert end_of(game, strong, strong).result.winners


@pytest.mark.parametrize(("tables", "least"), [([2] * 6, 5), ([3, 4, 5] * 12, 16)])
def test_it_beats_tables_of_greedy(tables, least):
    """A guard against broken weights. `benchmarks/strength.py` measures."""
    seated = strong, *[greedy] * 4
    ends = [end_of(standard_game(seed, size), *seated) for seed, size in enumerate(tables)]
    assert sum(0 in end.result.winners for end in ends) >= least


def test_a_move_depends_only_on_the_view():
    course = list(course_of(standard_game(0, 3), strong))
    # Another game from the same deal, whose beliefs lie on the same shelf.
    course += course_of(course[0], strong)
    views = [game.view(0) for game in course if game.seat_to_move == 0]
    for view in random.sample(views, 20):
        remembered = policy.position(view)
        policy._shelf.cache_clear()
        np.testing.assert_array_equal(policy.position(view).expected, remembered.expected)


def test_its_beliefs_keep_to_the_facts_and_beat_an_even_spread():
    errors = np.zeros(2)
    for seed in range(3):
        for game in list(course_of(standard_game(seed, 4), *[greedy] * 4))[10:-1:5]:
            view = game.view(0)
            known, expected = Knowledge.of(view), policy.position(view).expected[0]
            truth = np.array([count_ranks(hand) for hand in game.hands])
            held = np.array([count_ranks(hand) for hand in known.held])
            np.testing.assert_allclose(expected.sum(axis=0), truth.sum(axis=0), atol=1e-3)
            if isinstance(last := view.history[-1], PileTaken):
                lacked = [rank - Rank.TWO for rank in last.unfollowed_rank.neighbours]
                lacked = [rank for rank in lacked if not count_ranks(last.cards)[rank]]
                assert (expected[last.seat, lacked] < 1e-3).all()
            room = (truth - held).sum(axis=1)
            even = held + np.outer(room / max(room.sum(), 1), count_ranks(known.unseen))
            errors += np.square(expected - truth).sum(), np.square(even - truth).sum()
    assert errors[0] < 0.8 * errors[1]


def small_endgame(seed):
    rng = random.Random(seed)
    jokers = {"joker_optional": seed % 2 == 0, "joker_any_rank": seed % 3 == 0}
    rules = Rules(**jokers, deadlock_circles=rng.choice([1, 2, 5]))
    while True:
        for game in course_of(Game.start(Deal.shuffled(2, str(rng.random())), rules), greedy):
            if game.result is None and sum(map(len, game.hands)) <= 7 + seed % 2:
                return game


def test_the_endgame_search_agrees_with_trying_every_move_in_the_engine():
    def wins(game, seat):
        if game.result:
            return game.result.winners == (seat,)
        outcomes = (wins(game.play(move), seat) for move in game.legal_moves)
        return any(outcomes) if game.seat_to_move == seat else all(outcomes)

    verdicts = []
    for seed in range(40):
        for game in list(course_of(small_endgame(seed)))[:-1][:2]:
            view = game.view(game.seat_to_move)
            winning = [move for move in view.legal_moves if wins(game.play(move), view.seat)]
            values = {m: searched(view, [m], expect_habit=False)[m] for m in view.legal_moves}
            assert [move for move in values if values[move] == WIN] == winning
            assert not winning or strong(view) in winning
            verdicts.append(bool(winning))
    assert set(verdicts) == {True, False}


def test_a_win_that_the_search_expects_against_greedy_comes_about():
    swindles = 0
    for seed in range(120):
        game = small_endgame(seed)
        view = game.view(game.seat_to_move)
        sure, hoped = (WIN in searched(view, view.legal_moves, habit).values() for habit in (0, 1))
        if hoped and not sure:
            swindles += 1
            seated = (greedy, strong) if view.seat else (strong, greedy)
            assert end_of(game, *seated).result.winners == (view.seat,)
    assert swindles
