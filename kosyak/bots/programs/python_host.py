"""The main function of a Python bot's process.

It reads pickled pairs of a view and a seed. It answers its loading, and then each view, with a
line of text: a move and its CPU nanoseconds, or `!` and an error as JSON.

A bot whose time has run out gets `OVERRUN_SIGNAL`. It answers with `OVERRUN_MARK` and the file and
line that it was running, and ends.
"""

import io
import json
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from types import FrameType

from kosyak.bots.programs.loading import BotError, ask, load_bot, place_in
from kosyak.bots.referee import seeded

VIEWS_A_PICKLER = 1000
"""A pickler sends each card and event once, and a reference after that. It also keeps them all."""
OVERRUN_SIGNAL = getattr(signal, "SIGUSR1", None)
OVERRUN_MARK = "?"


def main(bot_name: str, shows_tracebacks: str) -> None:
    views, answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if isinstance(sys.stderr, io.TextIOWrapper):
        # A line at a time, even with PYTHONUNBUFFERED: several processes may share the log.
        sys.stderr.reconfigure(line_buffering=True, write_through=False)
    sys.stdout, sys.argv = sys.stderr, [bot_name.rpartition(":")[0]]
    threading.Thread(target=_end_after, args=(os.getppid(),), daemon=True).start()

    def complain(error: BotError) -> None:
        if shows_tracebacks:
            traceback.print_exception(error.__cause__ or error)
        complaint = [_may_be_a_shortage(error.__cause__), str(error), error.discreet]
        os.write(answers, f"!{json.dumps(complaint)}\n".encode())

    def say_where(_: int, frame: FrameType | None) -> None:
        stack = traceback.extract_stack(frame)
        try:
            if shows_tracebacks:
                # Not through sys.stderr, which the bot may be in the middle of.
                os.write(2, overrun_traceback(stack).encode(errors="replace"))
        finally:
            os.write(answers, f"{OVERRUN_MARK}{json.dumps(place_in(stack))}\n".encode())
            os._exit(1)

    if OVERRUN_SIGNAL:
        signal.signal(OVERRUN_SIGNAL, say_where)
    with suppress(EOFError, BrokenPipeError):
        try:
            bot = load_bot(bot_name)
        except BotError as error:
            return complain(error)
        os.write(answers, b"ready\n")
        while True:
            unpickler = pickle.Unpickler(views)
            for _ in range(VIEWS_A_PICKLER):
                view, seed = unpickler.load()
                try:
                    with seeded(seed):
                        began = time.process_time_ns()
                        move = ask(bot, view)
                except BotError as error:
                    complain(error)
                else:
                    os.write(answers, f"{move} {time.process_time_ns() - began}\n".encode())


def overrun_traceback(stack: traceback.StackSummary) -> str:
    return "".join(["Its time ran out here (most recent call last):\n", *stack.format()])


def _may_be_a_shortage(error: BaseException | None) -> bool:
    """A library for which there is no memory raises a plain `ImportError`."""
    if isinstance(error, OSError | MemoryError) or type(error) is ImportError:
        return True
    return isinstance(error, RuntimeError) and "can't start new thread" in str(error)


def _end_after(parent: int) -> None:
    """An idle bot ends with its input. This is for one that is stuck when its parent is killed."""
    while os.getppid() == parent:
        time.sleep(1)
    time.sleep(3)
    os.killpg(0, signal.SIGKILL)
