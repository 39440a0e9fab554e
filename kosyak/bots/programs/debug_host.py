"""The main function of a Python bot's process when it has the keyboard, for `kosyak ask --turn`.

A file brings it the views, and takes back the move, or else the error and its traceback.
"""

import json
import os
import pdb
import pickle
import sys
import traceback
from bdb import BdbQuit
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import cast

from kosyak.bots.programs.loading import BotError, ask, load_bot
from kosyak.bots.referee import seeded
from kosyak.engine import Move, Strategy, View


def main(bot_name: str, file: str) -> None:
    *earlier, (view, seed) = (job := pickle.loads(Path(file).read_bytes()))["views"]
    sys.argv = [bot_name.rpartition(":")[0]]
    try:
        bot = load_bot(bot_name)
        _catch_up(bot, earlier)
        with seeded(seed):
            answer = {"move": str(ask(partial(_debugged, bot) if job["pdb"] else bot, view))}
    except BotError as error:
        cause = error.__cause__
        answer = {} if isinstance(cause, BdbQuit) else {"error": str(error)}
        if answer and cause and job["pdb"]:
            traceback.print_exception(cause)
            pdb.post_mortem(cause.__traceback__)
        elif answer and cause:
            answer["traceback"] = "".join(traceback.format_exception(cause))
    Path(f"{file}.answer").write_text(json.dumps(answer))


def _catch_up(bot: Strategy, views: list[tuple[View, int]]) -> None:
    """Quietly, and past its breakpoints."""
    hook, sys.breakpointhook = sys.breakpointhook, lambda *_, **__: None
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        for view, seed in views:
            with suppress(BotError), seeded(seed):
                ask(bot, view)
    sys.breakpointhook = hook


class _Debugger(pdb.Pdb):
    """`runcall` gives None both if the person quits and if the bot forgets to return."""

    has_quit = False

    def set_quit(self) -> None:
        self.has_quit = True
        super().set_quit()


def _debugged(bot: Strategy, view: View) -> Move:
    debugger = _Debugger()
    move = debugger.runcall(bot, view)
    if debugger.has_quit:
        raise BdbQuit
    return cast(Move, move)
