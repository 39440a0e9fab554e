import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest

from kosyak.bots import Knowledge
from kosyak.engine import Card, CardPlayed, Game, PileTaken, Rank, SeatResigned, pack
from tests.bots.positions import arranged, course_of, end_of, odd_game, standard_game


def some_positions():
    games = [odd_game(seed) for seed in range(40)]
    games += [standard_game(seed, players) for seed in range(3) for players in range(2, 6)]
    for game in games:
        course = list(course_of(game))
        for position in (*random.choices(course, k=5), *course[-2:]):
            yield position, random.randrange(len(game.hands))


def replayed(deal, rules, history):
    game = Game.start(deal, rules)
    for event in history:
        match event:
            case CardPlayed(move=move):
                game = game.play(move)
            case PileTaken():
                game = game.play("pass")
            case SeatResigned(seat):
                game = game.resign(seat)
    return game


def test_a_taken_pile_is_known_until_it_is_played():
    hands = "7H 2C 2D", "KC KD", "3C 3D 4S"
    known = Knowledge.of(arranged(*hands, moves="7H pass").view(0))
    assert known.held == (("2C", "2D"), ("7H",), ())
    assert known.lacks[1:] == ({Rank.SIX, Rank.EIGHT, Rank.JOKER}, set())

    known = Knowledge.of(arranged("7H 7D 2D", *hands[1:], moves="7H pass 3C 2D pass").view(2))
    assert known.held[1] == ("2D", "3C", "7H")
    assert known.lacks[1] == {Rank.SIX, Rank.EIGHT, Rank.ACE, Rank.JOKER}


def test_a_pass_says_nothing_of_jokers_when_they_are_optional():
    game = arranged("7H 2C", "KC JOKER", moves="7H pass", joker_optional=True)
    assert Knowledge.of(game.view(0)).lacks[1] == {Rank.SIX, Rank.EIGHT}


def test_discarded_cards_are_gone():
    game = arranged("7H 2C", "JOKER KC", moves="7H JOKER=8")
    assert Knowledge.of(game.view(0)).gone == ("7H", "JOKER")


def test_with_two_players_both_hands_are_known():
    for game in course_of(standard_game(1, 2)):
        known = Knowledge.of(game.view(0))
        assert (known.held, known.unseen) == (game.hands, ())


def test_with_three_players_what_one_lacks_the_other_holds():
    game = standard_game(0, 3)
    while not (game.seat_to_move and game.legal_moves == ("pass",)):
        game = game.play(random.choice(game.legal_moves))
    other, lacked = 3 - game.seat_to_move, game.pile[-1].rank.neighbours
    truth = [card for card in game.hands[other] if card.rank in lacked]
    held = Knowledge.of(game.play("pass").view(0)).held[other]
    assert truth and [card for card in held if card.rank in lacked] == truth


def test_what_is_known_is_true_and_accounts_for_every_card():
    for game, seat in some_positions():
        known = Knowledge.of(game.view(seat))
        for hand, held, lacks in zip(game.hands, known.held, known.lacks, strict=True):
            assert Counter(held) <= Counter(hand)
            assert lacks.isdisjoint(card.rank for card in hand)
        pile = [move.card for move in game.pile]
        everything = [*sum(known.held, ()), *known.gone, *known.unseen, *pile]
        assert Counter(everything) == Counter(pack(len(game.hands)))


def test_a_sample_is_a_real_game_that_looks_the_same():
    for game, seat in some_positions():
        sample = Knowledge.of(game.view(seat)).sample()
        assert sample.view(seat) == game.view(seat)
        assert replayed(sample.deal, game.rules, game.history) == sample


def test_samples_do_not_depend_on_the_true_hidden_cards():
    samples = []
    for others in (("KC KD", "3C 4C"), ("QS 9D", "JOKER AH")):
        random.seed(1)
        samples.append(Knowledge.of(arranged("7H 2C", *others, moves="7H pass").view(0)).sample())
    assert samples[0] == samples[1]
    assert end_of(samples[0]).result


def view_with_six_unseen_cards():
    """Seat 1 has one of them, and no 2 or 4. Seat 2 has two, and no 7 or 9."""
    others, set_aside = ["8D KC", "2C QC"], "4C 7C 9C"
    own = Counter(pack(3)) - Counter(map(Card, " ".join([*others, set_aside]).split()))
    return arranged(own.elements(), *others, moves="7H 8D pass 3H pass").view(0)


@pytest.mark.slow
def test_every_deal_that_fits_is_about_as_likely():
    known = Knowledge.of(view_with_six_unseen_cards())
    fitting = [
        frozenset({(1, one), *((2, card) for card in two)})
        for one in ("7C", "9C", "QC", "KC")
        for two in combinations({"2C", "4C", "QC", "KC"} - {one}, 2)
    ]
    seen = Counter(
        frozenset((seat, card) for seat in (1, 2) for card in hands[seat] if card in known.unseen)
        for hands in (known.sample().hands for _ in range(15_000))
    )
    assert seen == pytest.approx(dict.fromkeys(fitting, 15_000 / len(fitting)), rel=0.15)


def test_an_impossible_deal_is_refused():
    view = view_with_six_unseen_cards()
    own, one, two = view.card_counts
    # Only four of the cards can be seat 1's.
    with pytest.raises(ValueError, match="no deal fits"):
        Knowledge.of(replace(view, card_counts=(own, one + 4, two - 2))).sample()
