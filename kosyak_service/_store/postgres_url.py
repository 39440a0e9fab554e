"""From a URL that `psql` takes to one that asyncpg takes.

asyncpg sends every option that it does not know to the server, as a setting.
"""

import os
import re
import ssl
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from kosyak_service._settings import StartupError

_URL = re.compile(r"(postgres(?:ql)?://)(?:((?:(?!\?\w+=)[^@/])*)@)?([^/?]*)([^?]*)\??(.*)", re.S)
# The store finds a dead connection by itself within seconds, and names its own connections.
_NEEDLESS = re.compile(r"keepalives(_\w+)?|tcp_user_timeout|(fallback_)?application_name")
_HARMLESS_VALUES = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "gssdelegation": ("0",),
    "load_balance_hosts": ("disable",),
    "replication": ("0", "false", "off", "no"),
    "sslcertmode": ("allow",),
    "sslcompression": ("0", "1"),
    "sslsni": ("1",),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
}
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_NOT_VALID = "--store is not a valid postgresql:// URL"


class Target(NamedTuple):
    url: str
    connect_timeout: float
    """In seconds. 0 leaves it to us."""
    files: dict[str, str]
    passwords: list[str]

    def explain(self, error: BaseException, described: str) -> StartupError:
        """Why the first connection failed, with no password in it."""
        if isinstance(error, ssl.SSLCertVerificationError):
            described = f"the server's certificate was refused: {error.verify_message}"
        elif isinstance(error, ssl.SSLError | FileNotFoundError | PermissionError):
            unread = [name for name, file in self.files.items() if not os.access(file, os.R_OK)]
            if unread:
                described = f"cannot read {unread[0]} {self.files[unread[0]]}"
            elif self.files:
                described += f" (check {', '.join(self.files)})"
        elif type(error) is ValueError:
            # Its own message may quote a part of the password.
            return StartupError(_NOT_VALID)
        for password in self.passwords:
            described = described.replace(password, "***")
        return StartupError(f"cannot open the PostgreSQL store: {described}")


def target_of(url: str) -> Target:
    parts = _URL.fullmatch(url.strip())
    assert parts
    scheme, user, hosts, database, query = parts.groups()
    if "@" in hosts or (user is None and "@" in database and ":" in hosts):
        raise StartupError(f"{_NOT_VALID}: in a password, write @ as %40 and / as %2F")
    if not all("=" in pair for pair in query.split("&") if pair):
        raise StartupError(f"{_NOT_VALID}: each option needs a name, = and a value")
    # To psql a + is itself. Elsewhere than in a password, release 0.1.0's space is the likelier.
    query = re.sub(r"password=[^&]*", lambda option: option[0].replace("+", "%2B"), query)
    options = dict(parse_qsl(query))
    # The event loop would wrap such a port round, and connect to another.
    ports = re.findall(r":([^:,\]]+)(?:,|$)", f"{hosts},{options.get('host', '')}")
    for port in [*ports, *filter(None, options.get("port", "").split(","))]:
        if not port.isdecimal() or int(port) > 65535:
            raise StartupError(f"{_NOT_VALID}: a port is a number up to 65535")
    timeout = options.pop("connect_timeout", None) or _from_environment("connect_timeout") or "0"
    if not re.fullmatch(r"-?\d{1,6}", timeout):
        raise StartupError("connect_timeout in --store must be a number of seconds")
    _drop_what_is_harmless(options)
    _translate_tls(options)
    credentials = "" if user is None else quote(user, safe="%:") + "@"
    passwords = [(user or "").partition(":")[2], *map(options.get, ("password", "sslpassword"))]
    return Target(
        f"{scheme}{credentials}{hosts}{database}?{urlencode(options)}",
        max(0, int(timeout)),
        {name: file for name in _FILES if (file := options.get(name) or _from_environment(name))},
        [form for password in passwords if password for form in (password, unquote(password))],
    )


def _drop_what_is_harmless(options: dict[str, str]) -> None:
    for name in list(filter(_NEEDLESS.fullmatch, options)):
        del options[name]
    for name, harmless in _HARMLESS_VALUES.items():
        in_url = options.pop(name, None)
        if (value := in_url or _from_environment(name)) and value not in harmless:
            where = f"{name}={value} in --store" if in_url else f"{_variable(name)}={value}"
            advice = "use sslmode=verify-full instead" if name == "channel_binding" else "remove it"
            raise StartupError(f"Kosyak's PostgreSQL driver cannot honour {where}: {advice}")


def _translate_tls(options: dict[str, str]) -> None:
    older = options.pop("ssl", ""), options.pop("requiressl", "") or _from_environment("requiressl")
    if older[0] == "true" or older[1] == "1":
        options.setdefault("sslmode", _from_environment("sslmode") or "require")
    elif older[0] not in ("", "false"):
        raise StartupError(f"--store has ssl={older[0]}: write sslmode={older[0]}")
    if (options.get("sslrootcert") or _from_environment("sslrootcert")) != "system":
        return
    mode = options.setdefault("sslmode", _from_environment("sslmode") or "verify-full")
    if mode != "verify-full":
        # Anyone can get a public authority's certificate for some name.
        raise StartupError(f"sslrootcert=system needs sslmode=verify-full, not {mode}")
    if not (bundle := ssl.get_default_verify_paths().cafile):
        raise StartupError("sslrootcert=system: found no system certificates; set SSL_CERT_FILE")
    options["sslrootcert"] = bundle


def _variable(option: str) -> str:
    return "PG" + (option if option == "connect_timeout" else option.replace("_", "")).upper()


def _from_environment(option: str) -> str:
    return os.environ.get(_variable(option), "")
