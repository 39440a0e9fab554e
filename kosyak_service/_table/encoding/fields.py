"""Protobuf by concatenation: two encoded messages, joined, decode as their merger.

So what is the same for every viewer is encoded once, and a reply is a join of ready parts.
"""

from collections.abc import Callable
from functools import lru_cache


def _varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def number(field_number: int) -> Callable[[int], bytes]:
    """Gives the encoder of a uint32 field."""
    return lru_cache(2048)(lambda value: _varint(field_number << 3) + _varint(value))


def heading(field_number: int) -> Callable[[int], bytes]:
    """Gives the encoder of what goes before a message or a text of some length in that field."""
    return lru_cache(2048)(lambda length: _varint(field_number << 3 | 2) + _varint(length))
