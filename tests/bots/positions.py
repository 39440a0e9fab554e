import random

from kosyak import bots
from kosyak.engine import Deal, Game, Rules, pack


def arranged(*hands, moves="", **rules):
    """Seat 0 leads."""
    game = Game.start(Deal(hands, dealer=len(hands) - 1), Rules(**rules))
    for move in moves.split():
        game = game.play(move)
    return game


def odd_game(seed, players=None, most_cards=12):
    """Any options, uneven hands, cards set aside, and perhaps a resigned seat."""
    rng = random.Random(seed)
    players = players or rng.randint(2, 5)
    cards = rng.sample(pack(players), len(pack(players)))
    hands = [[cards.pop() for _ in range(rng.randint(1, most_cards))] for _ in range(players)]
    rules = Rules(
        joker_optional=rng.random() < 0.5,
        joker_any_rank=rng.random() < 0.5,
        deadlock_circles=rng.choice([1, 2, 5, 100]),
        turn_limit=rng.choice([7, 30, 2000]),
    )
    game = Game.start(Deal(hands, rng.randrange(players)), rules)
    return game.resign(rng.randrange(players)) if players > 2 and rng.random() < 0.3 else game


def standard_game(seed, players):
    return Game.start(Deal.shuffled(players, str(seed)))


def course_of(game, *seated):
    """Each position to the end, the last too. Seats beyond those given play at random."""
    while game.result is None:
        yield game
        seat = game.seat_to_move
        bot = seated[seat] if seat < len(seated) else bots.random
        game = game.play((bots.greedy if seat in game.resigned else bot)(game.view(seat)))
    yield game


def end_of(game, *seated):
    *_, last = course_of(game, *seated)
    return last
