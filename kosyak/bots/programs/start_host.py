"""The script that a Python bot's process runs. Its Python may be one without Kosyak in it."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


class Lender:
    """Finds one package in another Python's folder, and nothing else that is there."""

    def __init__(self, package: str, folder: str) -> None:
        self._package, self._folder = package, folder

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        return PathFinder.find_spec(name, [self._folder]) if name == self._package else None


# Before any Kosyak of its own, since the views come pickled by this one.
sys.meta_path.insert(0, Lender("kosyak", str(Path(__file__).parents[3])))

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        os.write(1, b'![false, "its Python is older than 3.11", ""]\n')
        sys.exit(1)
    del sys.path[0]  # this folder, whose files would hide the bot's
    numpy_folder, built_for, host, bot, argument = sys.argv[1:]
    if built_for == sys.implementation.cache_tag:
        sys.meta_path.append(Lender("numpy", numpy_folder))  # for `strong`, unless it has its own
    import_module(f"kosyak.bots.programs.{host}").main(bot, argument)
