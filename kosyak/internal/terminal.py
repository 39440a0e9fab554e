"""Makes any text safe to show, on any terminal."""

import codecs
import io
import sys
import unicodedata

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


def tolerate_any_encoding() -> None:
    """What stdout's encoding lacks comes out as a stand-in, not as an exception."""
    codecs.register_error("kosyak", _stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="kosyak")


def _harmless(char: str) -> str:
    if char.isprintable() or char in _JOINERS:
        return char
    return " " if unicodedata.category(char) == "Zs" else "?"


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(char, "?") for char in lacking), error.end
