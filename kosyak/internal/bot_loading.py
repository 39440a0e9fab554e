"""Finds the bot that a command line names, and says in one line what a bot did wrong."""

import os
import random
import re
import sys
import traceback
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from inspect import iscoroutinefunction
from pathlib import Path
from sysconfig import get_path
from types import ModuleType
from typing import cast

from kosyak.bots import BUILT_IN
from kosyak.engine import Move, Strategy, View

COMMAND = "cmd:"
"""What a bot begins with if it is a program in any language."""


class BotError(Exception):
    """A bot cannot be loaded, or has failed to make a legal move."""


def named(text: str) -> tuple[str, str]:
    """The name and the bot in `NAME=BOT`. A bot that is given no name is its own."""
    match = re.fullmatch(r"(\w[\w .-]{0,63})=(.+)", text, re.DOTALL)
    # A folder may be called lr=0.1. This `isfile`, unlike pathlib's, bears any text.
    if not match or os.path.isfile(text.rpartition(":")[0]):  # noqa: PTH113
        return text, text
    return match[1], match[2]


def seed_generators(seed: int) -> None:
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)


def load_bot(name: str) -> Strategy:
    """A built-in bot's name, `file.py:function` or `package.module:function`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    source, _, function = name.rpartition(":")
    if not source or not function.isidentifier():
        raise BotError(
            f"{name!r} is not a bot: name one of {', '.join(BUILT_IN)}, "
            "a function like my_bot.py:play, or a program like 'cmd:node bot.js'"
        )
    if source.endswith(".py") and not Path(source).is_file():
        raise BotError(f"there is no file {source!r}")
    try:
        module = _run_file(Path(source).resolve()) if source.endswith(".py") else _import(source)
    except (Exception, SystemExit) as error:
        raise BotError(f"loading {source!r} {_raised(error)}") from error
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
        raise BotError(_raised(error)) from error
    return legal_move(answer, view)


def legal_move(answer: object, view: View) -> Move:
    if not isinstance(answer, str) or answer not in view.legal_moves:
        legal = " ".join(view.legal_moves)
        raise BotError(f"answered {answer!r:.60}, but the legal moves were {legal}")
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
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _is_elsewhere(path: Path) -> bool:
    found = find_spec(path.stem)
    return bool(found and found.origin and Path(found.origin).resolve() != path)


def _raised(error: BaseException) -> str:
    """The error, and the deepest line that led to it outside Python and its installed packages."""
    folders = get_path("stdlib"), get_path("purelib"), Path(__file__).parents[1]
    libraries = ("<", *(f"{folder}{os.sep}" for folder in folders))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    message = f": {error!s:.300}" if str(error) else ""
    return f"raised {type(error).__name__}{message}{place}"
