"""Bots for the arena's tests."""

import os
import time

from kosyak.bots import greedy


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
