"""`strong`'s two-player search, held to the engine."""

import random
from dataclasses import replace

import numpy as np
import pytest

from kosyak.bots import distinct_moves, greedy, position_key, strong, win_chances
from kosyak.bots.strong_play.duel import search, tricks, value, views
from kosyak.bots.strong_play.weights import weights_of
from kosyak.engine import Deal, Game, PileDiscarded, Rules
from tests.bots.positions import arranged, course_of, standard_game


def two_player_game(seed, **rules):
    options = {
        "joker_optional": seed % 2 == 0,
        "joker_any_rank": seed % 3 == 0,
        "deadlock_circles": [1, 2, 5, 5][seed // 2 % 4],
    }
    return Game.start(Deal.shuffled(2, str(seed)), Rules(**options | rules))


def view_of(game):
    return game.view(game.seat_to_move)


def in_the_engine(game):
    """The position after a trick, or else the share of the seat that led it."""
    for lead in distinct_moves(game):
        led = game.play(lead)
        for end in [led.play(answer) for answer in distinct_moves(led)] or [led]:
            if end.result:
                yield (game.seat_to_move in end.result.winners) / len(end.result.winners)
            else:
                yield tuple(views.position(view_of(end)))


def in_the_search(game):
    row = views.position(view_of(game))[None]
    numbers, played = tricks.Choices.at(row).tricks()
    later = tricks.after(row, numbers, played)
    for position, trick, over, share in zip(later, played, *tricks.endings(later), strict=True):
        yield abs(int(tricks.FOLLOWED[trick]) - float(share)) if over else tuple(position)


@pytest.mark.parametrize("turn_limit", [1, 8, 9, 2000])
def test_its_tricks_are_those_of_the_engine(turn_limit):
    for seed in range(8):
        for game in course_of(two_player_game(seed, turn_limit=turn_limit), greedy):
            if not game.result and not game.pile:
                assert set(in_the_search(game)) == set(in_the_engine(game))
                if not (led := game.play(game.legal_moves[-1])).result:
                    before = views.position(view_of(game))
                    np.testing.assert_array_equal(views.position(view_of(led)), before)


def endgames(count, most_cards):
    for seed in range(count):
        course = course_of(two_player_game(seed), greedy, greedy)
        small = [g for g in course if not g.result and sum(map(len, g.hands)) <= most_cards]
        yield from small[:2]


def test_a_chance_of_one_is_a_win_against_any_defence():
    known = {}

    def wins(game, seat):
        if game.result:
            return game.result.winners == (seat,)
        if (key := (position_key(game), seat)) not in known:
            outcomes = (wins(game.play(move), seat) for move in distinct_moves(game))
            known[key] = any(outcomes) if game.seat_to_move == seat else all(outcomes)
        return known[key]

    verdicts = []
    for game in endgames(60, most_cards=6):
        view = view_of(game)
        winning = [move for move in view.legal_moves if wins(game.play(move), view.seat)]
        assert [move for move, chance in win_chances(view).items() if chance == 1] == winning
        assert not winning or strong(view) in winning
        verdicts.append(bool(winning))
    assert min(verdicts.count(True), verdicts.count(False)) >= 5


def test_in_a_lost_game_it_leaves_room_for_a_mistake():
    lost = [win_chances(view_of(game)) for game in endgames(60, most_cards=6)]
    lost = [chances.values() for chances in lost if max(chances.values()) < 0.3]
    assert any(min(chances) == 0 < max(chances) for chances in lost)


def test_its_move_does_not_depend_on_how_the_other_seat_has_played():
    for game in list(course_of(standard_game(0, 2), greedy, greedy))[2:20:2]:
        view = view_of(game)
        gone = tuple(event for event in view.history if isinstance(event, PileDiscarded))
        chances = win_chances(replace(view, history=gone))
        assert chances[strong(view)] == max(chances.values())


def test_turning_or_mirroring_the_ranks_changes_no_value():
    row = views.position(view_of(standard_game(0, 2)))
    rows = np.tile(row, (3, 1))
    for hand in (slice(0, 13), slice(14, 27)):
        rows[1, hand], rows[2, hand] = np.roll(row[hand], 5), row[hand][::-1]
    odds = value.log_odds(weights_of("duel"), rows)
    np.testing.assert_allclose(odds, odds[[0, 0, 0]], atol=1e-3)


def test_the_search_is_bounded_by_positions_and_draws_on_no_luck(monkeypatch):
    seen = []

    def counted(weights, positions):
        seen.append(len(positions))
        return value.log_odds(weights, positions)

    monkeypatch.setattr(search, "log_odds", counted)
    course = course_of(standard_game(0, 2), greedy, greedy)
    view = view_of(next(game for game in course if game.discarded_count >= 18))
    luck = random.getstate()
    chances = win_chances(view)
    assert sum(seen[:-1]) < search.MOST_POSITIONS <= sum(seen)
    assert (win_chances(view), random.getstate()) == (chances, luck)


def test_it_does_not_search_when_cards_are_hidden():
    assert views.can_search(view_of(standard_game(0, 2)))
    assert not views.can_search(view_of(arranged("7H 2C", "8C KD")))
    assert not views.can_search(view_of(standard_game(0, 3)))
