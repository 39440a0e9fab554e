"""Makes any text safe to show on any terminal, and lets a command outlive its terminal."""

import codecs
import io
import signal
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

import click

_STAND_INS = {"♣": "C", "♦": "D", "♥": "H", "♠": "S", "…": "~", "·": "-"}
_JOINERS = "\u200c\u200d"  # Persian spelling and emoji need them, and they move nothing.


class Failure(click.ClickException):
    """One line on stderr, and exit status 1. The message may quote a file or a server."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def printable(text: str) -> str:
    """The text without what a terminal would obey: escapes, line breaks, direction overrides."""
    return text if text.isprintable() else "".join(map(_harmless, text))


def say(line: str) -> None:
    click.echo(printable(line))


def tolerate_any_encoding() -> None:
    """What stdout's encoding lacks comes out as a stand-in, not as an exception."""
    codecs.register_error("kosyak", _stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="kosyak")


@contextmanager
def stopping_in_good_order() -> Iterator[None]:
    """In this block, `kill` and a closed terminal act as Ctrl-C does."""
    numbers = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    # `nohup` has asked for the hang-up to be ignored.
    before = {n: h for n in numbers if (h := signal.getsignal(n)) is not signal.SIG_IGN}

    def stop(*_: object) -> None:
        # The shell and the system may each send a hang-up, and the second would cut the tidying.
        for number in before:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in before:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _harmless(char: str) -> str:
    if char.isprintable() or char in _JOINERS:
        return char
    return " " if unicodedata.category(char) == "Zs" else "?"


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(char, "?") for char in lacking), error.end
