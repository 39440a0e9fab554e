"""Every setting of the server. Each field becomes a flag and an environment variable."""

import re
import socket
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Any, NamedTuple

import click

from kosyak.bots import BUILT_IN
from kosyak.internal.bot_loading import named
from kosyak.internal.text_files import read_text
from kosyak_service._clock import SECOND

_UNITS = {"ms": SECOND // 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
_UNITS["d"] = 24 * _UNITS["h"]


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
    return Address(match[1] or match[2], int(match[3]))


def duration(text: str) -> int:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h|d)", text.strip())
    if not match or not _UNITS["ms"] <= float(match[1]) * _UNITS[match[2]] <= 36500 * _UNITS["d"]:
        raise ValueError(f"{text!r} is not a time from 1ms to 36500d, such as 30s, 15m, 12h or 7d")
    return int(float(match[1]) * _UNITS[match[2]])


def network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not an IP address or a network, such as 10.0.0.5 or 10.0.0.0/8"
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


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COUNT = click.IntRange(1, 10**9)


@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    listen: Address = _setting("127.0.0.1:50051", address, "Serve gRPC here.")
    store: str = _setting("kosyak.db", str, "A SQLite file, postgresql://..., or memory.")
    http: Address | None = _setting(
        None, address, "Serve Connect, gRPC-Web and the browser table here."
    )
    allow_origin: tuple[str, ...] = _setting(
        (), str, "A web origin that may call --http. Repeat for more.", multiple=True
    )
    open: bool = _setting(False, bool, "Open the browser table once it is up.", is_flag=True)
    metrics: Address | None = _setting(None, address, "Serve Prometheus metrics here.")

    api_key: tuple[str, ...] = _setting(
        (), str, "Needed to create and list games. Give two to rotate.", multiple=True
    )
    api_key_file: Path | None = _setting(None, _FILE, "A file of API keys, one a line.")
    allow_anonymous: bool = _setting(
        False, bool, "Let anyone create games, also from beyond loopback.", is_flag=True
    )
    tls_cert: Path | None = _setting(None, _FILE, "Serve TLS with this PEM certificate chain.")
    tls_key: Path | None = _setting(None, _FILE, "The certificate's private key, as PEM.")
    trusted_proxy: tuple[IPv4Network | IPv6Network, ...] = _setting(
        (), network, "Believe X-Forwarded-For from here. Repeat for more.", multiple=True
    )

    idle_timeout: int = _setting("7d", duration, "Abort a game that is idle for this long.")
    retention: int | None = _setting(None, duration, "Delete a game this long after its end.")
    feed_retention: int | None = _setting(
        None, duration, "Drop an entry of the results feed this long after its game's end."
    )
    heartbeat: int = _setting("10s", duration, "The time between heartbeats; 10s at most.")

    max_message_bytes: int = _setting(
        262_144, click.IntRange(16_384, 2**26), "The largest request."
    )
    max_header_bytes: int = _setting(
        32_768, click.IntRange(8192, 2**20), "The most that a request's headers may take."
    )
    max_connections: int = _setting(10_000, _COUNT, "Open connections on each of gRPC and --http.")
    max_calls_per_connection: int | None = _setting(
        None, _COUNT, "Open calls and streams on one gRPC connection; by default no limit."
    )
    max_pending_bytes: int = _setting(
        2**27, click.IntRange(2**20, 2**40), "Memory for slow callers on each of gRPC and --http."
    )
    max_waiting_calls: int | None = _setting(
        None, _COUNT, "gRPC calls not yet read; by default 10,000 more than --max-streams."
    )
    request_timeout: int = _setting("30s", duration, "The time in which a request must arrive.")
    connection_timeout: int = _setting("5m", duration, "Close a connection unused for this long.")
    max_live_games: int = _setting(100_000, _COUNT, "Games in progress, in the whole store.")
    max_streams: int = _setting(50_000, _COUNT, "Open streams on this server.")
    max_streams_per_token: int = _setting(64, _COUNT, "Open streams for one token at one table.")
    new_games_per_second: float = _setting(
        500, click.FloatRange(0.001, 1e9), "The lasting rate of new games on this server."
    )
    new_games_burst: int = _setting(10_000, _COUNT, "New games admitted at once above that rate.")
    cached_games: int = _setting(20_000, _COUNT, "Live games kept in memory.")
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
        "info logs games; debug logs every call.",
    )

    def read_api_keys(self) -> list[str]:
        keys = list(self.api_key)
        if self.api_key_file:
            lines = [line.strip() for line in read_text(self.api_key_file).splitlines()]
            if not (in_file := [line for line in lines if line and not line.startswith("#")]):
                raise StartupError(f"--api-key-file {self.api_key_file} holds no key")
            keys += in_file
        if not all(re.fullmatch(r"[!-~]{1,1024}", key) for key in keys):
            raise StartupError("an API key must be 1 to 1024 ASCII characters, with no spaces")
        return keys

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
                        "set --api-key (KOSYAK_API_KEY), or --allow-anonymous"
                    )
