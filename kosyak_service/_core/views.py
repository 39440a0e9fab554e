"""All that leaves the server of a game. Only `_private` ever encodes a live hand."""

from functools import lru_cache

from kosyak.engine import PASS
from kosyak.internal import codec
from kosyak.records import Record, RecordedPlayer
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._core.encoding import embed
from kosyak_service._core.game_log import GameLog
from kosyak_service._core.game_setup import game_id_of

_IN_HAND = {c: pb.Game(hand=[wire]).SerializeToString() for c, wire in codec.WIRE_CARDS.items()}
_ON_PILE = {m: pb.Game(pile=[wire]).SerializeToString() for m, wire in codec.WIRE_PLAYS.items()}
_LEGAL = {
    move: pb.Game(legal_plays=[wire]).SerializeToString() for move, wire in codec.WIRE_PLAYS.items()
} | {PASS: pb.Game(can_pass=True).SerializeToString()}
_VIEWER = [pb.Game(viewer_seat=seat).SerializeToString() for seat in range(5)]


def game_view(log: GameLog, seat: int | None, latest_game_id: str, up_since: int) -> bytes:
    """An encoded `Game`, for a seat or for anyone else."""
    if log.public_view is None:
        log.public_view = _public(log)
    view, setup = log.public_view, log.setup
    if latest_game_id != setup.game_id:
        successor = game_id_of(setup.table_id, setup.number + 1)
        view += pb.Game(next_game_id=successor).SerializeToString()
    if deadline := log.deadline(up_since):
        part = pb.Game()
        part.turn_deadline.FromMicroseconds(deadline)
        view += part.SerializeToString()
    return view if seat is None else view + _private(log, seat)


def summary(log: GameLog) -> bytes:
    """An encoded `GameSummary` without what a deletion must erase."""
    setup = log.setup
    bare = pb.GameSummary(game_id=setup.game_id, table_id=setup.table_id, number=setup.number)
    bare.create_time.FromMicroseconds(log.created_at)
    bare.state = pb.GAME_STATE_FINISHED if log.game.result else pb.GAME_STATE_LIVE
    if result := _result(log):
        bare.result.CopyFrom(result)
        bare.end_time.FromMicroseconds(log.active_at)
    return bare.SerializeToString()


def record(log: GameLog) -> str:
    stored = log.setup.stored()
    return Record.of(
        log.game,
        game_id=log.setup.game_id,
        players=[RecordedPlayer(player.name, player.bot) for player in stored.players],
        deal_kind=codec.DEAL_KINDS[stored.deal_kind],
        seed=stored.seed or None,
        movers=[codec.MOVERS[mover] for mover in log.movers],
    ).to_json()


def _private(log: GameLog, seat: int) -> bytes:
    game = log.game
    hand = b"".join(map(_IN_HAND.__getitem__, game.hands[seat]))
    if seat != game.seat_to_move or seat in game.resigned:
        return _VIEWER[seat] + hand
    return _VIEWER[seat] + hand + b"".join(map(_LEGAL.__getitem__, game.legal_moves))


def _public(log: GameLog) -> bytes:
    game, setup = log.game, log.setup
    progress = pb.Game(
        sequence=len(log.events),
        turn=game.turn,
        seat_to_move=game.seat_to_move,
        discarded_count=game.discarded_count,
        quiet_turns=game.quiet_turns,
    )
    if result := _result(log):
        progress.result.CopyFrom(result)
        progress.seed = setup.stored().seed
    parts = [setup.game_part, progress.SerializeToString(), *map(_ON_PILE.__getitem__, game.pile)]
    for seat, wins in enumerate(setup.wins(game.result)):
        standing = _standing(
            len(game.hands[seat]), seat in game.resigned, wins, log.has_shown_up(seat)
        )
        parts.append(embed(pb.Game.SEATS_FIELD_NUMBER, setup.seat_parts[seat] + standing))
    return b"".join(parts)


@lru_cache(maxsize=4096)
def _standing(card_count: int, resigned: bool, wins: int, shown_up: bool) -> bytes:
    seat = pb.Seat(card_count=card_count, resigned=resigned, wins=wins, shown_up=shown_up)
    return seat.SerializeToString()


def _result(log: GameLog) -> pb.Result | None:
    if log.game.result is None:
        return None
    result = codec.result_to_wire(log.game.result)
    result.abort_cause = log.abort_cause
    return result
