"""The main function of a Python bot's process when it has the keyboard, for `kosyak ask --turn`.

A file brings it the views, and takes back the move, or else the error and its traceback.
"""

import bdb
import faulthandler
import json
import os
import pdb
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import cast

from kosyak.bots.programs.loading import LOAD_SECONDS, BotError, ask, load_bot, place_in
from kosyak.bots.programs.python_host import OVERRUN_SIGNAL, overrun_traceback
from kosyak.bots.referee import seeded
from kosyak.engine import Move, Strategy, View

_STDERR = 2


def main(bot_name: str, file: str) -> None:
    *earlier, (view, seed) = (job := pickle.loads(Path(file).read_bytes()))["views"]
    sys.argv = [bot_name.rpartition(":")[0]]
    reply = Path(f"{file}.answer")
    limit = partial(_time_limit, job["seconds"], reply)
    try:
        with _time_limit(LOAD_SECONDS, reply):
            bot = load_bot(bot_name)
        with _quietly():
            for earlier_view, earlier_seed in earlier:
                with suppress(BotError), seeded(earlier_seed), limit():
                    ask(bot, earlier_view)
        with seeded(seed), limit():
            answer = {"move": str(ask(partial(_debugged, bot) if job["pdb"] else bot, view))}
    except BotError as error:
        cause = error.__cause__
        answer = {} if isinstance(cause, bdb.BdbQuit) else {"error": str(error)}
        if answer and cause and job["pdb"]:
            traceback.print_exception(cause)
            pdb.post_mortem(cause.__traceback__)
        elif answer and cause:
            answer["traceback"] = "".join(traceback.format_exception(cause))
    reply.write_text(json.dumps(answer))


@contextmanager
def _quietly() -> Iterator[None]:
    """In this block, the bot prints nothing and stops at no breakpoint."""
    hook, sys.breakpointhook = sys.breakpointhook, lambda *_, **__: None
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        yield
    sys.breakpointhook = hook


@contextmanager
def _time_limit(seconds: float, reply: Path) -> Iterator[None]:
    """Ends the process if the block takes longer, unless a person is debugging it."""

    def give_up(_: int, frame: FrameType | None) -> None:
        faulthandler.cancel_dump_traceback_later()
        stack = traceback.extract_stack(frame)
        if all(each.filename != bdb.__file__ for each in stack):
            error = f"did not answer in {seconds:g} s{place_in(stack)}"
            reply.write_text(json.dumps({"error": error, "traceback": overrun_traceback(stack)}))
            os._exit(1)

    # Not an alarm, which a bot may use to time its own search.
    timer = threading.Timer(seconds, os.kill, (os.getpid(), OVERRUN_SIGNAL))
    if OVERRUN_SIGNAL:
        signal.signal(OVERRUN_SIGNAL, give_up)
        timer.start()
        # No handler runs during a loop in compiled code. This prints the stack even then.
        faulthandler.dump_traceback_later(seconds + 1, file=_STDERR, exit=True)
    try:
        yield
    finally:
        timer.cancel()
        faulthandler.cancel_dump_traceback_later()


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
        raise bdb.BdbQuit
    return cast(Move, move)
