"""Arrow keys and a history at the prompt.

It is not `readline`, because another thread must be able to drop a half-typed line when the turn
clock has moved, and Python offers no way to tell `readline` so.
"""

import atexit
import codecs
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.cells import cell_len

_LONGEST = 32  # no move is longer, and a line that does not wrap is easy to redraw
_UNFINISHED_KEY = re.compile(r"\x1b(O|\[[0-9;]*)?")
_ARROWS = {"A": "\x10", "B": "\x0e", "C": "\x06", "D": "\x02", "H": "\x01", "F": "\x05"}
_CONTROL_KEY_FOR = {
    **{f"\x1b{lead}{letter}": key for letter, key in _ARROWS.items() for lead in "[O"},
    **{"\x1b[1~": "\x01", "\x1b[4~": "\x05", "\x1b[3~": "\x04", "\x7f": "\b"},
}


class LineEditor:
    def __init__(self) -> None:
        self._before = self._after = ""  # the cursor
        self._history: list[str] = []
        self._recalled = 0
        self._lock = threading.Lock()

    @staticmethod
    def is_needed() -> bool:
        """Windows' console edits lines by itself."""
        at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        return at_terminal and sys.platform != "win32" and os.environ.get("TERM") != "dumb"

    def read(self) -> str | None:
        """None at the end of input."""
        with suppress(OSError), _key_by_key():
            for key in _keys():
                with self._lock:
                    line = self._before + self._after
                    if key == "\x04" and not line:
                        return None
                    if key in ("\n", "\r"):
                        self._history += [line] if line.strip() else []
                        self._before, self._after, self._recalled = "", "", 0
                        _show("\n")
                        return line
                    back = "\b" * cell_len(self._before)
                    self._press(_CONTROL_KEY_FOR.get(key, key))
                    _show(f"{back}\x1b[K{self._drawn()}")
        return None

    def drop(self) -> None:
        with self._lock:
            self._before, self._after, self._recalled = "", "", 0

    def show_again(self) -> None:
        """For what was typed before the prompt appeared."""
        with self._lock:
            if drawn := self._drawn():
                _show(drawn)

    def _drawn(self) -> str:
        return self._before + self._after + "\b" * cell_len(self._after)

    def _press(self, key: str) -> None:
        before, after = self._before, self._after
        match key:
            case "\x01":  # Ctrl-A, Home
                before, after = "", before + after
            case "\x05":  # Ctrl-E, End
                before, after = before + after, ""
            case "\x02":  # Ctrl-B, left
                before, after = before[:-1], before[-1:] + after
            case "\x06":  # Ctrl-F, right
                before, after = before + after[:1], after[1:]
            case "\b":
                before = before[:-1]
            case "\x04":  # Ctrl-D, Delete
                after = after[1:]
            case "\x15":  # Ctrl-U
                before = ""
            case "\x0b":  # Ctrl-K
                after = ""
            case "\x17":  # Ctrl-W
                before = re.sub(r"\S*\s*$", "", before)
            case "\x10" | "\x0e":  # Ctrl-P, up; Ctrl-N, down
                step = 1 if key == "\x10" else -1
                self._recalled = min(max(self._recalled + step, 0), len(self._history))
                before, after = self._history[-self._recalled] if self._recalled else "", ""
            case _ if key.isprintable() and len(before + after) < _LONGEST:
                before += key
        self._before, self._after = before, after


def _show(text: str) -> None:
    # Past the buffer, whose lock this thread must not hold when Python exits.
    os.write(sys.stdout.fileno(), text.encode(sys.stdout.encoding, "replace"))


def _keys() -> Iterator[str]:
    decoder, key = codecs.getincrementaldecoder(sys.stdin.encoding)("replace"), ""
    while byte := os.read(sys.stdin.fileno(), 1):
        key += decoder.decode(byte)
        if key and not _UNFINISHED_KEY.fullmatch(key):
            # Escape alone does nothing to the key after it.
            yield key[1] if len(key) == 2 else key
            key = ""


@contextmanager
def _key_by_key() -> Iterator[None]:
    assert sys.platform != "win32"
    import termios
    import tty

    try:
        usual = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin, termios.TCSANOW)
    except termios.error as error:
        raise OSError from error

    def restore() -> None:
        with suppress(termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)

    atexit.register(restore)  # the thread that reads may never get to its `finally`
    try:
        yield
    finally:
        restore()
        atexit.unregister(restore)
