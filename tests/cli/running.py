import os
import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from kosyak_cli.main import main

KOSYAK = [sys.executable, "-m", "kosyak_cli"]
# A shell that runs the tests in the background has them, and their children, ignore Ctrl-C.
_WITH_CTRL_C = """
import signal
from kosyak_cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""
API_KEY = "a-key-for-tests"
HOSTILE_NAME = "[red]x[/b]:cat:\x1b[2J\x9b\u202e\n"


def kosyak(*args, input=None, env=None):
    """Runs the command in this process. An exception that would be a traceback fails the test."""
    args = [str(arg) for arg in args]
    return CliRunner().invoke(main, args, input=input, env=env, catch_exceptions=False)


def kosyak_process(*args, env=None, **options):
    return subprocess.run(
        [*KOSYAK, *map(str, args)], capture_output=True, env=os.environ | (env or {}), **options
    )


def error_of(run):
    """The one line that a failed command leaves."""
    assert run.exit_code == 1
    (line,) = run.stderr.splitlines()
    return line


class Conversation:
    """A running command, read as it speaks. A wait that never ends is left to pytest-timeout."""

    def __init__(self, process, keyboard):
        self.process, self._keyboard = process, keyboard
        self._unread = b""

    def expect(self, text):
        """Returns what was said up to and including `text`."""
        while text.encode() not in self._unread:
            more = self.process.stdout.read(4096)
            assert more, f"it ended without {text!r}: {self._unread}, {self.process.stderr.read()}"
            self._unread += more
        before, found, self._unread = self._unread.partition(text.encode())
        return (before + found).decode()

    def type(self, text):
        os.write(self._keyboard, text.encode())

    def ending(self):
        """The exit status and stderr."""
        _, errors = self.process.communicate()
        return self.process.returncode, errors.decode()


@contextmanager
def at_a_keyboard(*args, **options):
    """Runs the command with a pseudo-terminal for its input."""
    keyboard, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", _WITH_CTRL_C, *map(str, args)],
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        **options,
    ) as process:
        try:
            yield Conversation(process, keyboard)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
