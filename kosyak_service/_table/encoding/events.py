"""A game's events. Each is kept as an encoded StreamEventsResponse with that one event."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter

from kosyak.engine import CardPlayed, GameEnded, Happening
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._table.encoding.fields import embed, number

_SEQUENCE = pb.Event.SEQUENCE_FIELD_NUMBER
_EVENTS = pb.StreamEventsResponse.EVENTS_FIELD_NUMBER


def kinds_of(happenings: Sequence[Happening], mover: pb.Mover.ValueType) -> list[pb.Event]:
    """Events that lack only their place in the log. They are shared, so never change one."""
    cause, *effects = happenings
    # An end or a taken pile is rarely seen twice, and would only crowd the cache.
    is_common = type(cause) is CardPlayed and type(happenings[-1]) is not GameEnded
    encode = _kind_of if is_common else _kind_of.__wrapped__
    return [encode(cause, mover), *map(encode, effects)]


def placed(
    kinds: Iterable[pb.Event], after: int, time: int, turn: int, next_seat: int | None
) -> list[bytes]:
    """Encodes them as the events that follow the sequence `after`."""
    shared = pb.Event(turn=turn, next_seat=next_seat)
    stamp = shared.time
    stamp.seconds, stamp.nanos = time // 1_000_000, time % 1_000_000 * 1000
    place = shared.SerializeToString()
    return [
        embed(_EVENTS, number(_SEQUENCE, sequence) + place + kind.SerializeToString())
        for sequence, kind in enumerate(kinds, after + 1)
    ]


def encoded(event: pb.Event) -> bytes:
    return embed(_EVENTS, event.SerializeToString())


def joined(events: Iterable[bytes]) -> bytes:
    return b"".join(events)


def decoded(events: bytes) -> list[pb.Event]:
    """The events in order of sequence, in whatever order their bytes were joined."""
    return sorted(pb.StreamEventsResponse.FromString(events).events, key=attrgetter("sequence"))


# Large enough for every two-player discard.
@lru_cache(maxsize=8192)
def _kind_of(happening: Happening, mover: pb.Mover.ValueType = pb.MOVER_UNSPECIFIED) -> pb.Event:
    event = codec.happening_to_wire(happening)
    event.mover = mover
    return event
