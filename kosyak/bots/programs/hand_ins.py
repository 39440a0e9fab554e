"""Finds a bot, and the files that it is made of, in a folder as people hand it in."""

import os
import re
from contextlib import suppress
from pathlib import Path

LITTER = ("__MACOSX", "__pycache__", "node_modules", "site-packages")
"""The folders that tools leave beside a person's own."""
_SOURCES = (".py", ".js", ".mjs", ".cjs")
_DEFINES_PLAY = re.compile(
    rb"^(\xef\xbb\xbf)?((async )?def play\b|play *=|from .* as play\b)", re.M
)


def files_in(folder: Path) -> list[Path]:
    """At any depth, but without hidden files, litter and virtual environments."""
    found = []
    for where, folders, files in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not (name.startswith(".") or name in LITTER)
            and not os.path.exists(Path(where, name, "pyvenv.cfg"))  # noqa: PTH110 (never raises)
        ]
        found += [Path(where, name) for name in files if not name.startswith(".")]
    return sorted(found)


def bots_in(folder: Path) -> list[Path]:
    """The files that could be its bot. A bot.py hides the others in its folder and below."""
    if os.path.isfile(folder / "bot.py"):  # noqa: PTH113 (never raises)
        return [folder / "bot.py"]
    found = [
        file
        for file in files_in(folder)
        if file.name in ("bot.py", "bot.js")
        or (file.suffix == ".py" and _DEFINES_PLAY.search(contents(file)))
    ]
    mains = [file for file in found if file.name == "bot.py"]
    return [f for f in found if not any(m != f and m.parent in f.parents for m in mains)]


def sources_in(folder: Path) -> list[Path]:
    return [file for file in files_in(folder) if file.suffix in _SOURCES]


def sources_behind(file: Path) -> list[Path]:
    """The file, and each module or package beside it whose name is a word in it, or in those."""
    found, unnamed = [file], {*file.parent.glob("*")} - {file}
    for source in found:
        words = set(re.findall(r"[\w-]+", contents(source).decode(errors="replace")))
        unnamed -= (named := {entry for entry in unnamed if entry.stem in words})
        for entry in sorted(named):
            if entry.suffix in _SOURCES:
                found.append(entry)
            elif any(each.suffix in _SOURCES for each in entry.glob("*")):
                found.extend(sources_in(entry))
    return found


def contents(file: Path) -> bytes:
    """Empty if it cannot be read, which the bot will find out for itself."""
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes()
    return b""
