"""The column `present`: a table's clock and connections, which its events do not tell."""

from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.turn_clock import TurnClock

Connections = frozenset[tuple[int, int]]
"""Each is a seat, and the server to which it is connected."""


def encode(clock: TurnClock, connections: Connections) -> bytes:
    stored = stored_pb2.Present(
        active_at=clock.active_at,
        began_at=clock.began_at,
        deadline=clock.deadline,
        time_left=clock.time_left,
        is_for_showing_up=clock.is_for_showing_up,
        extensions=clock.extensions,
        banks=clock.banks or None,
        bot_claimed_until=clock.bot_claimed_until,
    )
    for seat, server in connections:
        stored.connections.add(seat=seat, server=server)
    return stored.SerializeToString()


def decode(encoded: bytes | None) -> tuple[TurnClock, Connections]:
    stored = stored_pb2.Present.FromString(encoded or b"")
    clock = TurnClock(
        active_at=stored.active_at,
        began_at=stored.began_at,
        deadline=stored.deadline if stored.HasField("deadline") else None,
        time_left=stored.time_left if stored.HasField("time_left") else None,
        is_for_showing_up=stored.is_for_showing_up,
        extensions=stored.extensions,
        banks=tuple(stored.banks),
        bot_claimed_until=stored.bot_claimed_until,
    )
    return clock, frozenset((each.seat, each.server) for each in stored.connections)
