"""A game that goes on for as long as its players want."""

from random import Random

from kosyak.engine import Deal, Game, Rules
from tests.harness.api import API_KEY

# No three of these cards make a run, so no pile is ever discarded.
HANDS = ("3C 8C JC AC AD", "4C 7C AH AS AC", "QC AD AH AS")


def rules_for(turns):
    return {"turn_limit": turns, "deadlock_circles": 100}


def moves_for(turns):
    """The seat and the move of each turn, up to the turn limit."""
    random, moves = Random(1), []
    games = [Game.start(Deal(HANDS, dealer=2), Rules(**rules_for(turns)))]
    while not (game := games[-1]).result or game.result.reason != "TURN_LIMIT":
        if game.result:
            back = min(len(moves), random.randint(1, 30))
            del games[-back:], moves[-back:]
        else:
            moves.append((game.seat_to_move, random.choice(game.legal_moves)))
            games.append(game.play(moves[-1][1]))
    return moves


async def play_long_game(api, turns, key=API_KEY):
    game = await api.create(*HANDS, rules=rules_for(turns), key=key)
    for turn, (seat, move) in enumerate(moves_for(turns), 1):
        await game.move(seat, turn, move)
    return game
