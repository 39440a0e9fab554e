"""PostgreSQL as it is hosted: some way off, and with many replicas.

Run as a program, it relays a port with the delay of a network, and prints its own port.
"""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue

from benchmarks import moves, servers
from benchmarks.players import Players, ScheduledPlayers
from tests.harness.postgres import Postgres

ROUND_TRIP = 0.002
_QUIET_GAMES, _MOVES_A_SECOND = 8, 20


@contextmanager
def far_off(database: Postgres) -> Iterator[str]:
    """Gives the URL of a new store."""
    with servers.process(sys.executable, "-m", __name__, str(database.port)) as relay:
        assert relay.stdout
        port = int(relay.stdout.readline())
        yield database.new_database().replace(f":{database.port}/", f":{port}/")


@contextmanager
def server_far_from(database: Postgres) -> Iterator[servers.Server]:
    with far_off(database) as url, servers.kosyak(url) as server:
        yield server


async def quiet_move(database: Postgres, *, is_far: bool) -> moves.Cost:
    """With the seats on two replicas, and so few moves that none waits for another."""
    with ExitStack() as stack:
        url = stack.enter_context(far_off(database)) if is_far else database.new_database()
        replicas = [stack.enter_context(servers.kosyak(url)) for _ in range(2)]
        players = ScheduledPlayers([r.address for r in replicas], _QUIET_GAMES, _MOVES_A_SECOND)
        return await moves.cost_of(players, *replicas, games=_QUIET_GAMES, seconds=5)


async def on_replicas(database: Postgres, count: int) -> moves.Cost:
    with ExitStack() as stack:
        url = database.new_database()
        replicas = [stack.enter_context(servers.kosyak(url)) for _ in range(count)]
        return await moves.cost_of(Players([r.address for r in replicas]), *replicas)


def _delay(source: socket.socket, target: socket.socket) -> None:
    """With threads, since an event loop's timers count whole milliseconds."""
    under_way: SimpleQueue[tuple[float, bytes] | None] = SimpleQueue()

    def deliver() -> None:
        with suppress(OSError):
            for due, data in iter(under_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=deliver).start()
    with suppress(OSError):
        while data := source.recv(2**16):
            under_way.put((time.monotonic() + ROUND_TRIP / 2, data))
    under_way.put(None)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    while True:
        near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", int(sys.argv[1])))
        for ends in ((near, far), (far, near)):
            threading.Thread(target=_delay, args=ends).start()
