"""Opens ports, and says how many connections each transport may have."""

import socket
import sys
from contextlib import suppress

from kosyak_service._base.settings import Address, Settings, StartupError

# For the store, the bot workers and the metrics port.
_FILES_KEPT_BACK = 256
_BACKLOG = 2048


def raise_file_limit() -> None:
    """Each connection takes a descriptor, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def most_connections(settings: Settings) -> int:
    """For each port: the setting, or less where the process would run out of file descriptors."""
    if sys.platform == "win32":
        return settings.max_connections
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return settings.max_connections
    for_ports = max(files - _FILES_KEPT_BACK, files // 2)
    return min(settings.max_connections, for_ports // (2 if settings.http else 1))


def listen_on(where: Address, flag: str) -> socket.socket:
    try:
        return socket.create_server(
            where,
            family=socket.AF_INET6 if ":" in where.host else socket.AF_INET,
            backlog=_BACKLOG,
            dualstack_ipv6=where.host == "::",
        )
    except (OSError, TypeError) as error:
        cause = str(error.args[-1]).partition(" (while")[0]
        raise StartupError(f"cannot listen on {where} ({flag}): {cause}") from None
