"""Protobuf by concatenation: two encoded messages, joined, decode as their merger.

So what is the same for every viewer is encoded once, and a reply is a join of ready parts.
"""

from functools import lru_cache


def _varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def embed(field_number: int, message: bytes) -> bytes:
    """An encoded message as a field of another."""
    return _head(field_number, len(message)) + message


@lru_cache(maxsize=8192)
def _head(field_number: int, length: int) -> bytes:
    return _varint(field_number << 3 | 2) + _varint(length)


@lru_cache(maxsize=8192)
def number(field_number: int, value: int) -> bytes:
    """A uint32 field."""
    return _varint(field_number << 3) + _varint(value)
