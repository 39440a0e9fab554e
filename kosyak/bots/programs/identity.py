"""Tells whether two bots are the same one, however each was typed."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from kosyak.bots.programs.hand_ins import contents, sources_behind, sources_in
from kosyak.bots.programs.loading import BotError, file_of, is_folder

Identity = dict[str, str]
"""The hash of each source file by its name. Under "" is the rest of what says which bot it is."""


def identity_of(bot: str) -> Identity:
    """A file's or a folder's bot is its source files, and any other is its text."""
    with suppress(BotError):
        if found := file_of(bot):
            file, function = found
            folder = Path(bot).resolve() if is_folder(bot) else file.parent
            files = sources_in(folder) if is_folder(bot) else sources_behind(file)
            start = f"{file.relative_to(folder).as_posix()}:{function}"
            return _hashes(folder, files) | {"": start}
    return {"": "a folder with no bot" if is_folder(bot) else bot}


def change_in(name: str, before: Identity, now: Identity) -> str | None:
    """Says what has changed in this bot. A new file does not count, since it may be a cache."""
    if before[""] != now[""]:
        return f"{name} is now another bot"
    files = [file for file in before if before[file] != now.get(file)]
    return f"{name} has changed in {', '.join(files[:3])}" if files else None


def _hashes(folder: Path, files: list[Path]) -> Identity:
    return {f.relative_to(folder).as_posix(): sha256(contents(f)).hexdigest() for f in files}
