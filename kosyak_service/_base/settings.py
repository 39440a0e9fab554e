"""Every setting of the server. Each field becomes a flag and an environment variable."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import click

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.loading import named
from kosyak.internal.parameters import FileName, seconds_in
from kosyak.internal.text_files import read_text
from kosyak_service._base.clock import SECOND


class StartupError(click.ClickException):
    """The server cannot start. The message is one line for the operator."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            found = socket.getaddrinfo(self.host, self.port)
        except (OSError, UnicodeError) as error:
            raise StartupError(f"cannot listen on {self}: {error}") from None
        return all(ip_address(entry[4][0]).is_loopback for entry in found)


def address(text: str) -> Address:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise ValueError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:50051 or [::]:50051")
    host = match[1] or match[2]
    # [::] means every address, also on a machine without IPv6.
    return Address(
        "0.0.0.0" if host == "::" and not socket.has_dualstack_ipv6() else host, int(match[3])
    )


def duration(text: str) -> int:
    seconds = seconds_in(text, "1ms", "36500d")
    # Whoever meant days by `--retention 30` would lose every game.
    if not text.strip()[-1].isalpha():
        raise ValueError(f"{text!r} lacks its unit: give a time such as 30s, 15m, 12h or 7d")
    return round(seconds * SECOND)


def network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not an IP address or a network, such as 10.0.0.5 or 10.0.0.0/8. "
            "For several, repeat the flag, or put spaces between them in the variable"
        ) from None


class _Line(click.types.StringParamType):
    """Text that may hold spaces, so that a variable holds one on each line."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return [line.strip() for line in rv.splitlines() if line.strip()]


def _setting(default: Any, kind: Any, text: str, **option: Any) -> Any:
    """A default that is text goes through the same parser as what an operator types."""
    parsed = kind(default) if kind in (address, duration) and default else default
    return field(
        default=parsed, metadata={"default": default, "type": kind, "help": text, **option}
    )


def _is_a_path(key: str) -> bool:
    """A file that is missing still counts, if its path begins with a folder that exists."""
    folder = re.match(r"/?[^/]+/", key)
    with suppress(OSError):  # A long key is too long for a file's name.
        return Path(folder[0]).is_dir() if folder else Path(key).is_file()
    return False


def _keys_in(file: Path) -> dict[str, str]:
    """The file's keys, each under the words by which an error message points to its line."""
    try:
        lines = enumerate(map(str.strip, read_text(file).splitlines()), 1)
    except (OSError, ValueError) as error:
        raise StartupError(f"cannot read --api-key-file: {error}") from None
    keys = {f"line {n} of {file}": line for n, line in lines if line and not line.startswith("#")}
    if not keys:
        raise StartupError(f"--api-key-file {file} holds no key")
    return keys


