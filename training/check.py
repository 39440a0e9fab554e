"""Checks that the simulator shows the network just what `strong` would show it in real games."""

import random

import numpy as np

from kosyak.bots import greedy
from kosyak.bots.strong_play.features import RING, Positions, features
from kosyak.bots.strong_play.policy import position
from kosyak.engine import Deal, Game, Move, Rank, Rules, pack
from training import simulator
from training.deals import new_games, outcomes, pool


def action_of(move: Move) -> int:
    return simulator.PASS if move.is_pass else move.rank - Rank.TWO + RING * move.is_joker


def engine_twin(games: simulator.Games, number: int) -> Game:
    at, players = games.at, int(games.at.players[number])
    by_rank = [[card for card in pack(players) if card.rank == rank] for rank in Rank]
    hands = [
        [by_rank[rank].pop() for rank in np.repeat(np.arange(RING + 1), hand)]
        for hand in games.hands[number, :players]
    ]
    rules = Rules(
        joker_optional=bool(at.joker_optional[number]),
        joker_any_rank=bool(at.joker_any_rank[number]),
        deadlock_circles=int(games.deadlock_turns[number]) // players,
        turn_limit=int(at.turns_to_limit[number]),
    )
    game = Game.start(Deal(hands, (int(at.seat[number]) - 1) % players), rules)
    for seat in np.nonzero(at.can_win[number, :players] == 0)[0]:
        game = game.resign(int(seat))
    return game


def check(count: int = 200) -> None:
    random.seed(0)
    rng = np.random.default_rng(0)
    games = new_games(rng, np.resize([2, 3, 4, 5], count), pool(rng, count), variety=1)
    compared = 0
    for number in range(count):
        game = engine_twin(games, number)
        while game.seat_to_move is not None:
            assert not games.over[number]
            view = game.view(game.seat_to_move)
            simulator.find_legal(games, number)
            assert set(np.nonzero(games.legal[number])[0]) == set(map(action_of, view.legal_moves))
            if games.kinds[number, view.seat] == simulator.LEARNER:
                simulator.look(games, number)
                simulated = features(Positions(*(field[[number]] for field in games.at)))
                for ours, theirs in zip(features(position(view)), simulated, strict=True):
                    np.testing.assert_allclose(ours, theirs, atol=1e-3)
                compared += 1
            move = greedy(view) if random.random() < 0.7 else random.choice(view.legal_moves)
            simulator.play(games, number, action_of(move))
            game = game.play(move)
        assert games.over[number]
        assert tuple(np.nonzero(outcomes(games)[0][number])[0]) == game.result.winners
    print(f"{count} games and {compared} positions agree")


if __name__ == "__main__":
    check()
