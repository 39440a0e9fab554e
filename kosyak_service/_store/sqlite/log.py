"""SQLite's write-ahead log, the `-wal` file. We make its checkpoints, to do two things at each.

**Mark the log as this file's.** SQLite applies whatever log lies beside a file, which corrupts a
backup that was copied over a crashed store. So a random mark goes into the file with each
checkpoint, and the log that follows begins by naming it.

**Blank the unused middle of each page that was written.** When SQLite moves a row to another page,
it may leave a copy there, which `secure_delete` never clears. The only SQL that does is VACUUM,
which stops all games while it rewrites the whole store.

Both rest on the format at https://sqlite.org/fileformat.html, which SQLite promises to keep.
"""

import os
import re
import sqlite3
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from kosyak_service._base.settings import StartupError
from kosyak_service._store.sqlite.files import side_file

# About the 1,000 pages after which SQLite would make one.
_ROWS_A_CHECKPOINT = 500
# No text holds the first byte, so no player can forge a mark.
_FOLLOWS = b"\xffkosyak log follows "
_MARK_BYTES = 16
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # page size, salt
_FRAME_HEADER = struct.Struct(">I4x8s8x")  # page number, salt
_FRAMES_A_READ = 64
_HEADER_BYTES_OF_PAGE_KIND = {2: 12, 5: 12, 10: 8, 13: 8}
# From here on, a page that begins with a page number could pass for one of those kinds.
_MOST_PAGES = 2**25


def refuse_a_foreign_log(path: Path) -> None:
    """Call it before connecting: closing a file drops all of a process's locks on it."""
    log_path = side_file(path, "wal")
    if not log_path.exists():
        return
    with log_path.open("rb", 0) as log, path.open("rb", 0) if path.exists() else BytesIO() as file:
        header = _read(log, 0, _LOG_HEADER.size)
        # A header that changes meanwhile is that of a running server.
        if not _may_follow(log, file) and header == _read(log, 0, _LOG_HEADER.size):
            raise StartupError(
                f"{log_path} is left from a store that was replaced, and would corrupt "
                f"{path.name}: move it away, or put the backup in place with kosyak restore"
            )


def _may_follow(log: BinaryIO, file: BinaryIO) -> bool:
    mark = re.compile(re.escape(_FOLLOWS) + b"(.{%d})" % _MARK_BYTES, re.DOTALL)
    is_in_wal_mode, has_marks = _read(file, 18, 1) == b"\2", False
    for number, page in _pages_in(log):
        if not is_in_wal_mode:
            return False
        if found := mark.search(page):
            if found[1] in _read(file, (number - 1) * len(page), len(page)):
                return True
            has_marks = True
    return not has_marks


