"""Bots' names, where there is little room or a file system's rules apply."""

import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from operator import eq

from kosyak.internal.terminal import printable

REMOTE = "@"
"""What stands before the id of a player who connects to the server from elsewhere."""
_LONGEST_IN_A_FILE_NAME = 24


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Cuts long names down to the part in which each differs from the one most like it."""
    shown = {name: printable(name) for name in names}
    cut = {name: _cut(text, shown.values(), width) for name, text in shown.items()}
    short = list(cut.values())
    return {name: text if short.count(text) == 1 else shown[name] for name, text in cut.items()}


def for_files(names: Iterable[str]) -> dict[str, str]:
    """No two are alike, even where case is ignored."""
    taken: dict[str, str] = {}
    for name, short in shortened(names, _LONGEST_IN_A_FILE_NAME).items():
        safe = re.sub(r"\W+", "_", short).strip("_")[:_LONGEST_IN_A_FILE_NAME] or "bot"
        unique, copies = safe, 1
        while unique.casefold() in map(str.casefold, taken.values()):
            copies += 1
            unique = f"{safe}_{copies}"
        taken[name] = unique
    return taken


def _cut(name: str, everyone: Collection[str], width: int) -> str:
    if len(name) <= width:
        return name
    alike = (takewhile(bool, map(eq, name, other)) for other in everyone if other != name)
    shared = max(map(sum, alike), default=0)
    # A path that is like no other is known by its end, where its file and function are.
    end = name[1 - width :]
    is_a_path = "/" in name and not any(o != name and o.endswith(end) for o in everyone)
    start = len(name) - len(end) if is_a_path else 0
    if shared:
        folder = max(name.rfind(slash, 0, shared) for slash in "/\\")
        # A word or so of what they share, which may be the first name of two students.
        word = re.sub(r"[^\W_]*$", "", name[: max(shared - 3, 0)])
        nearby = max(len(word), shared - width // 2)
        start = max(folder, 0) if shared - folder < width - 6 else nearby
    part = f"…{name[start:]}" if start else name
    if len(part) <= width:
        return part
    # At the end of a word, if that keeps a third of the width and the first difference.
    words = re.match(rf"(?s).{{{max(width // 3, shared - start + 2)},}}(?=[\W_])", part[:width])
    return f"{words[0] if words else part[: width - 1]}…"
