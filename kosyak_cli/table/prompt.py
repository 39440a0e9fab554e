"""The conversation with the person in a seat, the same with a server and without."""

import os
import sys
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from kosyak.engine import Move, View
from kosyak.internal.terminal import printable
from kosyak_cli.options import at_keyboard
from kosyak_cli.table.cards import faces, hand_with_playable
from kosyak_cli.table.narrator import Narrator
from kosyak_cli.table.typed_moves import Hint, choices, normalised, only_move, read_move

if TYPE_CHECKING:
    from kosyak_cli.table.line_editor import LineEditor

_LONGEST_LINE = 4096
_HELP = """
Get rid of your cards. Follow the last card with one a rank above or below; ace and two are
neighbours, and suits do not matter. If you cannot, you take the pile: a kosyak.
A pile with a card from everyone is discarded, and whoever completed it leads. If nobody follows
for {turns} turns in a row, that is a deadlock: the game ends, and the fewest cards win.
"""
_WAYS_TO_TYPE = (
    ("7h  7♥  7ч", "a card, with its suit: c d h s, or т б ч п"),
    ("7  10  t  q", "any card of that rank; t is the ten"),
    ("В Д К Т", "jack, queen, king, ace"),
    ("joker 8  *8", "a joker, and the rank that it stands for"),
    ("pass  p", "take the pile"),
    ("Enter", "make your only move"),
    ("resign", "give the game up"),
    ("quit", "leave"),
)


class Leave(Exception):
    """The person asked to go, or their input ended."""


class Wish(Enum):
    RESIGN = auto()


def line_editor() -> "LineEditor | None":
    at_terminal = at_keyboard() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return _editor() if at_terminal else None


@cache
def _editor() -> "LineEditor":
    # Imported here, since it would slow the start of every command that reads no keys.
    from kosyak_cli.table.line_editor import LineEditor

    return LineEditor()


def read_line() -> str | None:
    """None at the end of input."""
    if sys.stdin is None:
        return None
    if editor := line_editor():
        return editor.read()
    # Unbuffered, since a thread that waits on a buffer's lock would crash Python's exit.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    try:
        line: bytes = stream.readline(_LONGEST_LINE)
    except OSError:  # The terminal is gone.
        return None
    return line.decode(sys.stdin.encoding, "replace") if line else None


def drop_half_typed_line() -> None:
    if editor := line_editor():
        editor.half_typed = ""
    if sys.platform != "win32" and at_keyboard():
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


class Prompt:
    def __init__(self, narrator: Narrator) -> None:
        self._narrator = narrator
        self._console = narrator.console
        self._open = False
        self._greeted = False

    def show_turn(self, view: View) -> None:
        playable = {move.card for move in view.legal_moves}
        rows: list[tuple[Text, Text]] = [
            (Text("Cards", "dim"), Text(self._narrator.by_seat(view.card_counts))),
            (Text("Hand", "dim"), hand_with_playable(view.hand, playable)),
            (Text("Pile", "dim"), faces(view.pile) or Text("empty", "dim")),
            (Text(), Text(choices(view))),
        ]
        if not self._greeted:
            rows.append((Text(), Text("Type a card, such as 7h, 10 or q, or type help.", "dim")))
            self._greeted = True
        self._console.print()
        self._narrator.show_rows(rows)
        self._narrator.warn_of_deadlock(view, again=True)

    def ask_for_move(self, view: View, time_left: str = "") -> None:
        forced = only_move(view)
        default = f" [Enter: {faces([forced])}]" if forced else ""
        self._ask(f"Your move{time_left}{default}>")

    def ask_to_play_again(self) -> None:
        self._console.print()
        self._ask("Play again? [y/N]")

    def interrupt(self) -> None:
        """Ends the prompt's line if the person has not."""
        if self._open:
            self._console.print()
        self._open = False

    def understand(self, line: str | None, view: View) -> Move | Wish | None:
        """None when the line called for help or a hint, which has then been given."""
        text = self._heard(line)
        if text in ("resign", "сдаюсь"):
            return Wish.RESIGN
        if text in ("help", "h", "?", "помощь"):
            turns = view.rules.deadlock_circles * len(view.card_counts)
            self._console.print(" ".join(_HELP.format(turns=turns).split()))
            self._narrator.show_rows((Text(typed, "bold"), means) for typed, means in _WAYS_TO_TYPE)
        elif not view.legal_moves:
            self._console.print("It is not your turn.", style="yellow")
        else:
            try:
                return read_move(text, view)
            except Hint as hint:
                self._console.print(printable(str(hint)), style="yellow")
        return None

    def agrees(self, line: str | None) -> bool:
        return self._heard(line) in ("y", "yes", "д", "да")

    def _ask(self, question: str) -> None:
        if editor := line_editor():
            editor.question = f"{question} "
        else:
            self._console.print(question, style="bold cyan", end=" ")
            self._open = True

    def _heard(self, line: str | None) -> str:
        if line is not None and at_keyboard():
            self._open = False  # The terminal echoed their Enter.
        self.interrupt()
        if line is None or normalised(line) in ("quit", "exit", "выход"):
            raise Leave
        return normalised(line)
