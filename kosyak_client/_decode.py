"""Protobuf replies to plain values.

A newer server may send enum values that this version does not know. They become "unknown", and a
card or an event that cannot be read is left out.

A slice of a repeated field, as in `game.hand[:]`, is quicker to go through than the field itself.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, NamedTuple

from kosyak.engine import Happening, Rules
from kosyak.internal import codec
from kosyak.internal.errors import NotAllowed
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client._encode import POLICIES
from kosyak_client._values import (
    AbortCause,
    ClockStarted,
    ClockStopped,
    Departure,
    Event,
    GameSummary,
    InvitationAccepted,
    Player,
    SeatChanged,
    SeatShownUp,
    SeatSummary,
    SeatView,
    TableHappening,
    TokenReplaced,
    ViewT,
    WaitResumed,
)

_ABORT_CAUSES: dict[int, AbortCause | None] = {
    pb.ABORT_CAUSE_UNSPECIFIED: None,
    pb.ABORT_CAUSE_HOST: "host",
    pb.ABORT_CAUSE_IDLE: "idle",
    pb.ABORT_CAUSE_FAULT: "fault",
    pb.ABORT_CAUSE_NO_OPPONENT: "no_opponent",
}
_MOVERS: dict[int, Any] = {**codec.MOVERS, pb.MOVER_UNSPECIFIED: None, pb.MOVER_HOST: "host"}
_POLICIES = {number: name for name, number in POLICIES.items()}
_DEPARTURES: dict[int, Departure | None] = {**codec.DEPARTURES, pb.DEPARTURE_UNSPECIFIED: None}
# What `ViewReader.read` reads every time.
_MOVING_FIELDS: list[Any] = [
    *("sequence", "turn", "seat_to_move", "pile", "discarded_count", "quiet_turns"),
    *("turn_deadline", "hand", "legal_plays", "can_pass"),
]


def history_in(events: Sequence[pb.Event]) -> tuple[Happening, ...]:
    return tuple(filter(None, map(codec.happening_from_wire, events[:])))


class History(NamedTuple):
    """What a role has read of its game, so that each reply costs it only the new events."""

    happenings: tuple[Happening, ...] = ()
    events: int = 0
    last_event: bytes = b""

    def of(self, events: Sequence[pb.Event]) -> "History":
        """Takes all of a game's events. After a failover, they may differ from those read."""
        last = [event.SerializeToString() for event in events[self.events - 1 : self.events]]
        known = self if last == [self.last_event] else History()
        happenings = known.happenings + history_in(events[known.events :])
        return History(happenings, len(events), events[-1].SerializeToString())


def events_in(events: Iterable[pb.Event]) -> tuple[Event, ...]:
    return tuple(
        Event(
            sequence=event.sequence,
            time=event.time.ToDatetime(UTC),
            turn=event.turn,
            next_seat=event.next_seat if event.HasField("next_seat") else None,
            mover=_MOVERS.get(event.mover, "unknown"),
            kind=kind,
        )
        for event in events
        if (kind := codec.happening_from_wire(event) or _table_happening(event))
    )


class ViewReader(Generic[ViewT]):
    """Reads one stream's views. The fields that no move changes are read only when they differ."""

    def __init__(self, kind: type[ViewT]) -> None:
        self._kind = kind
        self._settled: bytes | None = None

    def read(self, game: pb.Game, history: tuple[Happening, ...]) -> ViewT:
        is_seat = self._kind is SeatView
        moving: dict[str, Any] = {
            "history": history,
            "sequence": game.sequence,
            "turn": game.turn,
            "seat_to_move": game.seat_to_move if game.HasField("seat_to_move") else None,
            "card_counts": tuple([seat.card_count for seat in game.seats[:]]),
            "pile": codec.plays_from_wire(game.pile[:]),
            "discarded_count": game.discarded_count,
            "quiet_turns": game.quiet_turns,
            "turn_deadline": _time(game, "turn_deadline"),
        }
        if is_seat:
            moving["hand"] = codec.cards_from_wire(game.hand[:])
            moving["legal_moves"] = codec.legal_moves_from_wire(game)
        if (settled := _without_moving_fields(game)) != self._settled:
            own = _seat_fields(game) if is_seat else {}
            self._model, self._settled = self._kind(**_table_fields(game), **own, **moving), settled
        # As `copy.copy` does it, since a frozen dataclass's constructor is slow with 40 fields.
        view = object.__new__(self._kind)
        vars(view).update(vars(self._model))
        vars(view).update(moving)
        return view


def require_seat(game: pb.Game) -> None:
    if not game.HasField("viewer_seat") and not game.HasField("next_viewer_seat"):
        raise NotAllowed("this token is good at the table, but it is not a seat's")


