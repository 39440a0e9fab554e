"""The servers under measurement, each in a process of its own."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.players import API_KEY
from kosyak_service.testing import running_server

BOARDGAME = Path(__file__).parent / "boardgame"


def cpu_of(pid: int) -> float:
    """From the process's own clock, since /proc counts only hundredths of a second."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid gives on Linux


class Server(NamedTuple):
    address: str
    pid: int
    http_address: str | None = None

    def cpu(self) -> float:
        """Seconds so far, of all its threads, in the kernel too."""
        return cpu_of(self.pid)

    def memory(self) -> int:
        return psutil.Process(self.pid).memory_info().rss


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Beside the code, not in /tmp, which may be memory, where a sync costs nothing."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=Path(__file__).parent) as folder:
        yield Path(folder)


@contextmanager
def kosyak(store: str | Path | None = None) -> Iterator[Server]:
    """As shipped, with a key, metrics and the web. With no `store`, on a new SQLite file."""
    with scratch_folder() as folder:
        flags = ["--store", str(store or folder / "games.db"), "--metrics", "127.0.0.1:0"]
        with running_server(*flags, "--http", "127.0.0.1:0", "--api-key", API_KEY) as server:
            yield Server(server.address, server.pid, server.http_address)


@contextmanager
def process(*command: str | Path) -> Iterator["subprocess.Popen[str]"]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def _announcing_its_port(*command: str | Path) -> Iterator[Server]:
    with process(*command) as child:
        assert child.stdout
        yield Server(f"127.0.0.1:{int(child.stdout.readline())}", child.pid)


@contextmanager
def durable_relay() -> Iterator[Server]:
    with scratch_folder() as folder, relay(folder / "moves") as server:
        yield server


@contextmanager
def relay(*journal: Path) -> Iterator[Server]:
    with _announcing_its_port(sys.executable, "-m", "benchmarks.relay", *journal) as server:
        yield server


@contextmanager
def boardgame() -> Iterator[Server]:
    if not shutil.which("npm"):
        raise SystemExit("the boardgame.io baseline needs Node.js and npm")
    if not (BOARDGAME / "node_modules").exists():
        subprocess.run(["npm", "ci", "--silent"], cwd=BOARDGAME, check=True)
    command = ["env", "NODE_ENV=production", "node", str(BOARDGAME / "server.js")]
    with _announcing_its_port(*command) as server:
        yield server
