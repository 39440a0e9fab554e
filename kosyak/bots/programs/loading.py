"""Finds the bot that a command line names, and says in one line what a bot did wrong."""

import os
import re
import sys
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from inspect import iscoroutinefunction
from pathlib import Path
from sysconfig import get_path
from types import ModuleType
from typing import cast

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.hand_ins import bots_in, files_in
from kosyak.engine import Move, Strategy, View

COMMAND = "cmd:"
"""What a bot begins with if it is a program in any language."""
INSTANT = ("random", "greedy", "casual")
"""These take less time over a move than another process would take to hear of it."""
LOAD_SECONDS = 120
MOVE_SECONDS = 10
"""What a contest allows for a move, unless it is told otherwise."""


class BotError(Exception):
    """A bot cannot be loaded, or has failed to make a legal move."""

    def __init__(self, message: str, discreet: str = "") -> None:
        super().__init__(message)
        self.discreet = discreet or message
        """The message without the bot's own words, which could quote its hand."""


def kind_of(reason: str) -> str:
    """What the messages of one failure share: an exception's type and place, or the first word."""
    if raised := re.fullmatch(r"(?s)(raised \w+).*?( \([^()]*, line \d+\))?", reason):
        return raised[1] + (raised[2] or "")
    return reason.partition(" ")[0]


def named(text: str) -> tuple[str, str]:
    """The name and the bot in `NAME=BOT`. With no name, a folder has its own, and so has a bot."""
    if is_folder(text):
        return os.path.basename(os.path.abspath(text)), text  # noqa: PTH100, PTH119 (keeps a link)
    match = re.fullmatch(r"(\w[\w .-]{0,63})=(.+)", text, re.DOTALL)
    # A folder may be called lr=0.1. This `isfile`, unlike pathlib's, bears any text.
    if not match or any(map(os.path.isfile, (text, text.rpartition(":")[0]))):
        return text, text
    return match[1], match[2]


def is_folder(bot: str) -> bool:
    return bot not in BUILT_IN and os.path.isdir(bot)  # noqa: PTH112


def is_command(bot: str) -> bool:
    """Whether it is a program that reads JSON, and not a Python function."""
    with suppress(BotError):
        if found := file_of(bot):
            return found[0].suffix == ".js"
    return bot.startswith(COMMAND)


def file_of(bot: str) -> tuple[Path, str] | None:
    """A bot's file and function. None for a built-in bot, a command, or a bot in a module."""
    if bot in BUILT_IN or bot.startswith(COMMAND):
        return None
    if is_folder(bot):
        return _bot_in(bot), "play"
    source, _, function = bot.rpartition(":")
    if bot.endswith((".py", ".js")):
        source, function = bot, "play"
    elif not source or not function.isidentifier():
        raise BotError(
            f"{bot!r} is not a bot: name one of {', '.join(BUILT_IN)}, a folder, "
            "a function like my_bot.py:play, or a program like 'cmd:node bot.js'"
        )
    elif not source.endswith(".py"):
        return None
    if not os.path.isfile(source):  # noqa: PTH113
        raise BotError(f"there is no file {source!r}")
    return Path(source).resolve(), function


def _bot_in(text: str) -> Path:
    if len(found := bots_in(folder := Path(text).resolve())) == 1:
        return found[0]
    names = [file.relative_to(folder).as_posix() for file in found or files_in(folder)]
    listed = ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
    if found:
        raise BotError(f"the folder {text!r} has several bots, so keep only one: {listed}")
    raise BotError(
        f"the folder {text!r} has no bot.py, no bot.js and no file with a function play. "
        f"It holds {listed or 'no file'}"
    )


def load_bot(name: str) -> Strategy:
    """A built-in bot's name, a folder, `file.py:function` or `package.module:function`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    source, _, function = name.rpartition(":")
    if found := file_of(name):
        source, function = found[0].name, found[1]
    try:
        module = _run_file(found[0]) if found else _import(source)
    except (Exception, SystemExit) as error:
        raise _blame(error, f"loading {source!r} ") from error
    bot = getattr(module, function, None)
    if not callable(bot):
        raise BotError(f"{source!r} has no function {function!r}")
    if iscoroutinefunction(bot):
        raise BotError(f"{name!r} is async: define it with a plain def")
    return cast(Strategy, bot)


def ask(bot: Strategy, view: View) -> Move:
    """The bot's move, which is a legal one. Raises `BotError`."""
    try:
        answer: object = bot(view)
    except (Exception, SystemExit) as error:
        raise _blame(error) from error
    return legal_move(answer, view)


def legal_move(answer: object, view: View) -> Move:
    if not isinstance(answer, str) or answer not in view.legal_moves:
        legal = " ".join(view.legal_moves)
        message = f"answered {answer!r:.60}, but the legal moves were {legal}"
        raise BotError(message, "answered with an illegal move")
    return Move(answer)


def _import(module: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return import_module(module)


@cache
def _run_file(path: Path) -> ModuleType:
    # Under its own name the processes that it starts can import it, but it must not hide a module.
    name = path.stem
    if not name.isidentifier() or name in sys.modules or _is_elsewhere(path):
        name = f"_kosyak_bot_{_run_file.cache_info().misses}"
        sys.path.append(str(path.parent))
    else:
        sys.path.insert(0, str(path.parent))
    # As a package of the files beside it, so that it can also import them with a dot.
    spec = spec_from_file_location(name, path, submodule_search_locations=[str(path.parent)])
    assert spec and spec.loader
    module = sys.modules[name] = sys.modules[f"{name}.{path.stem}"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_elsewhere(path: Path) -> bool:
    found = find_spec(path.stem)
    return bool(found and found.origin and Path(found.origin).resolve() != path)


def place_in(frames: traceback.StackSummary) -> str:
    """The deepest line outside Python and its installed packages, to go after a message."""
    folders = get_path("stdlib"), get_path("purelib"), Path(__file__).parents[2]
    libraries = ("<", *(f"{folder}{os.sep}" for folder in folders))
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _blame(error: BaseException, doing: str = "") -> BotError:
    place = place_in(traceback.extract_tb(error.__traceback__))
    message = f": {error!s:.300}" if str(error) else ""
    raised = f"{doing}raised {type(error).__name__}"
    return BotError(f"{raised}{message}{place}", f"{raised}{place}")
