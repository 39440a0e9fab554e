"""Measures a network in the simulator, which is many times faster than the arena."""

import argparse
from pathlib import Path

import numpy as np
import torch

from kosyak.engine import Rules
from training import simulator
from training.deals import new_games, outcomes
from training.train import load_weights, play_out

BATCH = 1000
OPPONENTS = {"rival": simulator.RIVAL, "greedy": simulator.GREEDY}


def measure(options: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    simulator.seed(options.seed)
    rng = np.random.default_rng(options.seed)
    weights, rival = load_weights(options.weights), load_weights(options.rival or options.weights)
    for opponent in options.against:
        for players in options.players:
            shares = []
            for _ in range(-(-options.games // BATCH)):
                kinds = np.full((BATCH, simulator.SEATS), OPPONENTS[opponent])
                games = new_games(rng, np.full(BATCH, players), kinds, variety=0)
                games.at.turns_to_limit[:] = Rules().turn_limit
                play_out(weights, rival, games, noise=0)
                shares += list(outcomes(games)[0][:, 0])
            mean, error = np.mean(shares), 1.96 * np.std(shares) / len(shares) ** 0.5
            print(
                f"{players} players, {len(shares):,} games against {opponent}: {mean:.1%} "
                f"({mean - error:.1%} to {mean + error:.1%}), {mean * players:.2f} even shares",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--rival", type=Path, help="the rival's weights")
    parser.add_argument("--against", nargs="+", default=list(OPPONENTS), choices=OPPONENTS)
    parser.add_argument("--players", type=int, nargs="+", default=[3, 4, 5], choices=range(3, 6))
    parser.add_argument("--games", type=int, default=4000, help=f"rounded up to {BATCH:,}s")
    parser.add_argument("--seed", type=int, default=0)
    measure(parser.parse_args())
