"""Arrow keys and a history at the prompt, which news from the server can interrupt."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.patch_stdout import patch_stdout


class LineEditor:
    def __init__(self) -> None:
        # Asking where the cursor is serves only menus, and stalls a terminal that does not answer.
        os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")
        self.question = self.half_typed = ""
        self._session: PromptSession[str] = PromptSession()
        self._has_news: Callable[[], bool] = bool

    def read(self, has_news: Callable[[], bool] = bool) -> str | None:
        """None at the end of input. Once `has_news`, it raises `InterruptedError`.

        The prompt then leaves the screen, and what was typed comes back with the next one.
        """
        typed, self.half_typed, self._has_news = self.half_typed, "", has_news
        # With the same stand-ins for suits as the rest of the output.
        question = self.question.encode(sys.stdout.encoding, sys.stdout.errors or "replace")
        message = FormattedText([("bold ansicyan", question.decode(sys.stdout.encoding))])
        self.question, self._session.app.erase_when_done = "", False
        with suppress(EOFError), patch_stdout():
            return self._session.prompt(message, default=typed, pre_run=self._yield_to_news)
        return None

    def look_for_news(self) -> None:
        """Any thread may call it."""
        if loop := self._session.app.loop:
            with suppress(RuntimeError):  # The prompt has just ended.
                loop.call_soon_threadsafe(self._yield_to_news)

    def _yield_to_news(self) -> None:
        app = self._session.app
        if app.future and not app.is_done and self._has_news():
            self.half_typed, app.erase_when_done = app.current_buffer.text, True
            app.exit(exception=InterruptedError)
