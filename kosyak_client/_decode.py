"""Protobuf replies to plain values.

A newer server may send enum values that this version does not know. They become "unknown", and a
card or an event that cannot be read is left out.
"""

from collections.abc import Iterable
from datetime import UTC
from typing import Any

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
    GameView,
    InvitationAccepted,
    Player,
    SeatChanged,
    SeatShownUp,
    SeatSummary,
    SeatView,
    TableHappening,
    TokenReplaced,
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
_DEPARTURES: dict[int, Departure | None] = {
    pb.DEPARTURE_UNSPECIFIED: None,
    pb.DEPARTURE_RESIGNED: "resigned",
    pb.DEPARTURE_TIMED_OUT: "timed_out",
    pb.DEPARTURE_NEVER_CAME: "never_came",
    pb.DEPARTURE_REMOVED: "removed",
}


def history_in(events: Iterable[pb.Event]) -> tuple[Happening, ...]:
    return tuple(filter(None, map(codec.happening_from_wire, events)))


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


def game_view(game: pb.Game, history: tuple[Happening, ...]) -> GameView:
    return GameView(**_public_fields(game), history=history)


def seat_view(game: pb.Game, history: tuple[Happening, ...]) -> SeatView:
    require_seat(game)
    is_newcomer = not game.HasField("viewer_seat")
    seat = game.next_viewer_seat if is_newcomer else game.viewer_seat
    return SeatView(
        **_public_fields(game),
        history=history,
        seat=seat,
        game_key=f"{game.game_id}/{seat}",
        is_newcomer=is_newcomer,
        hand=codec.cards_from_wire(game.hand),
        legal_moves=codec.legal_moves_from_wire(game),
    )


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
        turn_deadline=game.turn_deadline.ToDatetime(UTC) if has("turn_deadline") else None,
        rules=_rules(game.rules) if has("rules") else None,
        deal_kind=codec.DEAL_KINDS.get(game.deal_kind, "unknown") if game.deal_kind else None,
        show_up_deadline=game.show_up_deadline.ToDatetime(UTC) if has("show_up_deadline") else None,
        seats=tuple(SeatSummary(seat.wins, _departure(seat)) for seat in game.seats),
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


def _public_fields(game: pb.Game) -> dict[str, Any]:
    has, seats = game.HasField, list(game.seats)
    return {
        "rules": _rules(game.rules),
        "dealer": game.dealer,
        "turn": game.turn,
        "seat_to_move": game.seat_to_move if has("seat_to_move") else None,
        "card_counts": tuple(seat.card_count for seat in seats),
        "resigned": frozenset(n for n, seat in enumerate(seats) if seat.resigned),
        "pile": codec.plays_from_wire(game.pile),
        "discarded_count": game.discarded_count,
        "quiet_turns": game.quiet_turns,
        "result": codec.result_from_wire(game.result) if has("result") else None,
        "game_id": game.game_id,
        "table_id": game.table_id,
        "number": game.number,
        "next_game_id": game.next_game_id or None,
        "sequence": game.sequence,
        "players": tuple(_player(seat.player) for seat in seats),
        "wins": tuple(seat.wins for seat in seats),
        "shown_up": frozenset(n for n, seat in enumerate(seats) if seat.shown_up),
        "connected": frozenset(n for n, seat in enumerate(seats) if seat.connected),
        "wants_next": frozenset(n for n, seat in enumerate(seats) if seat.wants_next),
        "departures": tuple(map(_departure, seats)),
        "clock_stopped": game.clock_stopped,
        "turn_time_left": game.turn_time_left.ToTimedelta() if has("turn_time_left") else None,
        "turn_timeout": game.turn_timeout.ToTimedelta() if has("turn_timeout") else None,
        "turn_deadline": game.turn_deadline.ToDatetime(UTC) if has("turn_deadline") else None,
        "time_bank": game.time_bank.ToTimedelta() if has("time_bank") else None,
        "time_banks_left": tuple(
            seat.time_bank_left.ToTimedelta() if seat.HasField("time_bank_left") else None
            for seat in seats
        ),
        "resign_after_timeouts": game.resign_after_timeouts or None,
        "bot_pace": game.bot_pace.ToTimedelta() if has("bot_pace") else None,
        "show_up_timeout": game.show_up_timeout.ToTimedelta() if has("show_up_timeout") else None,
        "show_up_deadline": game.show_up_deadline.ToDatetime(UTC)
        if has("show_up_deadline")
        else None,
        "next_game_policy": _POLICIES.get(game.next_game_policy, "unknown"),
        "next_players": tuple(
            _player(seat.next_player) if seat.HasField("next_player") else None for seat in seats
        ),
        "deal_kind": codec.DEAL_KINDS.get(game.deal_kind, "unknown"),
        "commitment": game.commitment or None,
        "seed": game.seed or None,
        "abort_cause": _ABORT_CAUSES.get(game.result.abort_cause, "unknown"),
    }
