"""Waits for the server and the keyboard at once, since a clock may move while a person thinks."""

from collections.abc import Iterable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from kosyak_cli.table.prompt import line_editor, read_line
from kosyak_client import SeatView, Update

Arrival = Update[SeatView] | str | None
"""An update, a typed line, or the end of input."""


class Inbox:
    def __init__(self) -> None:
        self._queue: SimpleQueue[Arrival | Exception] = SimpleQueue()
        self._reading = False
        self._editor = line_editor()

    def subscribe(self, updates: Iterable[Update[SeatView]]) -> None:
        Thread(target=self._relay, args=(updates,), daemon=True).start()

    def take(self, *, want_line: bool) -> Arrival:
        """Reads input only when asked, so that piped moves wait for their turns."""
        if want_line and self._editor:
            with suppress(InterruptedError):
                return self._editor.read(has_news=lambda: not self._queue.empty())
        elif want_line and not self._reading:
            self._reading = True
            Thread(target=lambda: self._queue.put(read_line()), daemon=True).start()
        arrival = self._queue.get()
        if isinstance(arrival, Exception):
            raise arrival
        if not isinstance(arrival, Update):
            self._reading = False
        return arrival

    def _relay(self, updates: Iterable[Update[SeatView]]) -> None:
        try:
            for update in updates:
                self._put(update)
        except Exception as error:
            self._put(error)

    def _put(self, news: Update[SeatView] | Exception) -> None:
        self._queue.put(news)
        if self._editor:
            self._editor.look_for_news()
