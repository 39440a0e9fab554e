"""Reads and writes records."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from kosyak.internal.terminal import Failure
from kosyak.records import MAX_RECORD_BYTES, Record, RecordError


def save_record(text: str, file: Path) -> None:
    try:
        file.write_bytes(text.encode())
    except OSError as error:
        raise Failure(f"cannot write {file}: {error.strerror}") from None


@contextmanager
def opened_record(file: str) -> Iterator[Record]:
    """Any fault of the record, also one found inside the block, is blamed on the file."""
    name = "standard input" if file == "-" else file
    if file == "-" and sys.stdin is None:
        raise Failure("standard input is closed")
    try:
        with click.open_file(file, "rb") as stream:
            data = stream.read(MAX_RECORD_BYTES + 1)
    except OSError as error:
        raise Failure(f"{name}: {error.strerror}") from None
    try:
        yield Record.from_json(data)
    except RecordError as error:
        raise Failure(f"{name}: {error}") from None
