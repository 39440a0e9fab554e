import pickle

import pytest

from kosyak.engine import (
    RANKS,
    CardPlayed,
    Deal,
    Game,
    GameStarted,
    IllegalMove,
    PileDiscarded,
    PileTaken,
    Rank,
    Rules,
)
from tests.engine.positions import played

EVERY_DECLARATION = tuple(f"JOKER={rank}" for rank in RANKS)


@pytest.mark.parametrize(("dealer", "leader"), [(0, 1), (1, 2), (2, 0)])
def test_the_seat_left_of_the_dealer_leads(dealer, leader):
    game = Game.start(Deal(["2C", "3C 4C", "5C"], dealer))
    assert game.seat_to_move == leader
    assert game.history == (GameStarted(dealer, (1, 2, 1)),)


def test_a_leader_may_play_any_card_and_copies_are_listed_once():
    assert played("7H 2C 7H JOKER JOKER/3C/4C").legal_moves == ("2C", "7H", *EVERY_DECLARATION)


@pytest.mark.parametrize(
    ("lead", "follows"),
    [("7S", ("6C", "8D")), ("AS", ("2C", "KC")), ("2S", ("3C", "AC")), ("KS", ("QC", "AC"))],
)
def test_only_neighbours_follow(lead, follows):
    assert played(f"{lead} 10S/2C 3C 6C 7C 8D 9C QC KC AC", lead).legal_moves == follows


def test_a_kosyak_takes_the_pile_and_the_next_seat_leads():
    game = played("7S 2C/8S 2D/KC", "7S 8S pass")
    assert game.hands[2] == ("7S", "8S", "KC")
    assert (game.pile, game.seat_to_move, game.turn) == ((), 0, 4)
    assert game.history[-1] == PileTaken(2, ("7S", "8S"), Rank.EIGHT)


def test_with_two_players_a_kosyak_gives_the_lead_back():
    assert played("7S 2C/KC", "7S pass").seat_to_move == 0


def test_a_full_pile_is_discarded_and_its_last_player_leads():
    game = played("7S 2C/8S 2D/7H 2H", "7S 8S 7H")
    assert (game.pile, game.seat_to_move, game.discarded_count) == ((), 2, 3)
    assert game.history[-2:] == (CardPlayed(2, "7H"), PileDiscarded(2, ("7S", "8S", "7H")))


def test_a_joker_may_be_played_beside_a_card_that_follows():
    assert played("7S 2C/8S JOKER", "7S").legal_moves == ("8S", "JOKER=6", "JOKER=8")


def test_the_next_seat_follows_the_declared_rank_also_with_a_joker():
    game = played("JOKER 2C/JOKER 2D/7C 9C JC", "JOKER=9")
    assert game.legal_moves == ("JOKER=8", "JOKER=10")
    assert game.play("JOKER=10").legal_moves == ("9C", "JC")


def test_joker_any_rank():
    assert played("7S 2C/JOKER KC", "7S", joker_any_rank=True).legal_moves == EVERY_DECLARATION


@pytest.mark.parametrize(
    ("hand", "optional", "legal"),
    [
        ("JOKER KC", False, ("JOKER=6", "JOKER=8")),
        ("JOKER KC", True, ("JOKER=6", "JOKER=8", "pass")),
        ("JOKER 8C", True, ("8C", "JOKER=6", "JOKER=8")),
    ],
)
def test_a_joker_bars_a_pass_unless_it_is_optional(hand, optional, legal):
    assert played(f"7S 2C/{hand}", "7S", joker_optional=optional).legal_moves == legal


def test_a_leader_cannot_pass_even_with_optional_jokers():
    assert played("JOKER/2C", joker_optional=True).legal_moves == EVERY_DECLARATION


def test_a_joker_taken_is_wild_again():
    game = played("JOKER 4C 5C/KC", "JOKER=9 pass")
    assert game.history[-1] == PileTaken(1, ("JOKER",), Rank.NINE)
    assert game.play("4C").legal_moves == ("JOKER=3", "JOKER=5")


@pytest.mark.parametrize(
    ("hand", "move", "reason", "message"),
    [
        ("8C 9H", "6C", "CARD_NOT_IN_HAND", "you hold no 6C"),
        ("8C 9H", "JOKER=8", "CARD_NOT_IN_HAND", "you hold no JOKER"),
        ("8C 9H", "9H", "CARD_DOES_NOT_FOLLOW", "9H does not follow 7S: play a 6, an 8 or a joker"),
        ("7H 9H", "7H", "CARD_DOES_NOT_FOLLOW", "you hold none, so pass"),
        ("JOKER", "JOKER=7", "CARD_DOES_NOT_FOLLOW", "declare a 6 or an 8"),
        ("8C 9H", "pass", "MUST_PLAY", "you can follow 7S, so you must: play 8C"),
    ],
)
def test_a_refusal_says_what_to_do(hand, move, reason, message):
    with pytest.raises(IllegalMove, match=message) as refusal:
        played(f"7S 2C/{hand}", f"7S {move}")
    assert refusal.value.reason == reason


def test_a_leader_is_told_to_lead():
    with pytest.raises(IllegalMove, match="a leader cannot pass") as refusal:
        played("7S/8S", "pass")
    sent = pickle.loads(pickle.dumps(refusal.value))
    assert (sent.reason, str(sent)) == ("MUST_PLAY", str(refusal.value))


def test_a_move_leaves_the_old_game_as_it_was():
    game = played("7S 2C/8S 2D")
    game.play("7S")
    assert game == played("7S 2C/8S 2D")


def test_a_view_shows_one_hand_and_moves_only_on_its_turn():
    game = played("7S 2C/8S 2D 3D", "7S")
    waiting, moving = game.view(0), game.view(1)
    assert (waiting.hand, waiting.legal_moves) == (("2C",), ())
    assert (moving.hand, moving.legal_moves) == (("2D", "3D", "8S"), ("8S",))
    assert (waiting.card_counts, waiting.pile) == ((1, 3), ("7S",))
    with pytest.raises(ValueError, match="seats 0 to 1, not -1"):
        game.view(-1)


def test_printing_a_game_shows_no_hand():
    assert "8S" not in repr(played("7S 2C/8S 2D", "7S"))


@pytest.mark.parametrize(("option", "most"), [("deadlock_circles", 100), ("turn_limit", 10_000)])
def test_the_range_of_an_option(option, most):
    assert getattr(Rules(**{option: most}), option) == most
    for value in (0, most + 1):
        with pytest.raises(ValueError, match=f"{option} must be 1 to {most}, not {value}"):
            Rules(**{option: value})
