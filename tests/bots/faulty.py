"""Bots for the arena's tests."""

import os
import time

from kosyak.bots import greedy
from kosyak.engine import CardPlayed, PileTaken


def _failing(failure):
    """Fails on its second move or so, and only in seat 0."""
    return lambda view: failure() if view.seat == 0 and view.turn > 3 else greedy(view)


def _refuse():
    raise ValueError("[red]no\x1b[2J")


def _sleep_through_anything():
    while True:
        try:
            time.sleep(60)
        except BaseException:
            continue


crashes = _failing(_refuse)
cheats = _failing(lambda: "1X")
dies = _failing(lambda: os._exit(3))
hangs = _failing(_sleep_through_anything)


def chatters(view):
    print("thinking")
    return str(greedy(view))


async def waits(view):
    return greedy(view)


_turns_asked = {}


def takes_notes(view):
    """Fails unless it was asked each of the seat's earlier turns once."""
    asked = _turns_asked.setdefault(view.game_key, [])
    moves = (event for event in view.history if isinstance(event, CardPlayed | PileTaken))
    assert asked == [turn for turn, event in enumerate(moves, 1) if event.seat == view.seat]
    asked.append(view.turn)
    return greedy(view)
