import random
from dataclasses import replace

import numpy as np
import pytest

from kosyak.bots import Knowledge, casual, greedy, strong, win_chances
from kosyak.bots.strong_play import features, policy
from kosyak.bots.strong_play.belief import count_ranks
from kosyak.engine import Deal, Game, PileTaken, Rank, Rules, pack
from tests.bots.positions import arranged, course_of, end_of, odd_game, standard_game


@pytest.mark.filterwarnings("error")  # NumPy only warns of a division by zero
def test_it_finishes_games_with_any_rules_deal_and_resignation():
    games = [odd_game(seed) for seed in range(40)]
    cards = sorted(pack(5))  # twelve of a rank in one hand
    hands = [cards[:100], *(cards[100 + seat :: 4] for seat in range(4))]
    games.append(Game.start(Deal(hands, dealer=4), Rules(turn_limit=60)))
    deck = sorted(pack(2))  # every card dealt, so that it searches
    games.append(Game.start(Deal([deck[:50], deck[50:]], dealer=0), Rules(deadlock_circles=100)))
    for game in games:
        assert end_of(game, strong, strong).result.winners


@pytest.mark.parametrize(("tables", "least"), [([2] * 2, 2), ([3, 4, 5] * 12, 16)])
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
    for number, view in enumerate(random.sample(views, 20)):
        # Nothing is remembered of a game with other rules.
        fresh = policy.position(replace(view, rules=Rules(turn_limit=5000 + number)))
        np.testing.assert_array_equal(fresh.expected, policy.position(view).expected)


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


def test_it_knows_what_its_own_pass_has_shown_the_others():
    game = arranged("7H 2C 3C", "8S 4D 5D", "KD KS 2H", moves="7H 8S")
    before = policy.position(game.view(2)).seems_to_lack[0]
    after = policy.position(game.play("pass").view(2)).seems_to_lack[0]
    seven, eight, nine, joker = (Rank(rank) - Rank.TWO for rank in (7, 8, 9, Rank.JOKER))
    assert 0.5 < before[nine] < 0.9
    np.testing.assert_allclose(after[[seven, eight, nine, joker]], [0, 0, 1, 1], atol=1e-6)
    # Its kings are still its own secret.
    assert after[Rank.KING - Rank.TWO] == pytest.approx(before[nine])


@pytest.mark.parametrize(
    ("moves", "rank", "passer", "joker_from"),
    [
        ("", Rank.KING, 1, None),
        ("", Rank.NINE, 2, None),
        ("", Rank.SIX, None, 3),
        ("", Rank.TWO, None, None),
        # The pile is full before the leader would be asked again.
        ("2C", Rank.THREE, None, None),
    ],
)
def test_it_foresees_the_rest_of_a_trick_when_the_hands_are_known(moves, rank, passer, joker_from):
    game = arranged("2C 6C 9C KC", "3D 5D 10D", "2H 6H", "AS JOKER", moves=moves)
    held = np.array([[count_ranks(hand) for hand in game.hands]], np.float32)
    at = policy.position(game.view(game.seat_to_move))
    at = at._replace(expected=held, lacks=(held == 0).astype(np.float32))
    by_rank, _ = features.features(at)
    # The weights fix these features' places.
    chances = by_rank[rank - Rank.TWO, 0, 25:34]
    foreseen = [later == seat for seat in (passer, joker_from) for later in range(1, 5)]
    np.testing.assert_allclose(chances, [*foreseen, passer is None], atol=1e-3)


def test_it_tells_greedy_from_a_player_with_other_habits():
    strictness = []
    for seed in range(8):
        *_, game, _ = course_of(standard_game(seed, 3), greedy, greedy, casual)
        strictness.append(policy.position(game.view(0)).strictness[0])
    _, of_greedy, of_casual = np.mean(strictness, axis=0)
    assert of_greedy > of_casual + 0.3


def test_every_legal_move_has_a_chance_and_its_own_move_has_the_best():
    for seed in range(12):
        for game in list(course_of(odd_game(seed)))[:-1][:6]:
            view = game.view(game.seat_to_move)
            chances = win_chances(view)
            assert tuple(chances) == view.legal_moves
            assert 0 <= min(chances.values()) <= chances[strong(view)] == max(chances.values()) <= 1
            assert win_chances(game.view((view.seat + 1) % len(game.hands))) == {}


@pytest.mark.parametrize("players", [3, 5])
def test_its_chances_start_near_an_even_share_and_end_with_the_winner(players):
    first, last = [], {True: [], False: []}
    for seed in range(4):
        *course, end = course_of(standard_game(seed, players), *[strong] * players)
        for game in course[:players] + course[-2 * players :]:
            chance = max(win_chances(game.view(game.seat_to_move)).values())
            is_winner = game.seat_to_move in end.result.winners
            (first if game.turn <= players else last[is_winner]).append(chance)
    assert np.mean(first) == pytest.approx(1 / players, abs=0.12)
    assert np.mean(last[True]) > np.mean(last[False]) + 0.3
