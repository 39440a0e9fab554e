"""A game as the listing and its record show it."""

from dataclasses import replace
from datetime import UTC

from google.protobuf.message import DecodeError

from kosyak.internal import codec
from kosyak.records import Record, RecordedPlayer
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._observe.faults import as_refusal
from kosyak_service._table.encoding import events, stored_pb2
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import split_game_id
from kosyak_service._table.present import decode

_RECORDED_EVENTS = {"game_started", "card_played", "pile_taken", "seat_resigned"}


def facts(log: GameLog) -> pb.GameSummary:
    """The stored part of a game's summary. It changes when a seat leaves, and at the end."""
    setup, stored = log.setup, log.setup.stored()
    known = pb.GameSummary(
        game_id=setup.game_id,
        table_id=setup.table_id,
        number=setup.number,
        state=pb.GAME_STATE_FINISHED if log.game.result else pb.GAME_STATE_LIVE,
        rules=stored.rules,
        deal_kind=stored.deal_kind,
    )
    for seat, wins in enumerate(log.wins()):
        known.seats.add(wins=wins, departure=log.departure(seat))
    known.create_time.FromMicroseconds(log.created_at)
    if log.game.result:
        known.turn = log.game.turn
        known.result.CopyFrom(log.outcome().result)
        known.end_time.FromMicroseconds(log.active_at)
    return known


def for_the_feed(facts: pb.GameSummary) -> bytes:
    """The feed's entry, which outlasts the game's deletion. It clears the hands in `facts`."""
    facts.result.ClearField("hands")
    return facts.SerializeToString()


def read_facts(game_id: str, encoded: bytes) -> pb.GameSummary:
    try:
        return pb.GameSummary.FromString(encoded)
    except DecodeError as error:
        # One damaged game must not stop a listing or the feed.
        as_refusal(error, game_id=game_id)
        table_id, number = split_game_id(game_id)
        return pb.GameSummary(game_id=game_id, table_id=table_id, number=number)


def summary(
    game_id: str,
    facts: bytes,
    setup: bytes | None,
    turn: int | None,
    seat: int | None,
    present: bytes | None,
    downtime: int,
) -> pb.GameSummary:
    """From a game's stored columns. A live one has a `turn` and a `seat`."""
    game = read_facts(game_id, facts)
    if setup is None:
        game.deleted = True
        return game
    if turn and seat is not None:
        game.turn, game.seat_to_move = turn, seat
    try:
        stored = stored_pb2.Setup.FromString(setup)
        clock, _ = decode(present)
    except DecodeError as error:
        as_refusal(error, game_id=game_id)
        return game
    game.players.extend(stored.players)
    game.host_data.CopyFrom(stored.host_data)
    clock.show_deadline(game, downtime)
    return game


def record(log: GameLog) -> str:
    stored = log.setup.stored()
    untimed = Record.of(
        log.game,
        game_id=log.setup.game_id,
        players=[
            RecordedPlayer(player.name, player.bot, codec.DEPARTURES.get(log.departure(seat)))
            for seat, player in enumerate(stored.players)
        ],
        deal_kind=codec.DEAL_KINDS[stored.deal_kind],
        seed=stored.seed or None,
        movers=[codec.MOVERS[turn.mover] for turn in log.turns],
    )
    dealt_at, *times = (
        event.time.ToDatetime(UTC)
        for event in events.decoded(events.joined(log.events))
        if event.WhichOneof("kind") in _RECORDED_EVENTS
    )
    moves = (replace(made, time=time) for made, time in zip(untimed.moves, times, strict=True))
    return replace(untimed, deal_time=dealt_at, moves=tuple(moves)).to_json()
