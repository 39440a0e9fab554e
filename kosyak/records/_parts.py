"""The small values that a record is made of."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from kosyak.engine import Move

DealKind = Literal["shuffled", "seeded", "arranged"]
"""Where a deal came from: the server's secret seed, the creator's seed, or the creator's hands."""

Mover = Literal["client", "bot", "clock"]
"""Who chose a move: the seat's own client, a built-in bot, or the server when time ran out."""

Departure = Literal["resigned", "timed_out", "never_came", "removed"]
"""Why a seat did not play to the end. "removed" is the host's doing."""


class RecordError(ValueError):
    """A record cannot be read, or tells of no true game. The message names the first fault."""


@dataclass(frozen=True, slots=True)
class RecordedPlayer:
    """Who played one seat."""

    name: str = ""
    """The name that the table showed. It may be empty."""
    bot: str = ""
    """The bot that played this seat. Empty for a client."""
    departure: Departure | None = None
    """Why the seat left. None if it played to the end, or if the record does not say."""
    forfeit: str | None = None
    """How its bot failed, if it lost a contest's game that way."""


@dataclass(frozen=True, slots=True)
class RecordedMove:
    """A lead, a follow, a pass or a resignation."""

    turn: int
    """The turn, from 1."""
    seat: int
    """The seat, from 0."""
    move: Move | None
    """What was played. None for a resignation, which does not use its turn up."""
    by: Mover | None
    """Who chose the move. None for a resignation."""
    time: datetime | None = None
    """When the server took it. None if the record does not say."""
