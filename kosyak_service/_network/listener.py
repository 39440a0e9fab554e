"""Accepts connections for the doors that speak HTTP/1."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from typing import NamedTuple

from kosyak_service._network.waiting import Warner
from kosyak_service._settings import Address, Settings, StartupError

# For the store, the bot workers, the metrics port and static files.
_FILES_KEPT_BACK = 256
_BACKLOG = 2048
# So that a busy event loop still keeps up, and a flood of connections does not hold it.
_ACCEPTED_AT_ONCE = 4


def most_connections(settings: Settings) -> int:
    """For each door: the setting, or less where the process would run out of file descriptors."""
    if sys.platform == "win32":
        return settings.max_connections
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return settings.max_connections
    for_doors = max(files - _FILES_KEPT_BACK, files // 2)
    return min(settings.max_connections, for_doors // (2 if settings.http else 1))


class Listener(NamedTuple):
    listening: socket.socket
    address: Address
    """With the port that it got."""

    @classmethod
    def open(cls, where: Address, flag: str) -> "Listener":
        try:
            listener = socket.create_server(
                where,
                family=socket.AF_INET6 if ":" in where.host else socket.AF_INET,
                backlog=_BACKLOG,
                dualstack_ipv6=where.host == "::" and socket.has_dualstack_ipv6(),
            )
        except (OSError, TypeError) as error:
            cause = str(error.args[-1]).partition(" (while")[0]
            raise StartupError(f"cannot listen on {where} ({flag}): {cause}") from None
        # Connections inherit it. Plain asyncio sets it only on sockets of its own making.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.setblocking(False)
        return cls(listener, where._replace(port=listener.getsockname()[1]))

    async def connections(self) -> AsyncIterator[socket.socket]:
        """Closes the listener when it is cancelled."""
        loop, warner = asyncio.get_running_loop(), Warner("file descriptors (ulimit -n)")
        with self.listening:
            while True:
                try:
                    yield (await loop.sock_accept(self.listening))[0]
                    for _ in range(_ACCEPTED_AT_ONCE - 1):
                        yield self.listening.accept()[0]
                    await asyncio.sleep(0)
                except (BlockingIOError, ConnectionError):
                    await asyncio.sleep(0)
                except OSError:
                    warner.warn()
                    await asyncio.sleep(0.1)
