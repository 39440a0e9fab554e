"""A game as the listing and its record show it."""

from kosyak.internal import codec
from kosyak.records import Record, RecordedPlayer
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.game_log import GameLog


def summary(log: GameLog) -> bytes:
    """An encoded `GameSummary` without what a deletion must erase."""
    setup = log.setup
    bare = pb.GameSummary(game_id=setup.game_id, table_id=setup.table_id, number=setup.number)
    bare.create_time.FromMicroseconds(log.created_at)
    bare.state = pb.GAME_STATE_FINISHED if log.game.result else pb.GAME_STATE_LIVE
    if log.game.result:
        bare.result.CopyFrom(log.outcome().result)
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
        movers=[codec.MOVERS[turn.mover] for turn in log.turns],
    ).to_json()
