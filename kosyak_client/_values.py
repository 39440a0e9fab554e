"""The plain values that the SDK takes and gives, beyond the engine's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, Literal, TypeVar

from kosyak.engine import Happening, PublicView, Result, View
from kosyak.records import DealKind, Mover

AbortCause = Literal["host", "idle", "fault"]
GameState = Literal["live", "finished"]


@dataclass(frozen=True)
class Player:
    name: str = ""
    bot: str = ""
    """The built-in bot that plays the seat, if any."""
    open: bool = False
    """The seat waits for whoever accepts its invitation."""


@dataclass(frozen=True)
class Bot:
    """A seat for one of the server's own bots: "random", "greedy" or "strong"."""

    kind: str
    name: str = ""


@dataclass(frozen=True, kw_only=True)
class GameView(PublicView):
    """A game on a server, as anyone at its table sees it."""

    game_id: str
    table_id: str
    number: int
    """1 for a table's first game."""
    next_game_id: str | None
    sequence: int
    """The last event that this view includes."""
    players: tuple[Player, ...]
    wins: tuple[int, ...]
    """For each seat, at this table, up to and including this game."""
    shown_up: frozenset[int]
    """Kept only in a game with a turn clock."""
    turn_timeout: timedelta | None
    turn_deadline: datetime | None
    bot_pace: timedelta | None
    deal_kind: DealKind
    commitment: str | None
    seed: str | None
    """Revealed once the game is over."""
    abort_cause: AbortCause | None


@dataclass(frozen=True, kw_only=True)
class SeatView(GameView, View):
    """A game on a server, as one seat sees it. Any bot takes it, since it is a `View`."""


@dataclass(frozen=True)
class SeatShownUp:
    seat: int


@dataclass(frozen=True)
class ClockStarted:
    pass


@dataclass(frozen=True)
class TokenReplaced:
    seat: int


@dataclass(frozen=True)
class InvitationAccepted:
    seat: int


TableHappening = SeatShownUp | ClockStarted | TokenReplaced | InvitationAccepted


@dataclass(frozen=True, kw_only=True)
class Event:
    sequence: int
    time: datetime
    turn: int
    next_seat: int | None
    mover: Mover | None
    """Who acted for the seat, in a move or a resignation."""
    kind: Happening | TableHappening


ViewT = TypeVar("ViewT", bound=GameView, covariant=True)


@dataclass(frozen=True)
class Update(Generic[ViewT]):
    events: tuple[Event, ...]
    view: ViewT
    """After those events."""


@dataclass(frozen=True)
class HostData:
    labels: Mapping[str, str]
    player_ids: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class GameSummary:
    game_id: str
    table_id: str
    number: int
    state: GameState
    create_time: datetime
    end_time: datetime | None
    result: Result | None
    abort_cause: AbortCause | None
    players: tuple[Player, ...]
    labels: Mapping[str, str]
    player_ids: tuple[str, ...]
    deleted: bool
    """Then it has no players, labels or ids."""


@dataclass(frozen=True)
class ResultEntry:
    cursor: str
    """Give it to `results` to go on after this entry."""
    game: GameSummary
