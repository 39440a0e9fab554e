"""The command, the folder and the environment that a bot is started with."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from kosyak.bots.programs.loading import COMMAND, BotError, file_of, is_folder

# A list of what may pass, because nobody can list every name that a secret may have.
_VARIABLES = (
    *("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "JAVA_HOME", "NODE_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV"),
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES"),
    *("SYSTEMROOT", "PATHEXT", "TEMP", "TMP", "USERPROFILE"),
)
_PREFIXES = "LC_", "BOT_"
_DEFAULTS = {
    # Several bots think at once, so each gets one core unless it is told otherwise.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONHASHSEED": "0",  # or the order of a set would differ from run to run
}
_NUMPY = find_spec("numpy")
assert _NUMPY and _NUMPY.origin
_NUMPY_FOLDER = str(Path(_NUMPY.origin).parents[1])


class Launch(NamedTuple):
    command: list[str]
    folder: Path | None
    environment: dict[str, str]


def of_command(bot: str) -> Launch:
    if found := file_of(bot):
        return Launch(["node", str(found[0])], found[0].parent, _environment())
    # It runs where it was typed, since the paths in it start from there.
    try:
        words = shlex.split(bot.removeprefix(COMMAND), posix=os.name == "posix")
    except ValueError as error:
        raise BotError(f"{bot!r} is not a command: {str(error).lower()}") from None
    if not words:
        raise BotError("cmd: needs a command after it, as in 'cmd:node bot.js'")
    return Launch(words, None, _environment())


def of_python(bot: str, host: str, argument: str) -> Launch:
    """`host` is the module of this package whose `main` gets the bot and the argument."""
    python, folder, environment = sys.executable, None, _environment()
    if found := file_of(bot):
        file, function = found
        folder = file.parent
        if venv := _venv_of(bot, file):
            own = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
            if not own.exists():
                raise BotError(f"the .venv in {bot!r} has no Python that runs here: make it again")
            python, environment["VIRTUAL_ENV"] = str(own), str(venv)
            environment["PATH"] = f"{own.parent}{os.pathsep}{environment.get('PATH', os.defpath)}"
        bot = f"{file.name}:{function}"
    if paths := environment.get("PYTHONPATH"):
        whole = (str(Path(path).absolute()) for path in paths.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(whole)
    start = str(Path(__file__).with_name("start_host.py"))
    numpy = _NUMPY_FOLDER, sys.implementation.cache_tag
    return Launch([python, start, *numpy, host, bot, argument], folder, environment)


def _venv_of(bot: str, file: Path) -> Path | None:
    """The nearest one above the bot's file, within the folder that was named."""
    within = (each for each in file.parents if each.is_relative_to(Path(bot).resolve()))
    venvs = (each / ".venv" for each in within) if is_folder(bot) else ()
    return next(filter(Path.exists, venvs), None)


def _environment() -> dict[str, str]:
    return _DEFAULTS | {
        name: value
        for name, value in os.environ.items()
        if name in _VARIABLES or name.startswith(_PREFIXES)
    }