class Log:
    """Only for the thread of the connection that writes. Close it after every connection."""

    def __init__(self, path: Path, writer: sqlite3.Connection) -> None:
        self._sqlite = writer
        self._rows_at_checkpoint = 0
        if self._ask("PRAGMA journal_mode") != "wal":
            # It is new, or a backup.
            writer.execute("DROP TABLE IF EXISTS kosyak_checkpoint")
        writer.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
        self._is_new_to_us = not self._ask(
            "SELECT count(*) FROM sqlite_master WHERE name = 'kosyak_checkpoint'"
        )
        # Now, while there are descriptors to spare.
        self._file, self._log = path.open("r+b", 0), side_file(path, "wal").open("rb", 0)

    def close(self) -> None:
        self._file.close()
        self._log.close()

    @property
    def is_due(self) -> bool:
        return self._sqlite.total_changes - self._rows_at_checkpoint >= _ROWS_A_CHECKPOINT

    def checkpoint(self, *, and_empty: bool = False) -> bool:
        """False if it gave way to a reader, such as a backup, which would hold up every game."""
        # The checkpoint still syncs. The marks need no syncs of their own, to hold up moves.
        self._sqlite.execute("PRAGMA synchronous = NORMAL")
        try:
            return self._checkpoint(and_empty)
        finally:
            self._sqlite.execute("PRAGMA synchronous = FULL")

    def _checkpoint(self, and_empty: bool) -> bool:
        sqlite = self._sqlite
        if not self._is_new_to_us:
            sqlite.execute(f"UPDATE kosyak_checkpoint SET mark = randomblob({_MARK_BYTES})")
        self._rows_at_checkpoint = sqlite.total_changes
        others_writes = self._ask("PRAGMA data_version")
        [(was_blocked, frames, copied)] = sqlite.execute("PRAGMA wal_checkpoint(PASSIVE)")
        if was_blocked or copied < frames:
            return False
        with sqlite:
            # With the whole log copied and this lock held, nobody else can write to the file.
            sqlite.execute("BEGIN IMMEDIATE")
            if others_writes != self._ask("PRAGMA data_version"):
                return False
            self._blank_what_was_written(must_sync=and_empty or self._is_new_to_us)
            if self._is_new_to_us:
                sqlite.execute("CREATE TABLE kosyak_checkpoint (mark BLOB, follows BLOB)")
                sqlite.execute("INSERT INTO kosyak_checkpoint DEFAULT VALUES")
        if self._is_new_to_us:
            self._is_new_to_us = False
            return self._checkpoint(and_empty)
        is_done = not and_empty or self._empty()
        follows = _FOLLOWS + self._ask("SELECT mark FROM kosyak_checkpoint")
        sqlite.execute("UPDATE kosyak_checkpoint SET follows = ?", [follows])
        return is_done

    def _blank_what_was_written(self, *, must_sync: bool) -> None:
        size, count = self._ask("PRAGMA page_size"), self._ask("PRAGMA page_count")
        if count >= _MOST_PAGES or self._ask("PRAGMA auto_vacuum"):
            return
        in_log = {number for number, _ in _pages_in(self._log)}
        for number in range(1, count + 1) if self._is_new_to_us else in_log:
            _blank_the_gap(self._file, (number - 1) * size, size)
        if must_sync:
            os.fsync(self._file.fileno())

    def _empty(self) -> bool:
        """The log and SQLite's cache still hold the pages as they were."""
        self._sqlite.executescript("PRAGMA shrink_memory; PRAGMA busy_timeout = 10")
        try:
            return not self._ask("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._sqlite.execute("PRAGMA busy_timeout = 2000")

    def _ask(self, sql: str) -> Any:
        return self._sqlite.execute(sql).fetchall()[0][0]


def _blank_the_gap(file: BinaryIO, offset: int, page_size: int) -> None:
    """Between a b-tree page's list of cells and their content. SQLite never reads it."""
    page = _read(file, offset, page_size)
    if page and (header_bytes := _HEADER_BYTES_OF_PAGE_KIND.get(page[0])):
        cells, content = struct.unpack_from(">HH", page, 3)
        start = header_bytes + 2 * cells
        gap = page[start : content or 65_536]
        if gap != (blank := bytes(len(gap))):
            file.seek(offset + start)
            file.write(blank)


def _pages_in(log: BinaryIO) -> Iterator[tuple[int, memoryview]]:
    """Each with its number. SQLite reuses the file, so older logs follow, with another salt."""
    if len(header := _read(log, 0, _LOG_HEADER.size)) < _LOG_HEADER.size:
        return
    page_size, salt = _LOG_HEADER.unpack(header)
    frame_size = _FRAME_HEADER.size + min(page_size, 65_536)
    while frames := memoryview(log.read(_FRAMES_A_READ * frame_size)):
        for start in range(0, len(frames) - frame_size + 1, frame_size):
            number, its_salt = _FRAME_HEADER.unpack_from(frames, start)
            if its_salt != salt or not number:
                return
            yield number, frames[start + _FRAME_HEADER.size : start + frame_size]


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)
