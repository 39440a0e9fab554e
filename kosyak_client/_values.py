"""The plain values that the SDK takes and gives, beyond the engine's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Generic, Literal, TypeVar

from kosyak import records
from kosyak.engine import Happening, PublicView, Result, Rules, View
from kosyak.internal.tags import Tagged, tag
from kosyak.records import DealKind, Mover

AbortCause = Literal["host", "idle", "fault", "no_opponent", "unknown"]
"""Why a game was aborted.

Its host said so, nothing happened for too long, the server met a fault, or the game is void because
its winner or an opponent took no part.
"""
NextGamePolicy = Literal["anyone", "host_only", "all_seats", "connected_seats"]
"""Who may have a table's next game dealt besides the host: any seat, none, or all together."""
Departure = Literal[records.Departure, "unknown"]
"""Why a seat did not play to the end. "removed" is the host's doing."""
GameState = Literal["live", "finished"]
"""Whether a game is still being played. An aborted game counts as finished."""


@dataclass(frozen=True)
class Player:
    """Who sits in a seat."""

    name: str = ""
    bot: str = ""
    """The built-in bot that plays the seat, if any."""
    open: bool = False
    """The seat waits for whoever accepts its invitation."""
    host: bool = False
    """Tells the table that this player holds the host token. It grants nothing."""


@dataclass(frozen=True)
class Bot:
    """A seat for one of the server's own bots, such as "greedy". `list_bots` gives them all."""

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
    """How many games each seat has won at this table, up to and including this one."""
    shown_up: frozenset[int]
    """The seats whose players have looked at this game. Empty unless it has a turn clock."""
    turn_timeout: timedelta | None
    turn_deadline: datetime | None
    """When the server will move for the seat to move, its time bank included."""
    bot_pace: timedelta | None
    deal_kind: DealKind | Literal["unknown"]
    commitment: str | None
    """The hash of the seed of a secret shuffle, by which the deal can be checked afterwards."""
    seed: str | None
    """Revealed once the game is over."""
    abort_cause: AbortCause | None
    show_up_timeout: timedelta | None = None
    show_up_deadline: datetime | None = None
    """When the clock will start without the absent seats."""
    next_game_policy: NextGamePolicy | Literal["unknown"] = "anyone"
    next_players: tuple[Player | None, ...] = ()
    """For each seat, who sits there from the next game on. None where nothing changes."""
    connected: frozenset[int] = frozenset()
    """The seats whose players are following the game, or have just looked at it."""
    wants_next: frozenset[int] = frozenset()
    """The seats that have offered the next game, at a table where all must."""
    declines_next: frozenset[int] = frozenset()
    """The seats that have said no to those offers."""
    departures: tuple[Departure | None, ...] = ()
    """For each seat, why it has left this game. None if it has not."""
    clock_stopped: bool = False
    """Whether the host has stopped the clock. There are no deadlines meanwhile."""
    turn_time_left: timedelta | None = None
    """What the seat to move will have when the stopped clock goes on."""
    time_bank: timedelta | None = None
    """The reserve with which each seat begins a game."""
    time_banks_left: tuple[timedelta | None, ...] = ()
    """For each seat, what is left of its reserve. None if the game has none, or is over."""
    resign_after_timeouts: int | None = None
    """How many timeouts in a row resign a seat. None in a game with no clock."""


@dataclass(frozen=True, kw_only=True)
class SeatView(GameView, View):
    """A game on a server, as one seat sees it. Any bot takes it, since it is a `View`."""

    is_newcomer: bool = False
    """Whether you got the seat after this game began. Then you only watch it, and have no hand."""


@dataclass(frozen=True)
class SeatShownUp(Tagged):
    """A seat's player looked at the game for the first time. Only a game with a clock says so."""

    seat: int
    type: Literal["seat_shown_up"] = tag("seat_shown_up")


@dataclass(frozen=True)
class ClockStarted(Tagged):
    """The turn clock runs from now on."""

    type: Literal["clock_started"] = tag("clock_started")


@dataclass(frozen=True)
class ClockStopped(Tagged):
    """The host stopped the turn clock, or the wait for absent seats."""

    type: Literal["clock_stopped"] = tag("clock_stopped")


