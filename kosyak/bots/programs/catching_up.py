"""Shows a process that takes a game over the turns that it has not seen."""

from collections.abc import Iterator
from itertools import chain

from kosyak.bots import Knowledge
from kosyak.bots.referee import GENERATORS, replayed
from kosyak.engine import CardPlayed, Game, PileTaken, View


def missed_views(view: View, after_turn: int) -> Iterator[View]:
    """What the seat saw on each of its turns between that one and the present one."""
    events, turn = reversed(view.history), view.turn
    while turn > after_turn + 1:
        if isinstance(event := next(events), CardPlayed | PileTaken):
            turn -= 1
            if event.seat == view.seat:
                return _views(view, after_turn)
    return iter(())


def _views(view: View, after_turn: int) -> Iterator[View]:
    with GENERATORS:
        # Any deal that fits will do, since the seat would have seen the same in all of them.
        first = Game.start(Knowledge.of(view).sample().deal, view.rules)
    for game in chain([first], replayed(first, view.history)):
        if game.seat_to_move == view.seat and after_turn < game.turn < view.turn:
            after_turn = game.turn
            yield game.view(view.seat, view.game_key)
