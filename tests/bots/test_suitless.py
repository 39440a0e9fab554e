import pytest

from kosyak.bots import distinct_moves, position_key
from tests.bots.positions import arranged, course_of, odd_game


def test_one_move_is_kept_for_each_rank_and_each_use_of_a_joker():
    game = arranged("7H 2C", "6C 6D 8S JOKER", moves="7H")
    assert distinct_moves(game) == ("6C", "8S", "JOKER=6", "JOKER=8")
    assert distinct_moves(game.view(1)) == distinct_moves(game)
    assert distinct_moves(game.view(0)) == ()


def test_the_distinct_moves_reach_every_position_once():
    for seed in range(12):
        for game in list(course_of(odd_game(seed)))[:20]:
            reached = [position_key(game.play(move)) for move in distinct_moves(game)]
            assert set(reached) == {position_key(game.play(move)) for move in game.legal_moves}
            # The rank that a joker declares is lost if the pile is discarded.
            if len(game.pile) + 1 < len(game.hands) and min(map(len, game.hands)) > 1:
                assert len(set(reached)) == len(reached)


def test_the_key_forgets_suits_and_the_past():
    later = arranged("2C 5H 9C", "3C 4S KD", moves="2C 3C 4S 5H")
    assert position_key(later) == position_key(arranged("9D", "KS"))


def test_the_key_keeps_all_that_can_change_the_outcome():
    hands = "7H 2C JOKER", "8C KD", "3C 4C"
    games = [
        arranged(*hands),
        arranged(*hands).resign(1),
        arranged(*hands).abort(),
        arranged(*hands, joker_optional=True),
        arranged(*hands, moves="JOKER=7"),
        arranged(*hands, moves="JOKER=9"),
        arranged("9C", "KD 2C"),
        arranged("9C 2C", "KD", moves="2C pass"),  # nearer to a deadlock
        arranged("9C", "KD", turn_limit=6),
        arranged("2C 5H 9C", "3C 4S KD", moves="2C 3C 4S 5H", turn_limit=6),
    ]
    assert len(set(map(position_key, games))) == len(games)


def test_a_view_has_no_key():
    with pytest.raises(TypeError, match="takes a Game, not a View"):
        position_key(arranged("7H", "8C").view(0))