@dataclass(frozen=True)
class WaitResumed(Tagged):
    """The wait for absent seats, which the host had stopped, goes on."""

    type: Literal["wait_resumed"] = tag("wait_resumed")


@dataclass(frozen=True)
class TokenReplaced(Tagged):
    """The host gave a seat a new token, and so may have seen its hand."""

    seat: int
    type: Literal["token_replaced"] = tag("token_replaced")


@dataclass(frozen=True)
class InvitationAccepted(Tagged):
    """Someone took an open seat."""

    seat: int
    type: Literal["invitation_accepted"] = tag("invitation_accepted")


@dataclass(frozen=True)
class SeatChanged(Tagged):
    """The host gave a seat to someone else."""

    seat: int
    from_next_game: bool
    """Whether the seat is resigned for the rest of this game, and the newcomer plays the next."""
    type: Literal["seat_changed"] = tag("seat_changed")


TableHappening = (
    SeatShownUp
    | ClockStarted
    | ClockStopped
    | WaitResumed
    | TokenReplaced
    | InvitationAccepted
    | SeatChanged
)
"""Something that happens at a server's table, and is no part of the rules."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """One entry in a game's log. Every viewer gets the same events."""

    sequence: int
    """Its place in the log, counted from 1."""
    time: datetime
    turn: int
    next_seat: int | None
    """Who moves next. None if the event ended the game."""
    mover: Mover | Literal["host", "unknown"] | None
    """Who acted for the seat, in a move or a resignation."""
    kind: Happening | TableHappening


ViewT = TypeVar("ViewT", bound=GameView, covariant=True)


@dataclass(frozen=True)
class Update(Generic[ViewT]):
    """What has happened since the last update, and how the game stands now."""

    events: tuple[Event, ...]
    view: ViewT
    cursor: str = ""
    """Give it to `updates` as `after_cursor`, to go on after this update."""


@dataclass(frozen=True)
class HostData:
    """The notes that a table's creator keeps with it. Only the host and the API key see them."""

    labels: Mapping[str, str]
    player_ids: tuple[str, ...]


@dataclass(frozen=True)
class IssuedToken:
    """A player's or a reader's token, from `issue_token`."""

    token: str = field(repr=False)
    expire_time: datetime


@dataclass(frozen=True)
class SeatSummary:
    """How one seat has fared, in a `GameSummary`."""

    wins: int
    """At its table, up to and including this game."""
    departure: Departure | None
    """None if the seat is playing, or played to the end."""


@dataclass(frozen=True, kw_only=True)
class GameSummary:
    """A game in a listing or in the feed of results. It shows no cards that are in play."""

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
    """Whether the game has been deleted, in which case it has no players, ids, labels or hands."""
    turn: int = 0
    seat_to_move: int | None = None
    turn_deadline: datetime | None = None
    rules: Rules | None = None
    """For a deleted game this may be None, as may `deal_kind`."""
    deal_kind: DealKind | Literal["unknown"] | None = None
    show_up_deadline: datetime | None = None
    """When the clock will start without the absent seats."""
    seats: tuple[SeatSummary, ...] = ()
    viewer_seat: int | None = None
    """Your own seat, if the client's `api_key` is a player's token."""

    @property
    def player_id_to_move(self) -> str:
        """The id of the player whom the game waits for. Empty if it is over, or they have none."""
        seat = self.seat_to_move
        return self.player_ids[seat] if self.player_ids and seat is not None else ""


@dataclass(frozen=True)
class GamesPage:
    """One answer of `list_games_page`."""

    games: tuple[GameSummary, ...]
    next_page_token: str | None
    """Give it with the same filters to get the next page. None on the last page."""


@dataclass(frozen=True)
class WaitingGames:
    """One answer of `poll_waiting_games`."""

    games: tuple[GameSummary, ...]
    cursor: str
    """Give it to the next poll, once you have dealt with the games."""


@dataclass(frozen=True)
class ResultEntry:
    """One finished game in the feed of results."""

    cursor: str
    """Give it to `results` to go on after this entry."""
    game: GameSummary
