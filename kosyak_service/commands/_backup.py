"""`kosyak backup` and `kosyak restore`."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from kosyak.internal.parameters import FileName
from kosyak.internal.terminal import Failure, printable, stopping_in_good_order
from kosyak_service._base.settings import Settings
from kosyak_service._store.sqlite import files
from kosyak_service._store.sqlite.files import APPLICATION_ID, side_file

_AFTER_A_RESTORE = """\
Now start the server, and see to these:
  - Games that ended after the backup are live again, and their players may know every hand.
    Abort them.
  - A game's id can come again with another result. Correct the results that you keep.
  - Erased games and players are back, and replaced or revoked tokens work again.
    Repeat those calls."""

_store_option = click.option(
    "--store",
    default=Settings.store,
    show_default=True,
    envvar="KOSYAK_STORE",
    show_envvar=True,
    help="The server's SQLite file.",
)


@click.command()
@click.argument("file", type=FileName())
@_store_option
def backup(file: Path, store: str) -> None:
    """Copy a SQLite store to a new FILE, even while it is in use.

    The copy is the store as it was at one moment, and `kosyak restore` puts it back.
    It holds live games' secrets, so only its owner can read it.
    """
    with closing(_open(_path_of(store), f"the store {store}")) as source:
        try:
            if os.path.lexists(file):
                raise FileExistsError
            with _copy_of(source, file.parent) as copy:
                _name(copy, file)
        except FileExistsError:
            raise Failure(
                f"{file} exists, and a backup never overwrites: name a new file"
            ) from None
        except OSError as error:
            raise Failure(f"cannot write {file}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise Failure(f"cannot copy {store} to {file}: {error}") from None
    click.echo(printable(f"Copied {store} to {file} ({file.stat().st_size:,} bytes)"))


@click.command()
@click.argument("file", type=FileName())
@_store_option
def restore(file: Path, store: str) -> None:
    """Make the backup FILE the SQLite store. Stop the server first.

    The backup is checked, and stays as it is. The store that it replaces is kept in a new folder.
    """
    path = _path_of(store)
    files.refuse_if_mounted_alone(path)
    if path.is_dir():
        raise Failure(f"--store {store} is a folder: name the store's file in it")
    real = Path(os.path.realpath(file))
    # An immutable file needs no side files, so it may lie in a folder that is read-only.
    mode = "mode=ro" if side_file(real, "wal").exists() else "immutable=1"
    with closing(_open(real, f"the backup {file}", mode)) as source:
        try:
            _check(source, file)
            with closing(files.lock(path)), _copy_of(source, path.parent) as copy:
                source.close()
                _give_to_the_owner_of(path, copy, side_file(path, "lock"))
                kept = _set_aside(path)
                _name(copy, path)
        except (OSError, sqlite3.Error) as error:
            raise Failure(f"cannot restore {file} to {store}: {_cause(error)}") from None
    click.echo(printable(f"Restored {file} to {path}"))
    if kept:
        click.echo(printable(f"The store that was there is in {kept}"))
    click.echo(_AFTER_A_RESTORE)


def _path_of(store: str) -> Path:
    if "://" in store:  # Not quoted, since it may hold a password.
        raise Failure("--store is a URL, not a SQLite file: PostgreSQL has pg_dump and pg_restore")
    if store in ("memory", ":memory:"):
        raise Failure("--store memory keeps nothing on disk, so there is nothing to copy")
    return files.path_of(store)


def _open(path: Path, described: str, mode: str = "mode=ro") -> sqlite3.Connection:
    try:
        path.open("rb").close()  # Unlike SQLite, this says why a file cannot be opened.
        files.refuse_a_foreign_log(path)
        source = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)
        # As a query it loads the schema too, which shows any damage there.
        [(application,)] = source.execute("SELECT * FROM pragma_application_id")
    except (OSError, sqlite3.Error) as error:
        raise Failure(f"cannot read {described}: {_cause(error)}") from None
    if application != APPLICATION_ID:
        source.close()
        raise Failure(f"{described} is not a Kosyak store")
    return source


def _check(source: sqlite3.Connection, file: Path) -> None:
    # Imported here so that `kosyak --help` does not load the server.
    from kosyak_service._store.migrations.schema import refuse_if_newer

    [(version,)] = source.execute("PRAGMA user_version")
    refuse_if_newer(version)
    [(verdict,)] = source.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Failure(f"the backup {file} is damaged: {verdict.splitlines()[-1]}")


@contextmanager
def _copy_of(source: sqlite3.Connection, folder: Path) -> Iterator[Path]:
    """Gives an owner-only copy that is whole and on disk. It is deleted unless it gets a name."""
    with (
        stopping_in_good_order(),
        tempfile.TemporaryDirectory(prefix=".kosyak-backup-", dir=folder) as hidden,
    ):
        copy = Path(hidden, "draft").absolute()
        copy.touch(0o600)
        source.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(copy)])
        with copy.open("r+b") as written:
            os.fsync(written)
        yield copy


def _name(copy: Path, file: Path) -> None:
    try:
        file.hardlink_to(copy)  # Unlike a rename, it refuses a name that is taken.
    except OSError:
        # It is taken, or this file system has no links.
        file.touch(0o600, exist_ok=False)
        copy.replace(file)
    with suppress(OSError):  # Not every system can sync a folder.
        _sync_folder(file.parent)


def _give_to_the_owner_of(store: Path, *made: Path) -> None:
    """Or a server that does not run as root could not open what root has restored."""
    owner = (store if store.exists() else store.parent).stat()
    for file in made:
        if file.stat().st_uid != owner.st_uid:
            with suppress(PermissionError):  # Only root can give a file away.
                os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _set_aside(store: Path) -> Path | None:
    old = [f for f in (store, side_file(store, "shm"), side_file(store, "wal")) if f.exists()]
    if not old:
        return None
    prefix = f"replaced-{datetime.now(UTC):%Y-%m-%d-%H%M%S}-"
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=store.parent))
    # The log goes last, since no server starts on a log without its store.
    for file in old:
        file.rename(folder / file.name)
    return folder


def _cause(error: Exception) -> object:
    return error.strerror if isinstance(error, OSError) else error


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
