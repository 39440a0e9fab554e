"""A real server for your own tests.

with running_server() as server, Client(server.address) as client:
    ...
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

__all__ = ["RunningServer", "running_server"]

_START_SECONDS = 120
_MOST_SKIPPED = 100 * 365 * 86_400


class RunningServer:
    """A `kosyak serve` process. Get one from `running_server`."""

    address: str
    """HOST:PORT of its gRPC service."""
    http_address: str | None
    metrics_address: str | None
    pid: int

    def __init__(self, *flags: str) -> None:
        self._flags = ["--listen", "127.0.0.1:0", "--store", "memory", *flags]
        self._lines: list[str] = []
        self._skipped = 0.0
        self._start()

    @property
    def log(self) -> str:
        """All that it has logged, as JSON lines."""
        return "".join(self._lines)

    def advance(self, seconds: float | timedelta) -> None:
        """Skips the server's time ahead, and returns once all that fell due has happened.

        Deadlines pass one after another, so three days hold three timeouts of one-day turns. The
        jump is neither trouble nor downtime. Time goes on from there, also after a `restart`.
        """
        length = seconds.total_seconds() if isinstance(seconds, timedelta) else seconds
        if not 0 <= length <= _MOST_SKIPPED - self._skipped:
            raise ValueError(f"time goes only ahead, and by 100 years in all: not by {seconds}")
        self._order_to_skip(length)
        assert self._process.stdout
        if self._process.stdout.closed or not self._process.stdout.readline():
            raise RuntimeError(f"the server is not running: {self._last_lines()}")
        self._skipped += length

    def stop(self) -> int:
        """Stops it with SIGTERM, and returns its exit code."""
        self._process.terminate()
        try:
            self._process.wait(30)
        finally:
            self.kill()
        return self._process.returncode

    def kill(self) -> None:
        """Ends it at once, as a crash would."""
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, [self._process.stdin, self._process.stdout]):
            pipe.close()
        self._reader.join(5)

    def restart(self) -> None:
        """Kills it if it runs, and starts it at the same addresses. Use a file for `--store`.

        That is trouble, so a turn that is under way, or begins in the next 2 s, may get 30 s more.
        """
        self.kill()
        self._start()

    def _environment(self) -> dict[str, str]:
        # The developer's own KOSYAK_STORE or KOSYAK_API_KEY must not reach a test.
        return {k: v for k, v in os.environ.items() if not k.startswith("KOSYAK_")}

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kosyak_service", *self._flags],
            env=self._environment(),
            # It stops when this pipe closes, so it cannot outlive a test run that is killed.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self.pid = self._process.pid
        self._order_to_skip(self._skipped)
        addresses: dict[str, str] = {}
        settled = threading.Event()
        self._reader = threading.Thread(target=self._read, args=(addresses, settled), daemon=True)
        self._reader.start()
        try:
            settled.wait(_START_SECONDS)
        finally:
            if not addresses:
                self.kill()
        if not addresses:
            raise RuntimeError(f"the server did not start: {self._last_lines()}")
        self.address = addresses["grpc"]
        self.http_address, self.metrics_address = addresses.get("http"), addresses.get("metrics")
        for flag, name in (("--listen", "grpc"), ("--http", "http"), ("--metrics", "metrics")):
            if name in addresses:
                self._flags += [flag, addresses[name]]

    def _order_to_skip(self, seconds: float) -> None:
        assert self._process.stdin
        if not self._process.stdin.closed:
            with suppress(OSError):  # The caller finds out that the server has ended.
                os.write(self._process.stdin.fileno(), b"%f\n" % seconds)

    def _last_lines(self) -> str:
        return "".join(self._lines[-20:]).strip()

    def _read(self, addresses: dict[str, str], settled: threading.Event) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                self._lines.append(line)
                if not addresses and '"event": "listening"' in line:
                    addresses.update(json.loads(line))
                    settled.set()
        settled.set()


@contextmanager
def running_server(*flags: str) -> Iterator[RunningServer]:
    """Starts a server on a free port of this machine, in memory, and stops it afterwards.

    `flags` are those of `kosyak serve`, such as `"--store", "games.db"`. Unlike that command,
    it takes an API key of any length.
    """
    server = RunningServer(*flags)
    try:
        yield server
    finally:
        server.stop()
