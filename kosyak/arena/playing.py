"""Plays a contest's games, several at once."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

from kosyak.arena.entrants import Entrants, Player, Stopped
from kosyak.arena.schedule import Effort, Fixture, Forfeit, Outcome
from kosyak.bots.programs.loading import BotError
from kosyak.bots.referee import Resignation, course
from kosyak.engine import Game, Move, View

_T = TypeVar("_T")


class Match:
    """A game that is being played."""

    game_id: str | None = None

    def __init__(self, fixture: Fixture, players: Sequence[Player]) -> None:
        self.fixture, self._players = fixture, players
        self.forfeits: list[Forfeit] = []
        self.efforts = [Effort()] * len(players)

    def choose(self, view: View) -> Move:
        """Raises `Resignation` if the bot fails."""
        try:
            move, cpu, wall = self._players[view.seat](view, self.fixture.bot_seed)
        except BotError as error:
            self.forfeits.append(Forfeit(view.seat, view.turn, str(error)))
            raise Resignation from None
        self.efforts[view.seat] = self.efforts[view.seat].plus(Effort(1, cpu, wall))
        return move


Venue = Callable[[Match], Generator[Game, None, None]]
"""Gives the game after each move. It stops short if the game is not to count."""


def locally(match: Match) -> Generator[Game, None, None]:
    fixture = match.fixture
    yield from course(fixture.start(), match.choose, fixture.key, fixture.bot_seed)


def play(pair: Sequence[Fixture], entrants: Entrants, venue: Venue = locally) -> Iterator[Outcome]:
    """Moves in each game by turns, so that a bot meets several games at once, as on a server."""
    with ExitStack() as stack:
        seats = enumerate(pair[0].bots)
        players = [stack.enter_context(entrants.seated(bot, seat)) for seat, bot in seats]
        matches = [Match(fixture, players) for fixture in pair]
        going = {match: stack.enter_context(closing(venue(match))) for match in matches}
        while going:
            for match, games in list(going.items()):
                game = next(games, None)
                if entrants.is_stopped:
                    raise Stopped
                if game is None or game.result:
                    del going[match]
                if game and game.result:
                    forfeits, efforts = tuple(match.forfeits), tuple(match.efforts)
                    yield Outcome(match.fixture, game, forfeits, efforts, match.game_id)


def in_threads(
    work: Callable[[_T], object], items: Iterable[_T], threads: int, entrants: Entrants
) -> None:
    """After an error or Ctrl-C, it stops the entrants and does not wait for long."""
    waiting, lock = iter(items), threading.Lock()

    def keep_busy() -> None:
        with suppress(Stopped):
            while not entrants.is_stopped:
                with lock:
                    item = next(waiting, None)
                if item is None:
                    return
                work(item)

    with ThreadPoolExecutor(threads) as pool:
        try:
            running = [pool.submit(keep_busy)]
            with suppress(RuntimeError):  # The machine has no more threads, and fewer will do.
                while len(running) < threads:
                    running.append(pool.submit(keep_busy))
            for finished in as_completed(running):
                finished.result()
        except BaseException:
            entrants.stop()
            raise