_FILE = FileName(exists=True, dir_okay=False)
_COUNT = click.IntRange(1, 10**9)


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    # The alphabet is a bearer token's, from RFC 6750.
    KEY_FORM: ClassVar[str] = r"[A-Za-z0-9._~+/-]{16,1024}=*"

    listen: Address = _setting(
        "127.0.0.1:50051", address, "Serve gRPC here. Port 0 picks a free port."
    )
    store: str = _setting("kosyak.db", str, "A SQLite file, postgresql://..., or memory.")
    store_direct: str | None = _setting(
        None, str, "PostgreSQL's own URL, if --store leads through a pooler."
    )
    http: Address | None = _setting(
        None, address, "Serve Connect, gRPC-Web and the browser table here."
    )
    allow_origin: tuple[str, ...] = _setting(
        (), str, "A web origin that may call --http. Repeat for more.", multiple=True
    )
    open: bool = _setting(False, bool, "Open the browser table once it is up.", is_flag=True)
    metrics: Address | None = _setting(
        None, address, "Serve Prometheus metrics here, with no TLS and no key."
    )

    api_key: tuple[str, ...] = _setting(
        (),
        str,
        "Needed to create and list games. Prefer the variable, which ps does not show.",
        multiple=True,
    )
    api_key_file: Path | None = _setting(
        None, _FILE, "A file of API keys, one on each line. # starts a comment line."
    )
    allow_anonymous: bool = _setting(
        False, bool, "Let anyone create games. Listing them still needs a key.", is_flag=True
    )
    tls_cert: Path | None = _setting(None, _FILE, "Serve TLS with this PEM certificate chain.")
    tls_key: Path | None = _setting(
        None, _FILE, "Its private key, as plain PEM: RSA, P-256 or P-384."
    )
    trusted_proxy: tuple[IPv4Network | IPv6Network, ...] = _setting(
        (),
        network,
        "Believe X-Forwarded-For from this address or network. Repeat for more.",
        multiple=True,
    )

    idle_timeout: int = _setting(
        "7d", duration, "Abort a game that is idle this long, unless a turn clock is running."
    )
    retention: int | None = _setting(
        None, duration, "Delete a game this long after its end. Unset, games are kept."
    )
    feed_retention: int | None = _setting(
        None, duration, "Drop an entry of the results feed this long after its game's end."
    )
    heartbeat: int = _setting(
        "10s", duration, "The time between a quiet stream's empty messages; 10s at most."
    )

    max_message_bytes: int = _setting(
        262_144, click.IntRange(16_384, 2**26), "The largest request."
    )
    max_header_bytes: int = _setting(
        32_768, click.IntRange(8192, 2**20), "The most that a request's headers may take."
    )
    max_connections: int = _setting(
        10_000, _COUNT, "Open connections on each of gRPC and --http. Raise `ulimit -n` with it."
    )
    max_calls_per_connection: int | None = _setting(
        None, _COUNT, "Open calls and streams on one gRPC connection; by default no limit."
    )
    max_pending_bytes: int = _setting(
        2**27,
        click.IntRange(2**20, 2**40),
        "Memory for slow callers on each of gRPC and --http. Past it, the slowest is cut off.",
    )
    max_waiting_calls: int | None = _setting(
        None,
        _COUNT,
        "Queued gRPC calls; more get CANCELLED. By default --max-streams plus 10,000.",
    )
    request_timeout: int = _setting(
        "30s", duration, "The time in which a TLS handshake or a request's body must arrive."
    )
    connection_timeout: int = _setting(
        "5m", duration, "Close a connection unused for this long. Keep it above your proxy's."
    )
    max_live_games: int = _setting(100_000, _COUNT, "Games in progress, in the whole store.")
    max_streams: int = _setting(
        50_000, _COUNT, "Open streams, polls and attached seats on this server."
    )
    max_streams_per_token: int = _setting(
        64,
        _COUNT,
        "Open streams for one token at one table. "
        "Spectators may have more while half of --max-streams is free.",
    )
    new_games_per_second: float = _setting(
        500, click.FloatRange(0.001, 1e9), "The sustained rate of new games on this server."
    )
    new_games_burst: int = _setting(10_000, _COUNT, "New games admitted at once above that rate.")
    cached_games: int = _setting(
        20_000, _COUNT, "Live games kept in memory. Others are loaded when needed."
    )
    bot: tuple[str, ...] = _setting(
        (),
        _Line(),
        "Seat your own bot: NAME=file.py:function, or NAME=cmd:COMMAND. Repeat for more.",
        multiple=True,
        metavar="NAME=BOT",
    )
    bot_workers: int = _setting(
        1, click.IntRange(1, 61), "Processes for the built-in bots, and as many for each --bot."
    )

    log_level: str = _setting(
        "info",
        click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
        "debug logs every call, and info every game. warning and error log less.",
    )

    def read_api_keys(self) -> list[str]:
        given = enumerate(self.api_key, 1)
        keys = {f"entry {number} of KOSYAK_API_KEY or --api-key": key for number, key in given}
        for where, key in keys.items():
            if _is_a_path(key):
                raise StartupError(f"{where} is a file's path, not a key: use --api-key-file")
        if self.api_key_file:
            keys |= _keys_in(self.api_key_file)
        for where, key in keys.items():
            if not re.fullmatch(self.KEY_FORM, key):
                raise StartupError(
                    f"{where} is not an API key, which is at least 16 of A-Z a-z 0-9 . _ ~ + / - "
                    "with nothing round it: make one with `openssl rand -hex 24`"
                )
        return list(keys.values())

    def operators_bots(self) -> dict[str, str]:
        bots: dict[str, str] = {}
        for name, bot in map(named, self.bot):
            if name == bot:
                raise StartupError("--bot needs a name of letters and digits: anya=bot.py:play")
            if name in bots or name in BUILT_IN:
                raise StartupError(f"--bot {name}: another bot has that name already")
            bots[name] = bot
        return bots

    def check(self) -> None:
        """Refuses settings that do not go together."""
        if not self.store.strip():
            raise StartupError("--store is blank: give a file's path, a URL or memory")
        if self.heartbeat > 10 * SECOND:
            raise StartupError("--heartbeat must be 10s or less: clients count on it")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise StartupError("--tls-cert and --tls-key go together: give both")
        if not self.http and (self.open or self.allow_origin):
            raise StartupError("--open and --allow-origin need --http, such as 127.0.0.1:8080")
        if not self.read_api_keys() and not self.allow_anonymous:
            for flag, where in (("--listen", self.listen), ("--http", self.http)):
                if where and not where.is_loopback:
                    raise StartupError(
                        f"{flag} {where} is open to the network: "
                        "set KOSYAK_API_KEY or --api-key-file, or pass --allow-anonymous"
                    )
