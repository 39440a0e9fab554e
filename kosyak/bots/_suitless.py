"""Suits never matter, so a search need not tell apart what differs only in suits."""

from collections.abc import Hashable

from kosyak.engine import Game, Move, View

_NEAR_THE_LIMIT = 100


def distinct_moves(position: Game | View) -> tuple[Move, ...]:
    """The legal moves in their order, with only the first of those that differ just in suit."""
    firsts: dict[Hashable, Move] = {}
    for move in position.legal_moves:
        firsts.setdefault((move.rank, move.is_joker), move)
    return tuple(firsts.values())


def position_key(game: Game) -> Hashable:
    """A dictionary key that is equal for games that go on alike, whatever their suits and past.

    The turn's number is part of it only once the turn limit is less than 100 turns away.
    """
    if not isinstance(game, Game):
        raise TypeError(
            f"position_key takes a Game, not a {type(game).__name__}: "
            "`Knowledge.of(view).sample()` makes one from a view"
        )
    return (
        tuple([bytes([card.rank for card in hand]) for hand in game.hands]),
        bytes(sorted([move.card.rank for move in game.pile if move.card])),
        game.pile[-1].rank if game.pile else None,
        game.seat_to_move,
        game.quiet_turns,
        min(game.rules.turn_limit - game.turn, _NEAR_THE_LIMIT),
        game.resigned,
        game.rules,
        game.result and game.result.winners,
    )
