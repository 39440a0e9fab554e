"""Random playouts with the bot kit, beside OpenSpiel's `crazy_eights` through Python.

pip install open_spiel && python -m benchmarks.playouts
"""

import random
import statistics
import time

from kosyak.bots import playout
from kosyak.engine import Deal, Game

GAMES = 600
SAMPLES = 9


def measure() -> tuple[float, float]:
    """One sample of CPU µs a move: the kit's, and OpenSpiel's."""
    return _kit(), _open_spiel()


def _kit() -> float:
    """Whole games at all four table sizes, from the deal on."""
    games = [Game.start(Deal.shuffled(2 + number % 4, str(number))) for number in range(GAMES)]
    began = time.process_time()
    moves = sum(playout(game, "random").turns for game in games)
    return (time.process_time() - began) / moves * 1e6


def _open_spiel() -> float:
    """Likewise: the deal is not timed. A card drawn in play counts as a move."""
    import pyspiel

    states = []
    for number in range(GAMES):
        state = pyspiel.load_game("crazy_eights", {"players": 2 + number % 4}).new_initial_state()
        while state.is_chance_node():
            state.apply_action(random.choice(state.legal_actions()))
        states.append(state)
    moves, choice, began = 0, random.choice, time.process_time()
    for state in states:
        while actions := state.legal_actions():
            state.apply_action(choice(actions))
            moves += 1
    return (time.process_time() - began) / moves * 1e6


def main() -> None:
    kit, open_spiel = map(statistics.median, zip(*(measure() for _ in range(SAMPLES)), strict=True))
    print(f"kit {kit:.2f} µs a move, OpenSpiel {open_spiel:.2f} µs, ratio {kit / open_spiel:.2f}")


if __name__ == "__main__":
    main()
