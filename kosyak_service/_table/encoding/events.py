"""A game's events. Each is kept as an encoded StreamEventsResponse with that one event."""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

from google.protobuf.timestamp_pb2 import Timestamp

from kosyak.engine import CardPlayed, GameEnded, Happening
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding import stored_pb2
from kosyak_service._table.encoding.fields import heading, number

_event = heading(pb.StreamEventsResponse.EVENTS_FIELD_NUMBER)
_sequence, _time = number(pb.Event.SEQUENCE_FIELD_NUMBER), heading(pb.Event.TIME_FIELD_NUMBER)


def kinds_of(happenings: Sequence[Happening], mover: pb.Mover.ValueType) -> Sequence[bytes]:
    """Encoded events that lack only their place in the log."""
    # An end or a taken pile is rarely seen twice, and would only crowd the cache.
    is_common = type(happenings[0]) is CardPlayed and type(happenings[-1]) is not GameEnded
    return (_kinds_of if is_common else _kinds_of.__wrapped__)(happenings, mover)


def placed(
    kinds: Iterable[bytes], after: int, time: int, turn: int, next_seat: int | None
) -> tuple[bytes, ...]:
    """Makes them the events that follow the sequence `after`.

    The fields are in protobuf's own order, so that an event has the same checksum after a load.
    """
    stamp = Timestamp()
    stamp.seconds, stamp.nanos = time // 1_000_000, time % 1_000_000 * 1000
    when, placed = stamp.SerializeToString(), []
    place = _time(len(when)) + when + _whose_turn(turn, next_seat)
    for sequence, kind in enumerate(kinds, after + 1):
        event = _sequence(sequence) + place + kind
        placed.append(_event(len(event)) + event)
    return tuple(placed)


def encoded(event: pb.Event) -> bytes:
    return _event(event.ByteSize()) + event.SerializeToString()


def joined(events: Iterable[bytes]) -> bytes:
    return b"".join(events)


def packed(events: Iterable[bytes]) -> bytes:
    return stored_pb2.Events(packed=[zlib.compress(joined(events))]).SerializeToString()


def decoded(events: bytes, from_sequence: int = 0) -> list[pb.Event]:
    """Each event once and in order, however the plain and the packed ones were joined."""
    stored = stored_pb2.Events.FromString(events)
    stored.MergeFromString(joined(map(zlib.decompress, stored.packed)))
    by_sequence = {event.sequence: event for event in stored.plain[:]}
    return [by_sequence[sequence] for sequence in sorted(by_sequence) if sequence >= from_sequence]


@lru_cache(maxsize=4096)
def _whose_turn(turn: int, next_seat: int | None) -> bytes:
    return pb.Event(turn=turn, next_seat=next_seat).SerializeToString()


# Large enough for every two-player discard.
@lru_cache(maxsize=8192)
def _kinds_of(happenings: Sequence[Happening], mover: pb.Mover.ValueType) -> Sequence[bytes]:
    kinds = [*map(codec.happening_to_wire, happenings)]
    kinds[0].mover = mover
    return [kind.SerializeToString() for kind in kinds]
