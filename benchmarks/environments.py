"""A step of the PettingZoo environment, beside Texas hold'em's and OpenSpiel's `crazy_eights`.

python -m benchmarks.environments

Each has four players who move at random. A step is an observation and a move, and deals count too.
"""

import random
import statistics
import time

from kosyak import rl

STEPS = 3000
SAMPLES = 9


def measure() -> tuple[float, float, float]:
    """One sample of CPU µs a step: Kosyak's, hold'em's and OpenSpiel's."""
    from pettingzoo.classic import texas_holdem_v4

    return _pettingzoo(rl.env(4)), _pettingzoo(texas_holdem_v4.env(num_players=4)), _open_spiel()


def _pettingzoo(env) -> float:
    steps, began = 0, time.process_time()
    while steps < STEPS:
        env.reset()
        for _ in env.agent_iter():
            seen, _, over, _, _ = env.last()
            env.step(None if over else random.choice(seen["action_mask"].nonzero()[0]))
            steps += not over
    return (time.process_time() - began) / steps * 1e6


def _open_spiel() -> float:
    from open_spiel.python import rl_environment

    env = rl_environment.Environment("crazy_eights", players=4)
    steps, began = 0, time.process_time()
    while steps < STEPS:
        step = env.reset()
        while not step.last():
            seen = step.observations
            step = env.step([random.choice(seen["legal_actions"][seen["current_player"]])])
            steps += 1
    return (time.process_time() - began) / steps * 1e6


def main() -> None:
    samples = zip(*(measure() for _ in range(SAMPLES)), strict=True)
    ours, holdem, open_spiel = map(statistics.median, samples)
    print(f"Kosyak {ours:.1f} µs a step, hold'em {holdem:.1f} µs, OpenSpiel {open_spiel:.1f} µs")


if __name__ == "__main__":
    main()
