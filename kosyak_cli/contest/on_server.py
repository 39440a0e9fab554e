"""Plays a contest's games on a server. The bots still run here, and remote players elsewhere."""

import threading
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache

from kosyak.arena.playing import Match
from kosyak.arena.schedule import Effort, Forfeit, secret_seed
from kosyak.bots.referee import Resignation, replayed
from kosyak.engine import EndReason, Game
from kosyak.internal.terminal import Failure
from kosyak_cli.contest.names import shortened
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_client import Client, GameOver, GameView, KosyakError, Seat, Table, Tls, TryAgain

_NAME_LENGTH = 64
_SECONDS_TO_COME = 5
_SECONDS_TO_DROP = 45
"""A late player who is still connected after these was not cut off."""

_Games = Generator[Game, None, None]


class _Absent(Exception):
    pass


class OnServer:
    """A venue. `remote` has the player ids of the remote entrants, by name."""

    def __init__(
        self, server: str, key: str | None, tls: Tls, remote: Mapping[str, str], timeout: float
    ) -> None:
        with errors_as_one_line():
            self._client = Client(server, api_key=key, tls=tls)
        self._remote, self._timeout, self._is_down = remote, timeout, False
        self._engaged = {name: threading.RLock() for name in remote}
        self.absent: set[str] = set()

    def close(self) -> None:
        self._client.close()

    def __call__(self, match: Match) -> _Games:
        with errors_as_one_line(), ExitStack() as stack, suppress(_Absent):
            # One pair of games at a time, since a remote player's moves wait for each other.
            for name in sorted(self._remote.keys() & match.fixture.bots):
                stack.enter_context(self._engaged[name])
                # One process plays all its seats, so it can never be dealt the same cards again.
                match.fixture = replace(match.fixture, seed=secret_seed())
            if self.absent.isdisjoint(match.fixture.bots):
                yield from self._at_a_table(match)

    def _at_a_table(self, match: Match) -> _Games:
        fixture, game = match.fixture, match.fixture.start()
        ids = [self._remote.get(bot, "") for bot in fixture.bots]
        short = shortened(fixture.bots, _NAME_LENGTH)
        names = [short[bot][:_NAME_LENGTH] for bot in fixture.bots]
        table = self._client.create_game(
            names, rules=fixture.rules, seed=fixture.seed, player_ids=ids if any(ids) else ()
        )
        match.game_id, seats = table.game_id, cache(table.seat)
        try:
            while (seat := game.seat_to_move) is not None:
                if ids[seat] or seat in game.resigned:
                    game = yield from self._their_move(table, match, game, seat)
                else:
                    game = _our_move(seats(seat), match, game, seat)
                    # A remote player may have resigned out of turn.
                    game = _as_in(table.view(), match) if game.result and any(ids) else game
                yield game
        except TryAgain:
            self._is_down = True
            raise
        finally:
            if not (game.result or self._is_down):
                with suppress(KosyakError):
                    table.abort()

    def _their_move(
        self, table: Table, match: Match, game: Game, seat: int
    ) -> Generator[Game, None, Game]:
        """Counts only its own pauses, so that no delay of the server's is charged to a player."""
        name, is_remote = match.fixture.bots[seat], seat not in game.resigned
        waited = pause = 0.0
        while (view := table.view()).history == game.history:
            waited += pause
            if is_remote and waited > max(self._timeout, _SECONDS_TO_COME):
                if seat not in view.connected:
                    self.absent.add(name)
                if waited > self._timeout + _SECONDS_TO_DROP:
                    break
            if not self.absent.isdisjoint(match.fixture.bots):
                raise _Absent
            time.sleep(pause := min(0.002 + waited / 4, 0.2))
            yield game
        if is_remote and waited > self._timeout:
            with suppress(GameOver):
                table.seat(seat).resign()
                reason = f"did not answer in {self._timeout:g} s"
                match.forfeits.append(Forfeit(seat, game.turn, reason))
            view = table.view()
        if is_remote:
            match.efforts[seat] = match.efforts[seat].plus(Effort(1, None, waited + pause))
        return _as_in(view, match)


def _our_move(own: Seat, match: Match, game: Game, seat: int) -> Game:
    try:
        try:
            move = match.choose(game.view(seat, f"{match.fixture.key}/{seat}"))
        except Resignation:
            own.resign()
            return game.resign(seat)
        own.play(move, turn=game.turn)
        return game.play(move)
    except GameOver:
        return _as_in(own.view(), match)


def _as_in(view: GameView, match: Match) -> Game:
    """The game as the server has it."""
    if view.result and view.result.reason is EndReason.ABORTED:
        raise Failure(f"game {view.game_id} was aborted on the server")
    game = first = match.fixture.start()
    for game in replayed(first, view.history):
        for seat in game.resigned - {forfeit.seat for forfeit in match.forfeits}:
            match.forfeits.append(Forfeit(seat, game.turn, "resigned"))
    return game
