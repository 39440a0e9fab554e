"""Plays an arena's games on this machine, with no server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from threading import Lock

from kosyak.engine import Game
from kosyak.internal.arena.schedule import Fixture, Forfeit, Outcome
from kosyak.internal.arena.worker import Worker
from kosyak.internal.bot_loading import BotError
from kosyak.records import Record, RecordedPlayer


@contextmanager
def started_workers(bots: Sequence[str], jobs: int, move_timeout: float) -> Iterator[list[Worker]]:
    """Workers with the bots loaded. Raises `ArenaError` if one of the bots cannot be."""
    workers = [Worker(bots, move_timeout) for _ in range(jobs)]
    with ThreadPoolExecutor(jobs) as threads:
        try:
            list(threads.map(Worker.start, workers))
            yield workers
        finally:
            for worker in workers:
                worker.close()


def play_locally(
    fixtures: Iterable[Fixture], workers: Sequence[Worker], report: Callable[[Outcome], object]
) -> None:
    """Reports each game as it ends, one report at a time."""
    waiting, lock = iter(fixtures), Lock()

    def keep_busy(worker: Worker) -> None:
        while True:
            with lock:
                fixture = next(waiting, None)
            if fixture is None:
                return
            outcome = _play(fixture, worker)
            with lock:
                report(outcome)

    threads = ThreadPoolExecutor(len(workers))
    try:
        for finished in as_completed(threads.submit(keep_busy, worker) for worker in workers):
            finished.result()
    finally:
        threads.shutdown(wait=False)  # after an error, they end when the workers are closed


def _play(fixture: Fixture, worker: Worker) -> Outcome:
    game: Game | None = None  # followed here only from the first forfeit on
    forfeits: list[Forfeit] = []
    while not (game and game.result):
        failure = None
        try:
            winners = worker.play(fixture, game)
        except BotError as error:
            failure = error
        if not failure and not game:
            return Outcome(fixture, winners)
        game = game or fixture.start()
        for move in worker.moves_made():
            game = game.play(move)
        if failure and game.seat_to_move is not None:
            forfeits.append(Forfeit(game.seat_to_move, game.turn, str(failure)))
            game = game.resign(game.seat_to_move)
    players = [RecordedPlayer(name=bot) for bot in fixture.bots]
    record = Record.of(game, players=players, seed=fixture.seed).to_json()
    return Outcome(fixture, game.result.winners, tuple(forfeits), record)
