"""Reads records, and writes files without replacing any."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import click

from kosyak.internal.terminal import Failure, printable
from kosyak.records import MAX_RECORD_BYTES, Record, RecordError


def write_new(file: Path, text: str) -> None:
    """Fails if the file exists."""
    if not _created(file, text):
        raise Failure(f"{file} already exists: delete it, or choose another name")


def write_numbered(file: Path, text: str) -> Path:
    """Writes the first of `game.json`, `game-2.json` and so on that is free, and gives it."""
    attempt, numbers = file, count(2)
    while not _created(attempt, text):
        attempt = file.with_stem(f"{file.stem}-{next(numbers)}")
    return attempt


def _created(file: Path, text: str) -> bool:
    try:
        # A pipe or a device, such as /dev/stdout, holds nothing that could be lost.
        with file.open("ab" if file.is_fifo() or file.is_char_device() else "xb") as stream:
            stream.write(text.encode())
    except FileExistsError:
        return False
    except OSError as error:
        raise Failure(f"cannot write {file}: {error.strerror}") from None
    return True


def save_record(text: str, file: Path) -> None:
    """Each game of a sitting gets a file of its own."""
    click.echo(printable(f"The record is in {write_numbered(file, text)}."))


def is_folder(path: str) -> bool:
    # Path would take a blank for this folder, and raise an error for a name that is too long.
    return path != "-" and os.path.isdir(path)  # noqa: PTH112


def records_in(folder: str) -> list[str]:
    """Its JSON files, and there must be one. It may be a contest's `--save` folder."""
    try:
        entries = {entry.name: entry for entry in Path(folder).iterdir()}
        if "games" in entries or "index.html" in entries:
            entries.pop("results.json", None)
        games = list(entries["games"].iterdir()) if is_folder(f"{folder}/games") else []
    except OSError as error:
        raise Failure(f"{error.filename}: {error.strerror}") from None
    # macOS leaves a hidden ._game.json beside each file in an archive.
    files = [
        str(file)
        for file in (*entries.values(), *games)
        if file.suffix.lower() == ".json" and not file.name.startswith(".")
    ]
    if not files:
        raise Failure(f"{folder} holds no record: no .json file is in it, or in its games/")
    return sorted(files)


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
