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
    known = {field.name: value for field, value in stored.ListFields()}
    connections = frozenset((each.seat, each.server) for each in known.pop("connections", ()))
    known.pop("format_3_clock", None)
    known["banks"] = tuple(stored.banks)
    return TurnClock(**known), connections
