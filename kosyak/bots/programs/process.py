"""A child process that answers in lines. It is killed, with its children, if late or too big."""

import errno
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import psutil

from kosyak.bots.programs.launch import Launch
from kosyak.bots.programs.loading import BotError
from kosyak.bots.programs.python_host import OVERRUN_MARK, OVERRUN_SIGNAL

EXIT_SECONDS = 5
_LONGEST_LINE = 16_384
_SECONDS_TO_SAY_WHERE = 1
SHORTAGES = errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN

_running: set["Process"] = set()


class NoAnswer(BotError):
    """The process is gone."""


class Doubtful(NoAnswer):
    """It ended, or lacked memory, a file or time. The machine may be the cause."""


class Late(Doubtful):
    """It lacked time."""


class Shortage(Doubtful):
    """It could not be started, and the machine is the cause."""


class Process:
    """For one thread at a time, except for `hurry`."""

    def __init__(self, launch: Launch, log: Path | None, most_bytes: int | None) -> None:
        with ExitStack() as files:
            try:
                _start_watching()
                output = files.enter_context(log.open("ab")) if log else None
            except (OSError, RuntimeError) as error:
                raise Shortage(f"cannot be started: {error}") from None
            try:
                self._child = subprocess.Popen(
                    launch.command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=output,
                    cwd=launch.folder,
                    env=launch.environment,
                    start_new_session=True,  # Ctrl-C is for us, and we end it in good order
                )
            except OSError as error:
                kind = Shortage if error.errno in SHORTAGES else NoAnswer
                raise kind(f"cannot start {launch.command[0]!r}: {error.strerror}") from None
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout
        self._deadline = self._last_deadline = math.inf
        self.most_bytes, self.pid = most_bytes, self._child.pid
        self._woverrun_traceback = self._was_too_big = False
        self.can_say_where = False
        """Whether it is a Python bot's host, which is asked where it is before it is killed."""
        _running.add(self)

    @property
    def is_closed(self) -> bool:
        return self._output.closed

    def exchange(self, message: bytes, timeout: float) -> str:
        """Sends the message, and returns the next line. Raises `NoAnswer`."""
        self._deadline = deadline = time.monotonic() + timeout
        try:
            self._input.write(message)
            self._input.flush()
            line = self._output.readline(_LONGEST_LINE)
        except OSError:
            line = b""
        self._deadline, is_in_time = math.inf, time.monotonic() <= deadline
        if self.most_bytes:
            self.check(_size_of(self.pid))
        if line and is_in_time and not self._was_too_big:
            return line.decode(errors="replace").strip("\ufeff \t\r\n")
        self.close()
        if self.most_bytes and self._was_too_big:
            raise NoAnswer(f"used more than {self.most_bytes >> 20} MB of memory")
        if line or self._woverrun_traceback:
            is_place = self.can_say_where and line.startswith(OVERRUN_MARK.encode())
            raise Late(f"did not answer in {timeout:g} s{json.loads(line[1:]) if is_place else ''}")
        raise Doubtful(f"ended its process with code {self._child.returncode}")

    def hurry(self, seconds: float) -> None:
        """From now on, no answer is awaited beyond this many seconds from now."""
        self._last_deadline = time.monotonic() + seconds

    def give_way(self) -> None:
        """Lowers its priority, and that of its children."""
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self.pid, 10)

    def ask_to_exit(self) -> None:
        with suppress(OSError):
            self._input.close()

    def close(self, seconds: float = EXIT_SECONDS) -> None:
        """Lets it exit by itself, and kills it only if it does not."""
        if self.is_closed:
            return
        try:
            self.ask_to_exit()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
        finally:
            self._kill()
            self._output.close()

    def check(self, size: int) -> None:
        is_asked = self._deadline < math.inf
        if self.most_bytes and size > self.most_bytes:
            self._was_too_big = True
        elif is_asked and time.monotonic() > self._last_deadline:
            self._woverrun_traceback = True
        elif time.monotonic() > self._deadline and not self._woverrun_traceback:
            self._woverrun_traceback = True
            if OVERRUN_SIGNAL and self.can_say_where:
                self.hurry(_SECONDS_TO_SAY_WHERE)
                self._child.send_signal(OVERRUN_SIGNAL)
                return
        elif self._child.poll() is None:
            return
        self._kill()  # also once it has ended, since its children could hold the pipe open

    def _kill(self) -> None:
        if self in _running:
            _running.discard(self)
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._child.kill()
        self._child.wait()


@cache
def _start_watching() -> None:
    """Not every system can put a timeout on a pipe. One thread serves all the processes."""
    threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    while True:
        processes = list(_running)
        capped, sizes = {each.pid for each in processes if each.most_bytes}, Counter[int]()
        with suppress(OSError):  # no file may be free to list them by
            for pid in psutil.pids() if capped else ():
                if (group := _group_of(pid)) in capped:
                    sizes[group] += _size_of(pid)
        for process in processes:
            process.check(sizes[process.pid])
        time.sleep(0.02 if capped else 0.2)


def _group_of(pid: int) -> int:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getpgid(pid)
    return pid


def _size_of(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except (OSError, psutil.Error):
        return 0
