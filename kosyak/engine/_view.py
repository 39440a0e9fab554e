"""What one may know of a game. A view holds no reference to the game itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kosyak.engine._cards import Card, Move
from kosyak.engine._events import Happening, Result
from kosyak.engine._rules import Rules


@dataclass(frozen=True, kw_only=True)
class PublicView:
    """What everyone at the table sees."""

    rules: Rules
    """The options in force."""
    dealer: int
    """The dealer's seat."""
    turn: int
    """The number of moves made, plus 1."""
    seat_to_move: int | None
    """Whose turn it is. None once the game is over."""
    card_counts: tuple[int, ...]
    """How many cards each seat holds."""
    resigned: frozenset[int]
    """The seats that have resigned."""
    pile: tuple[Move, ...]
    """The cards on the table, oldest first. Empty when the seat to move leads."""
    discarded_count: int
    """How many cards have left the game."""
    quiet_turns: int
    """Leads and passes since the last follow."""
    result: Result | None
    """None until the game is over."""
    history: tuple[Happening, ...] = field(repr=False)
    """Everything that has happened, from `GameStarted` on."""

    @property
    def turns_to_deadlock(self) -> int:
        """How many more turns with no follow end the game. 0 once it is over."""
        if self.result is not None:
            return 0
        turns = max(1, self.rules.deadlock_circles * len(self.card_counts) - self.quiet_turns)
        # Leads and passes alternate, and only a pass brings the deadlock.
        last_is_pass = (turns % 2 == 1) == bool(self.pile)
        return turns if last_is_pass else turns + 1


@dataclass(frozen=True, kw_only=True)
class View(PublicView):
    """What one seat sees."""

    seat: int
    """The number of this seat, from 0."""
    hand: tuple[Card, ...]
    """Its cards, by rank and then suit, with jokers last."""
    legal_moves: tuple[Move, ...]
    """What it may play, in the hand's order with a pass last. Empty unless it is to move."""
    game_key: str = field(default="", repr=False, compare=False)
    """Names this seat in this game, for a bot that keeps notes from one turn to the next."""


Strategy = Callable[[View], Move]
"""A bot: asked once a turn, it answers with one of `view.legal_moves`."""
