"""The smallest bot. Start `kosyak serve`, then: python examples/random_bot.py [HOST:PORT]"""

import random
import sys

from kosyak_client import Bot, Client, Move, View


def any_move(view: View) -> Move:
    return random.choice(view.legal_moves)


with Client(*sys.argv[1:]) as client:
    result = client.create_game(["Аня", Bot("greedy")]).seat(0).run(any_move)
    print("I won" if 0 in result.winners else "I lost", f"({result.reason})")
