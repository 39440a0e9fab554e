"""`kosyak backup`."""

import os
import signal
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

from kosyak.internal.terminal import Failure, printable
from kosyak_service._misreadings import check_store
from kosyak_service._settings import Settings


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--store",
    default=Settings.store,
    show_default=True,
    envvar="KOSYAK_STORE",
    show_envvar=True,
    help="The SQLite file to copy.",
)
def backup(file: Path, store: str) -> None:
    """Copy a SQLite store to a new FILE, even while it is in use.

    The copy is the store as it was at one moment, and a server can run on it as it is.
    It holds live games' secrets, so only its owner can read it.
    """
    with closing(_open_store(store)) as source:
        try:
            with _whole_or_absent(file) as draft:
                source.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(draft)])
        except FileExistsError:
            raise Failure(
                f"{file} exists, and a backup never overwrites: name a new file"
            ) from None
        except OSError as error:
            raise Failure(f"cannot write {file}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise Failure(f"cannot copy {store} to {file}: {error}") from None
    click.echo(printable(f"Copied {store} to {file} ({file.stat().st_size:,} bytes)"))


def _open_store(store: str) -> sqlite3.Connection:
    # Imported here so that `kosyak --help` does not load the server.
    from kosyak_service._store.sqlite import APPLICATION_ID

    check_store(store)
    if "://" in store:  # Not quoted, since it may hold a password.
        raise Failure("--store is a URL, not a SQLite file: back up PostgreSQL with pg_dump")
    if store in ("memory", ":memory:"):
        raise Failure("--store memory keeps nothing on disk, so there is nothing to copy")
    try:
        path = Path(store).expanduser().resolve()
        path.open("rb").close()  # Unlike SQLite, this says why a file cannot be opened.
        source = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        [(application,)] = source.execute("PRAGMA application_id")
    except (OSError, RuntimeError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Failure(f"cannot read the store {store}: {cause}") from None
    if application != APPLICATION_ID:
        source.close()
        raise Failure(f"{store} is not a Kosyak store")
    return source


@contextmanager
def _whole_or_absent(file: Path) -> Iterator[Path]:
    """Gives an empty, owner-only draft, which becomes `file` once it is whole and on disk."""
    if os.path.lexists(file):
        raise FileExistsError
    # Otherwise `kill` would leave the draft behind.
    on_kill = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix=".kosyak-backup-", dir=file.parent) as folder:
            draft = Path(folder, "draft").absolute()
            draft.touch(0o600)
            yield draft
            _sync(draft)
            try:
                file.hardlink_to(draft)  # Unlike a rename, it refuses a name that is taken.
            except OSError:
                # It is taken, or this file system has no links.
                file.touch(0o600, exist_ok=False)
                draft.replace(file)
    finally:
        signal.signal(signal.SIGTERM, on_kill)
    with suppress(OSError):  # Not every system can sync a folder.
        _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
