"""The small values that a record is made of."""

from dataclasses import dataclass
from typing import Literal

from kosyak.engine import Move

DealKind = Literal["shuffled", "seeded", "arranged"]
"""From the server's secret seed, from the creator's seed, or from the creator's own hands."""

Mover = Literal["client", "bot", "clock"]
"""Who chose a move: the seat's own client, a built-in bot, or the server when time ran out."""


class RecordError(ValueError):
    """A record cannot be read, or tells of no true game. The message names the first fault."""


@dataclass(frozen=True, slots=True)
class RecordedPlayer:
    name: str = ""
    bot: str = ""
    """The bot that played this seat. Empty for a client."""


@dataclass(frozen=True, slots=True)
class RecordedMove:
    """A lead, a follow, a pass or a resignation."""

    turn: int
    seat: int
    move: Move | None
    """None for a resignation, which does not use its turn up."""
    by: Mover | None
    """None for a resignation."""
