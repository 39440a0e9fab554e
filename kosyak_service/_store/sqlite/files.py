"""The files of a SQLite store: where they may lie, who may read them, and their lock."""

import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from kosyak_service._base.settings import StartupError

APPLICATION_ID = int.from_bytes(b"KSYK")
_OLDEST_SQLITE = (3, 35)
# In the file's header: see https://sqlite.org/fileformat.html
_MODE_OFFSET, _WAL_MODE = 18, b"\2"
_PLAIN_PATH = re.compile(r"(?!-$)[\w .~/\\-]+")


def refuse_an_old_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StartupError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Kosyak needs 3.35 or later: "
            "install a newer Python, or give --store postgresql://..."
        )


def path_of(store: str) -> Path:
    """The file that `--store` names. A mistyped database address must never become one."""
    is_surely_a_path = Path(store).is_absolute() or store.startswith(("./", "../", ".\\"))
    if not (is_surely_a_path or _PLAIN_PATH.fullmatch(store) or os.path.lexists(store)):
        # Not quoted, since it may hold a password.
        raise StartupError(
            "--store is not a plain file name: "
            "give postgresql://USER@HOST/DATABASE, or begin a file's name with ./"
        )
    # Path's own methods raise RuntimeError for an unknown ~user or a loop of links.
    return Path(os.path.realpath(os.path.expanduser(store)))  # noqa: PTH111


def side_file(path: Path, kind: str) -> Path:
    return Path(f"{path}-{kind}")


def refuse_if_mounted_alone(path: Path) -> None:
    # `os.path.ismount` does not see a mount that stays on one file system.
    with suppress(FileNotFoundError):
        mounts = Path("/proc/self/mountinfo").read_bytes().splitlines()
        escaped = re.sub(rb"[ \t\n\\]", lambda char: b"\\%03o" % ord(char[0]), bytes(path))
        if path.is_file() and any(mount.split(b" ")[4] == escaped for mount in mounts):
            raise StartupError(
                f"{path} is mounted by itself, so its latest moves, which are in the -wal file "
                "beside it, would be lost with the container: mount its folder instead"
            )


def refuse_a_foreign_log(path: Path) -> None:
    """SQLite applies any -wal file that lies beside a store, which would corrupt a backup.

    A backup is not in WAL mode, so no such file can be its own. Call this before connecting, since
    closing a file drops all of a process's locks on it.
    """
    log = side_file(path, "wal")
    if not (log.exists() and log.stat().st_size):
        return
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.read(_MODE_OFFSET + 1)[_MODE_OFFSET:] == _WAL_MODE:
            return
    raise StartupError(
        f"{log} is left from a store that was replaced, and would corrupt {path.name}: "
        "move it away, or put the backup in place with kosyak restore"
    )


def lock(path: Path) -> sqlite3.Connection:
    """Keeps every server off the store until it is closed."""
    # The lock is a second database: that is portable, ends with the process, and allows backups.
    holder = sqlite3.connect(
        side_file(path, "lock"), timeout=0, isolation_level=None, check_same_thread=False
    )
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        holder.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise StartupError(
            f"another server is using {path}: stop it, or choose another --store"
        ) from None
    return holder


def keep_private(path: Path) -> None:
    """The files hold live hands. SQLite gives a new side file the mode of the store."""
    for file in (path, *(side_file(path, kind) for kind in ("wal", "shm", "lock"))):
        if file.exists() and file.stat().st_mode & 0o077:
            try:
                file.chmod(0o600)
            except PermissionError:
                raise StartupError(
                    f"other users can read {file}, which holds live hands: "
                    "give it to the server's user with chown"
                ) from None
