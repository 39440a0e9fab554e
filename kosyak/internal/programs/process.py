"""A child process that answers in lines, and is killed with its own children if it is late."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from kosyak.internal.bot_loading import BotError

EXIT_SECONDS = 5
_LONGEST_LINE = 16_384


class NoAnswer(BotError):
    """The process is gone or late, or lacked memory or a file. The machine may be the cause."""


class Process:
    """For one thread at a time, except for `hurry`."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], log: Path | None
    ) -> None:
        try:
            with log.open("ab") if log else nullcontext() as output:
                self._child = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=output,
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for us, and we end it in good order
                )
        except OSError as error:
            raise NoAnswer(f"cannot start {command[0]!r}: {error.strerror}") from None
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout
        self._deadline = self._last_deadline = math.inf
        self._was_late = False
        self._ended = threading.Event()
        # Not every system can put a timeout on a pipe.
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def exchange(self, message: bytes, timeout: float) -> str:
        """Sends the message, and returns the next line. Raises `NoAnswer`."""
        self._deadline = deadline = time.monotonic() + timeout
        try:
            self._input.write(message)
            self._input.flush()
            line = self._output.readline(_LONGEST_LINE)
        except OSError:
            line = b""
        self._deadline = math.inf
        if line and time.monotonic() <= deadline:
            return line.decode(errors="replace").strip("\ufeff \t\r\n")
        self.close()
        if line or self._was_late:
            raise NoAnswer(f"did not answer in {timeout:g} s")
        raise NoAnswer(f"ended its process with code {self._child.returncode}")

    def hurry(self, seconds: float) -> None:
        """From now on, no answer is awaited beyond this many seconds from now."""
        self._last_deadline = time.monotonic() + seconds

    def give_way(self) -> None:
        """Lowers its priority, and that of its children."""
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self._child.pid, 10)

    def close(self, seconds: float = EXIT_SECONDS) -> None:
        """Lets it exit by itself, and kills it only if it does not."""
        if self._output.closed:
            return
        try:
            with suppress(OSError):
                self._input.close()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
        finally:
            self._kill()
            self._output.close()

    def _watch(self) -> None:
        while not self._ended.wait(0.2):
            is_asked = self._deadline < math.inf
            if is_asked and time.monotonic() > min(self._deadline, self._last_deadline):
                self._was_late = True
                self._kill()
            elif self._child.poll() is not None:
                self._kill()  # its children could hold the pipe open

    def _kill(self) -> None:
        if self.is_running:
            self._ended.set()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()
        self._child.wait()
