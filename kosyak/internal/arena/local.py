"""Plays a contest's games on this machine, with no server."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import as_completed
from contextlib import ExitStack

from kosyak.bots import greedy
from kosyak.internal.arena.entrants import Entrant, InProcess, threads_for
from kosyak.internal.arena.schedule import Fixture, Forfeit, Outcome, move_seed
from kosyak.internal.bot_loading import BotError

_STAND_IN = InProcess(greedy)


def play_locally(
    fixtures: Iterable[Fixture],
    entrants: Mapping[str, Entrant],
    jobs: int,
    report: Callable[[Outcome], object],
) -> None:
    """Reports each game as it ends, one report at a time."""
    waiting, lock, stopped = iter(fixtures), threading.Lock(), threading.Event()

    def keep_busy() -> None:
        while True:
            with lock:
                fixture = next(waiting, None)
            if not (fixture and (outcome := play(fixture, entrants, stopped.is_set))):
                return
            with lock:
                report(outcome)

    with threads_for(entrants.values(), jobs) as threads:
        try:
            for finished in as_completed(threads.submit(keep_busy) for _ in range(jobs)):
                finished.result()
        finally:
            stopped.set()


def play(
    fixture: Fixture, entrants: Mapping[str, Entrant], is_stopped: Callable[[], bool] = bool
) -> Outcome | None:
    """None if it was stopped."""
    game, forfeits, bot_seed = fixture.start(), [], fixture.bot_seed
    bots = [entrants[name] for name in fixture.bots]
    with ExitStack() as seats:
        players = [seats.enter_context(bot.seated()) for bot in bots]
        while (seat := game.seat_to_move) is not None:
            view, seed = game.view(seat), move_seed(bot_seed, game.turn)
            try:
                if seat in game.resigned:
                    game = game.play(_STAND_IN.answer(view, seed)[0])
                else:
                    game = game.play(bots[seat].move(players[seat], view, seed))
            except BotError as error:
                forfeits.append(Forfeit(seat, game.turn, str(error)))
                game = game.resign(seat)
            if is_stopped():
                return None
    return Outcome(fixture, game, tuple(forfeits))
