"""What the known cards force within a trick, held to the engine."""

from kosyak.bots import Knowledge, distinct_moves, greedy, strong, win_chances
from kosyak.bots.strong_play.forced import bounds
from tests.bots.positions import arranged, course_of, odd_game


def test_it_does_not_lead_to_a_last_card_that_it_knows():
    # Seat 1 takes a queen, and later has to spend its other card.
    hands = "QH KC KD KS 5D 8C", "4S", "7H 9H 9S 3D", "10C 10D 10H JC"
    view = arranged(*hands, moves="QH pass 7H pass 5D 4S 3D pass").view(0)
    assert Knowledge.of(view).held[1] == ("QH",) and view.card_counts[1] == 1
    chances = win_chances(view)
    assert chances["KC"] == 0 < chances["8C"] and strong(view) == "8C"


def shares_in(game, seat):
    """The seat's share after each way that the trick can go, with None if the game goes on."""
    if game.result:
        return {(seat in game.result.winners) / len(game.result.winners)}
    mover = game.seat_to_move
    if not game.pile and len(game.hands[mover]) > 1:
        return {None}
    after = [game.play(move) for move in distinct_moves(game)]
    winning = [each for each in after if shares_in(each, mover) == {1}]
    return set().union(*(shares_in(each, seat) for each in winning or after))


def test_the_bounds_hold_in_any_deal_that_fits_and_are_tight_when_all_is_known():
    settled = 0
    for seed in range(150):
        for game in list(course_of(odd_game(seed, most_cards=3), *[greedy] * 5))[:-1][-8:]:
            view = game.view(game.seat_to_move)
            known, limits = Knowledge.of(view), bounds(view)
            is_open = tuple(map(len, known.held)) == view.card_counts
            for move in distinct_moves(view):
                least, most = limits[move]
                for world in (game, known.sample()):
                    shares = shares_in(world.play(move), view.seat)
                    if (least, most) != (0, 1):
                        assert None not in shares and least <= min(shares) <= max(shares) <= most
                if is_open and shares in ({0}, {1}):
                    assert {least, most} == shares
                settled += least == most and len(view.hand) > 1
    assert settled > 50
