"""The one loop that plays a game with no server, and the one that plays its events again."""

import random
import secrets
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from zlib import crc32

from kosyak.bots._simple import greedy
from kosyak.engine import PASS, CardPlayed, Game, Happening, PileTaken, SeatResigned, View

STAND_IN = greedy
"""It plays the cards of a seat that has resigned."""
HASHED = "sha256:"
"""What a bot seed begins with if one move's seed says nothing of the next one's."""
GENERATORS = threading.RLock()
"""Held by whoever draws on the global generators while other threads may rely on their seed."""


class Resignation(Exception):
    """Raised in place of a move."""


def course(
    game: Game, choose: Callable[[View], str], key: str = "", bot_seed: str | None = None
) -> Iterator[Game]:
    """The game after each move or resignation, to its end. `key` names it in the views."""
    key = key or secrets.token_hex(8)
    while (seat := game.seat_to_move) is not None:
        view = game.view(seat, f"{key}/{seat}")
        if seat not in game.resigned:
            try:
                game = game.play(choose(view))
            except Resignation:
                game = game.resign(seat)
        elif bot_seed is None:
            game = game.play(STAND_IN(view))
        else:
            with seeded(move_seed(bot_seed, game.turn)):
                game = game.play(STAND_IN(view))
        yield game


def replayed(game: Game, happenings: Iterable[Happening]) -> Iterator[Game]:
    """The game after each move or resignation among these, which go on from where it stands."""
    for happening in happenings:
        match happening:
            case CardPlayed(_, move):
                game = game.play(move)
            case PileTaken():
                game = game.play(PASS)
            case SeatResigned(seat):
                game = game.resign(seat)
            case _:
                continue
        yield game


def move_seed(bot_seed: str, turn: int) -> int:
    """One for each move, so that it does not matter which process makes it. Records rely on it."""
    text = f"{bot_seed}/{turn}".encode()
    return int.from_bytes(sha256(text).digest()[:4]) if bot_seed.startswith(HASHED) else crc32(text)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds Python's and NumPy's global generators, and keeps other threads from them."""
    with GENERATORS:
        random.seed(seed)
        if "numpy" in sys.modules:  # which loads its generator only on first use
            import_module("numpy.random").seed(seed)
        yield
