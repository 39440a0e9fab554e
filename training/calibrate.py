"""Adds to a policy's file the scale on which its values and scores are read as chances to win."""

import argparse
from pathlib import Path

import numpy as np
import torch

from training import simulator
from training.deals import new_games, outcomes
from training.train import load_weights, play_out, policy, returns

GAMES = 600
QUANTILES = np.array([0.01, 0.04, 0.12, 0.3, 0.5, 0.7, 0.88, 0.96, 0.99])
NOISE = 2.5
"""More than in training, so that poor moves are tried as well."""


def self_play(weights, rng: np.random.Generator, players: list[int], noise: float):
    kinds = np.full((GAMES, simulator.SEATS), simulator.LEARNER)
    # With two players, the policy plays only when cards have been set aside.
    games = new_games(rng, rng.choice(players, GAMES), kinds, variety=2.5 * (players == [2]))
    steps = play_out(weights, weights, games, noise)
    return steps, torch.cat([step[2] for step in steps]).numpy(), outcomes(games)[0]


@torch.no_grad()
def calibrate(path: Path, players: list[int]) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    weights, rng = load_weights(path), np.random.default_rng(0)

    steps, values, won = self_play(weights, rng, players, noise=0)
    groups = np.split(values.argsort(), (QUANTILES * len(values)).astype(int))
    shares = returns(steps, won, trace=1).numpy()
    knots = [values.min(), *(values[group].mean() for group in groups), values.max()]
    chances = np.maximum.accumulate([0, *(shares[group].mean() for group in groups), 1])

    # How far the value has fallen by the seat's next choice, for each point of score given up.
    steps, values, won = self_play(weights, rng, players, NOISE)
    best = torch.cat([policy(weights, *step[3:6])[0].amax(dim=1) for step in steps])
    given_up = (best - torch.cat([step[7] for step in steps])[:, 0]).numpy()
    fall = values - returns(steps, won, trace=0).numpy()
    worth, _ = np.polyfit(given_up, fall, 1)

    print(f"a point of score is worth {worth:.4f}\nvalues", np.round(knots, 2))
    print("chances", chances.round(2))
    scale = {"values": np.array(knots), "chances": chances, "worth_of_score": np.array(worth)}
    arrays = {name: weight.numpy() for name, weight in weights.items()} | scale
    np.savez_compressed(path, **{name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the .npz file, which is rewritten")
    parser.add_argument("--players", type=int, nargs="+", default=[3, 4, 5], choices=range(2, 6))
    options = parser.parse_args()
    calibrate(options.weights, options.players)
