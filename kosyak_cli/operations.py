"""`kosyak health` and `kosyak backup`. Both take the server's own settings."""

import os
import signal
import socket
import sqlite3
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import click

from kosyak_cli._text import Failure, printable
from kosyak_service._settings import Address, Settings, address

_HEALTH_SECONDS = 5


@click.command()
@click.option(
    "--listen",
    type=address,
    default=str(Settings.listen),
    show_default=True,
    envvar="KOSYAK_LISTEN",
    show_envvar=True,
    help="Where the server listens.",
)
@click.option(
    "--tls-cert",
    type=click.Path(path_type=Path),
    envvar="KOSYAK_TLS_CERT",
    show_envvar=True,
    help="Use TLS, and trust the server's own PEM certificate chain, whatever name it bears.",
)
def health(listen: Address, tls_cert: Path | None) -> None:
    """Ask a server whether it can take moves.

    Exits with 0 if it can, and with 1 if it does not answer or its store is down.
    """
    # Imported here so that `kosyak --help` does not load gRPC.
    import grpc
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    # On either wildcard, gRPC listens on IPv4 too. A container may have no ::1.
    server = listen._replace(host="127.0.0.1") if listen.host in ("0.0.0.0", "::") else listen
    options: list[tuple[str, int | str]] = [("grpc.enable_http_proxy", 0)]
    if tls_cert:
        options.append(("grpc.ssl_target_name_override", _certified_name(server, tls_cert)))
        credentials = grpc.ssl_channel_credentials(tls_cert.read_bytes())
        channel = grpc.secure_channel(str(server), credentials, options)
    else:
        channel = grpc.insecure_channel(str(server), options)
    with channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)  # Its type stubs lack the methods.
        try:
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS)
        except grpc.RpcError as error:
            raise Failure(f"no answer from {server}: {error.details()}") from None
    if reply.status != reply.SERVING:
        raise Failure(f"{server} is not serving: its store is down or full, or it is stopping")
    click.echo(f"{server} is serving")


def _certified_name(server: Address, chain: Path) -> str:
    """gRPC insists on a name in the certificate, which seldom has the address listened on."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["h2"])
    try:
        context.load_verify_locations(chain)
    except OSError as error:
        raise Failure(f"cannot read a PEM certificate in {chain}: {error.strerror}") from None
    try:
        with (
            socket.create_connection(server, _HEALTH_SECONDS) as plain,
            context.wrap_socket(plain) as secure,
        ):
            certificate: dict[str, Any] = secure.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise Failure(f"{server} is not certified by {chain}: {error.verify_message}") from None
    except (OSError, UnicodeError) as error:
        raise Failure(f"no answer over TLS from {server}: {error}") from None
    subject = [pair for part in certificate["subject"] for pair in part]
    for kind, name in [*certificate.get("subjectAltName", ()), *subject]:
        if kind == "IP Address":
            return str(Address(ip_address(name).compressed, server.port))
        if kind in ("DNS", "commonName"):
            return str(name).replace("*", "any")
    raise Failure(f"the certificate of {server} names no host")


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
