"""One connection to PostgreSQL, on which any number of statements take one round trip.

psycopg opens it. The statements go through its wrapper of libpq, because its cursors cost three
times the CPU, and would not notice a connection that is closed while it is idle.
"""

import asyncio
import os
import re
import ssl
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, Format
from psycopg.pq.abc import PGresult

from kosyak_service._base.settings import StartupError
from kosyak_service._store.database import Statement

TIMEOUT = 5.0
FAILURES = (OSError, psycopg.Error)
_MOST_PREPARED = 1024
_SECONDS_FOR_EACH_HOST = 3


def options_in(url: str, flag: str) -> dict[str, Any]:
    """The URL's options, as libpq reads them. No error quotes it: it may hold a password."""
    not_valid = f"{flag} is not a valid postgresql:// URL"
    if not url.startswith(("postgresql://", "postgres://")):
        raise StartupError(not_valid)
    try:
        options = conninfo_to_dict(url.strip())
    except (psycopg.Error, UnicodeError) as error:
        # libpq ends its message with the text at fault.
        unknown = re.match(r'invalid URI query parameter: "\w+"', str(error))
        cause = unknown[0] if unknown else str(error).partition(":")[0]
        raise StartupError(f"{not_valid}: {cause}") from None
    host, port, database = (str(options.get(name, "")) for name in ("host", "port", "dbname"))
    # libpq would take a part of such a password for one of these, and quote it in its error.
    if "@" in host[1:] or ("@" in database and "user" not in options):
        raise StartupError(f"{not_valid}: in a password, write @ as %40 and / as %2F")
    if not re.fullmatch(r"[\d,]*", port):
        raise StartupError(f"{not_valid}: a port is a number")
    if "PGCONNECT_TIMEOUT" not in os.environ:
        options.setdefault("connect_timeout", _SECONDS_FOR_EACH_HOST)
    wants_system_roots = options.get("sslrootcert", os.environ.get("PGSSLROOTCERT")) == "system"
    if wants_system_roots and (roots := ssl.get_default_verify_paths().cafile):
        # psycopg brings its own OpenSSL, which does not know where this system keeps them.
        os.environ.setdefault("SSL_CERT_FILE", roots)
    return {**options, "client_encoding": "UTF8"}


def describe(error: BaseException) -> str:
    return " ".join(str(error).split()) or f"no answer within {TIMEOUT:g} s"


class Connection:
    """It serves one `run` at a time. Close it if one is cancelled."""

    def __init__(self, opened: psycopg.AsyncConnection[Any]) -> None:
        self.on_notice: Callable[[str], object] = lambda payload: None
        self.lost: psycopg.Error | None = None
        """Why the connection is closed, or None while it is open."""
        self._opened, self._libpq, self._loader = opened, opened.pgconn, Transformer(opened)
        self._prepared: dict[str, bytes] = {}
        self._most_prepared, self._numbers = 0, count()
        self._loop = asyncio.get_running_loop()
        self._results: list[PGresult] = []
        self._answered: asyncio.Future[None] | None = None
        # libpq closes its own descriptor when it likes, and the event loop must be told first.
        self._socket = os.dup(self._libpq.socket)
        self._libpq.enter_pipeline_mode()
        self._loop.add_reader(self._socket, self._receive)

    @classmethod
    async def open(cls, options: dict[str, Any], name: str) -> "Connection":
        options = {**options, "application_name": name}
        return cls(await psycopg.AsyncConnection.connect(**options))

    async def keep_session(self) -> None:
        """Turns on keepalives and prepared statements. It must not be used behind a pooler."""
        # Keepalives end the session, and free its locks, if this machine vanishes.
        settings = ("idle = 5", "interval = 2", "count = 3")
        await self.run(*((f"SET tcp_keepalives_{setting}", ()) for setting in settings))
        self._most_prepared = _MOST_PREPARED

    def close(self, cause: psycopg.Error | None = None) -> None:
        """PostgreSQL rolls back what is not committed."""
        if not self.lost:
            self.lost = cause or psycopg.OperationalError("the connection was closed")
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            os.close(self._socket)
            self._libpq.finish()
            self._wake()

    async def run(self, *statements: Statement) -> list[Any]:
        """Gives each statement's rows, or how many it changed. The first error stops the rest.

        Unless they include BEGIN, the statements together are one transaction.
        """
        if self.lost:
            raise self.lost
        results: list[PGresult] = []
        self._results = results
        newly_prepared: dict[str, bytes] = {}
        is_wanted: list[bool] = []
        for sql, values in statements:
            name = self._prepared.get(sql) or newly_prepared.get(sql)
            has_plan = values or sql.startswith("SELECT")
            if not name and has_plan and len(self._prepared) < self._most_prepared:
                name = newly_prepared[sql] = b"kosyak_%d" % next(self._numbers)
                self._libpq.send_prepare(name, sql.encode())
                is_wanted.append(False)
            self._send(name, sql, values)
            is_wanted.append(True)
        self._libpq.pipeline_sync()
        self._answered = self._loop.create_future()
        if self._libpq.flush():
            self._loop.add_writer(self._socket, self._send_more)
        await self._answered
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise _error_in(result)
        if self.lost:
            raise self.lost
        self._prepared |= newly_prepared
        return [self._outcome(r) for r, wanted in zip(results, is_wanted, strict=True) if wanted]

    def _send(self, name: bytes | None, sql: str, values: Sequence[object]) -> None:
        # A number goes as text, which suits an integer of any width. The rest go as they are.
        formats = [Format.TEXT if isinstance(v, int | float) else Format.BINARY for v in values]
        encoded = [v if v is None or isinstance(v, bytes) else str(v).encode() for v in values]
        if name:
            self._libpq.send_query_prepared(name, encoded, formats, Format.BINARY)
        else:
            self._libpq.send_query_params(sql.encode(), encoded, None, formats, Format.BINARY)

    def _outcome(self, result: PGresult) -> object:
        if result.status != ExecStatus.TUPLES_OK:
            return result.command_tuples or 0
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)

    def _send_more(self) -> None:
        try:
            if not self._libpq.flush():
                self._loop.remove_writer(self._socket)
        except psycopg.Error as error:
            self.close(error)
        else:
            # libpq reads while it cannot write.
            self._receive()

    def _receive(self) -> None:
        libpq = self._libpq
        try:
            libpq.consume_input()
            while self._answered and not libpq.is_busy():
                # None stands between two statements' results.
                if result := libpq.get_result():
                    if result.status == ExecStatus.PIPELINE_SYNC:
                        self._wake()
                    else:
                        self._results.append(result)
                elif libpq.status != ConnStatus.OK:
                    raise psycopg.OperationalError(libpq.get_error_message())
            while notice := libpq.notifies():
                self.on_notice(notice.extra.decode())
        except psycopg.Error as error:
            self.close(error)

    def _wake(self) -> None:
        if self._answered and not self._answered.done():
            self._answered.set_result(None)
        self._answered = None


def _error_in(result: PGresult) -> psycopg.Error:
    code = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    try:
        kind = psycopg.errors.lookup(code)
    except KeyError:
        kind = psycopg.OperationalError
    return kind(message.decode(errors="replace"))