def summary(game: pb.GameSummary) -> GameSummary:
    has, is_over = game.HasField, game.HasField("result")
    return GameSummary(
        game_id=game.game_id,
        table_id=game.table_id,
        number=game.number,
        state="finished" if is_over else "live",
        create_time=game.create_time.ToDatetime(UTC),
        end_time=game.end_time.ToDatetime(UTC) if is_over else None,
        result=codec.result_from_wire(game.result) if is_over else None,
        abort_cause=_ABORT_CAUSES.get(game.result.abort_cause, "unknown"),
        players=tuple(map(_player, game.players)),
        labels=dict(game.host_data.labels),
        player_ids=tuple(game.host_data.player_ids),
        deleted=game.deleted,
        turn=game.turn,
        seat_to_move=game.seat_to_move if has("seat_to_move") else None,
        turn_deadline=_time(game, "turn_deadline"),
        rules=_rules(game.rules) if has("rules") else None,
        deal_kind=codec.DEAL_KINDS.get(game.deal_kind, "unknown") if game.deal_kind else None,
        show_up_deadline=_time(game, "show_up_deadline"),
        seats=tuple(SeatSummary(seat.wins, _departure(seat)) for seat in game.seats),
        viewer_seat=game.viewer_seat if has("viewer_seat") else None,
    )


def _departure(seat: pb.Seat | pb.SeatSummary) -> Departure | None:
    return _DEPARTURES.get(seat.departure, "unknown")


def _player(player: pb.Player) -> Player:
    return Player(player.name, player.bot, player.open, player.host)


def _rules(wire: pb.Rules) -> Rules:
    rules = Rules()
    # Past the constructor's checks, since a newer server may allow larger numbers.
    for field, value in wire.ListFields():
        object.__setattr__(rules, field.name, value)
    return rules


def _table_happening(event: pb.Event) -> TableHappening | None:
    match event.WhichOneof("kind"):
        case "seat_shown_up":
            return SeatShownUp(event.seat_shown_up.seat)
        case "clock_started":
            return ClockStarted()
        case "clock_stopped":
            return ClockStopped()
        case "wait_resumed":
            return WaitResumed()
        case "token_replaced":
            return TokenReplaced(event.token_replaced.seat)
        case "invitation_accepted":
            return InvitationAccepted(event.invitation_accepted.seat)
        case "seat_changed":
            return SeatChanged(event.seat_changed.seat, event.seat_changed.from_next_game)
    return None


def _time(message: Any, name: str) -> datetime | None:
    return getattr(message, name).ToDatetime(UTC) if message.HasField(name) else None


def _duration(message: Any, name: str) -> timedelta | None:
    return getattr(message, name).ToTimedelta() if message.HasField(name) else None


def _without_moving_fields(game: pb.Game) -> bytes:
    rest = pb.Game()
    rest.CopyFrom(game)
    for name in _MOVING_FIELDS:
        rest.ClearField(name)
    for seat in rest.seats[:]:
        seat.ClearField("card_count")
    return rest.SerializeToString()


def _seat_fields(game: pb.Game) -> dict[str, Any]:
    require_seat(game)
    is_newcomer = not game.HasField("viewer_seat")
    seat = game.next_viewer_seat if is_newcomer else game.viewer_seat
    return {"seat": seat, "game_key": f"{game.game_id}/{seat}", "is_newcomer": is_newcomer}


def _table_fields(game: pb.Game) -> dict[str, Any]:
    seats = game.seats[:]
    return {
        "rules": _rules(game.rules),
        "dealer": game.dealer,
        "resigned": frozenset(n for n, seat in enumerate(seats) if seat.resigned),
        "result": codec.result_from_wire(game.result) if game.HasField("result") else None,
        "game_id": game.game_id,
        "table_id": game.table_id,
        "number": game.number,
        "next_game_id": game.next_game_id or None,
        "players": tuple(_player(seat.player) for seat in seats),
        "wins": tuple(seat.wins for seat in seats),
        "shown_up": frozenset(n for n, seat in enumerate(seats) if seat.shown_up),
        "connected": frozenset(n for n, seat in enumerate(seats) if seat.connected),
        "wants_next": frozenset(n for n, seat in enumerate(seats) if seat.wants_next),
        "declines_next": frozenset(n for n, seat in enumerate(seats) if seat.declines_next),
        "departures": tuple(map(_departure, seats)),
        "clock_stopped": game.clock_stopped,
        "turn_time_left": _duration(game, "turn_time_left"),
        "turn_timeout": _duration(game, "turn_timeout"),
        "time_bank": _duration(game, "time_bank"),
        "time_banks_left": tuple(_duration(seat, "time_bank_left") for seat in seats),
        "resign_after_timeouts": game.resign_after_timeouts or None,
        "bot_pace": _duration(game, "bot_pace"),
        "show_up_timeout": _duration(game, "show_up_timeout"),
        "show_up_deadline": _time(game, "show_up_deadline"),
        "next_game_policy": _POLICIES.get(game.next_game_policy, "unknown"),
        "next_players": tuple(
            _player(seat.next_player) if seat.HasField("next_player") else None for seat in seats
        ),
        "deal_kind": codec.DEAL_KINDS.get(game.deal_kind, "unknown"),
        "commitment": game.commitment or None,
        "seed": game.seed or None,
        "abort_cause": _ABORT_CAUSES.get(game.result.abort_cause, "unknown"),
    }
