import pytest

from kosyak.engine import (
    CardPlayed,
    EndReason,
    GameEnded,
    IllegalMove,
    PileDiscarded,
    SeatResigned,
)
from tests.engine.positions import played


def outcome(game):
    return game.result and (game.result.reason, game.result.winners)


def test_going_out_does_not_wait_for_the_pile_to_go_round():
    game = played("7S/8S/9S", "7S")
    assert outcome(game) == (EndReason.WENT_OUT, (0,))
    assert (game.pile, game.seat_to_move, game.legal_moves) == (("7S",), None, ())
    assert game.result.hands == ((), ("8S",), ("9S",))


def test_a_last_card_that_completes_the_pile_discards_it_first():
    game = played("7S 2C/8S", "7S 8S")
    assert [type(event) for event in game.history[-3:]] == [CardPlayed, PileDiscarded, GameEnded]
    assert outcome(game) == (EndReason.WENT_OUT, (1,))


def test_quiet_turns_count_leads_and_passes_since_the_last_follow():
    game, counts = played("7S 7H 2C 2D/3C KC KD"), []
    for move in ["7S", "pass", "2C", "3C", "7S"]:
        game = game.play(move)
        counts.append(game.quiet_turns)
    assert counts == [1, 2, 3, 0, 1]


def test_a_deadlock_goes_to_the_fewest_cards():
    game = played("7S 7H 7D 7C/KC", "7S pass 7H", deadlock_circles=2)
    assert game.result is None
    assert outcome(game.play("pass")) == (EndReason.DEADLOCK, (0,))


def test_a_deadlock_waits_for_a_pass_and_a_tie_is_shared():
    game = played("7S 7H/KC/2C 2D 2H", "7S pass 2C", deadlock_circles=1)
    assert (game.quiet_turns, game.result) == (3, None)
    assert game.view(0).turns_to_deadlock == 1
    assert outcome(game.play("pass")) == (EndReason.DEADLOCK, (0, 1, 2))


def test_a_follow_at_the_last_moment_averts_the_deadlock():
    game = played("7S 7H 7D/KC/2C 8D 2H", "7S pass 8D 7H", deadlock_circles=1)
    assert (game.result, game.quiet_turns) == (None, 0)


def test_the_countdown_to_a_deadlock_is_exact():
    game, countdown = played("7S 7H/KC/2C 2D 2H", deadlock_circles=1), []
    for move in ["7S", "pass", "2C", "pass"]:
        countdown.append(game.view(0).turns_to_deadlock)
        game = game.play(move)
    assert countdown == [4, 3, 2, 1]
    assert game.view(0).turns_to_deadlock == 0


def test_the_turn_limit_waits_for_an_empty_pile():
    game = played("7S 2C/8S 2D 3D/9S 2H 3H", "7S 8S", turn_limit=1)
    assert game.result is None
    assert outcome(game.play("9S")) == (EndReason.TURN_LIMIT, (0,))


@pytest.mark.parametrize(("limit", "ended"), [(2, True), (3, False)])
def test_the_turn_limit_counts_turns_played(limit, ended):
    assert bool(played("7S 2C/8S 2D", "7S 8S", turn_limit=limit).result) is ended


def test_going_out_and_a_deadlock_come_before_the_turn_limit():
    assert played("7S 2C/8S", "7S 8S", turn_limit=2).result.reason is EndReason.WENT_OUT
    both = played("7S 2C/KS", "7S pass", turn_limit=2, deadlock_circles=1)
    assert both.result.reason is EndReason.DEADLOCK


def test_resigning_uses_no_turn_and_repeating_it_changes_nothing():
    before = played("7S 2C/8S 2D/9S", "7S")
    game = before.resign(1)
    assert (game.turn, game.seat_to_move, game.hands) == (2, 1, before.hands)
    assert game.history == (*before.history, SeatResigned(1))
    assert game.resign(1) == game


def test_a_resigned_seat_that_goes_out_does_not_win():
    game = played("7S/8S 2D/9S").resign(0).play("7S")
    assert outcome(game) == (EndReason.WENT_OUT, (2,))


def test_the_last_seat_that_has_not_resigned_wins_with_any_hand():
    game = played("7S/8S 2D 3D/9S").resign(2).resign(0)
    assert outcome(game) == (EndReason.RESIGNATION, (1,))


def test_only_a_seat_at_the_table_resigns():
    with pytest.raises(ValueError, match="seats 0 to 1, not 2"):
        played("7S/8S").resign(2)


def test_an_aborted_game_has_no_winner():
    assert outcome(played("7S/8S 2D").abort()) == (EndReason.ABORTED, ())


@pytest.mark.parametrize(
    "act", [lambda game: game.play("8S"), lambda game: game.resign(1), lambda game: game.abort()]
)
def test_nothing_happens_after_the_end(act):
    with pytest.raises(IllegalMove) as refusal:
        act(played("7S/8S", "7S"))
    assert refusal.value.reason == "GAME_OVER"
