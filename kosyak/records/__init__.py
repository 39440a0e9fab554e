"""Finished games as JSON that anyone can read, replay and check with no server."""

from kosyak.records._json import MAX_RECORD_BYTES
from kosyak.records._parts import (
    DealKind,
    Departure,
    Mover,
    RecordedMove,
    RecordedPlayer,
    RecordError,
)
from kosyak.records._record import Record

__all__ = [
    "MAX_RECORD_BYTES",
    "DealKind",
    "Departure",
    "Mover",
    "Record",
    "RecordError",
    "RecordedMove",
    "RecordedPlayer",
]
