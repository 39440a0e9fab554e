"""Settings that are valid as they stand, but are probably not what the operator meant."""

import os
import re
from collections.abc import Iterator
from dataclasses import fields
from difflib import get_close_matches

from kosyak_service._settings import Settings, StartupError

_NOT_A_PATH = {
    r"(^|[\s;])(host|hostaddr|server|dbname|database|data source|user|password)\s*=": (
        "a list of connection settings"
    ),
    r"^[^/\\]*@": "a database's address",
    r"^[a-z][\w+.-]+:|^[\d.]+:\d|^\[[\da-f:]+\]:": "a URL or an address",
    r"^['\"]|^\$|^%\w+%|^kosyak_store=": "text that a shell should have expanded",
}
_NOT_A_KEY = {
    r"^['\"`]|['\"`]$": "has quotes, which count as part of it",
    r"^((?i:\w*key\w*)|[A-Z]+_[A-Z_]+)=[^=]": "begins with a NAME=, which counts as part of it",
    r"[,;]": "has a comma or semicolon, and counts as one key: give several on separate lines",
    r"^\$[{(A-Z]|^%\w+%$": "looks like a variable that was not expanded",
    r"(?i)^(bearer|export|#.*)$": "looks like a stray word, but counts as a key of its own",
}


def check_store(store: str) -> str | None:
    """Refuses to create a file under such a name, and warns of one that exists."""
    if "://" in store or store in ("memory", ":memory:") or store.startswith(("./", "/", ".\\")):
        return None
    for sign, what in _NOT_A_PATH.items():
        if re.search(sign, store.strip(), re.IGNORECASE):
            # Not quoted, since it may hold a password.
            problem = f"--store looks like {what}, not a SQLite file's path"
            advice = "give postgresql://USER@HOST/DATABASE, or begin a file's name with ./"
            if not os.path.lexists(store):
                raise StartupError(f"{problem}: {advice}")
            return f"{problem}, but a file of that name exists, and is used: {advice}"
    return None


def warnings_about(settings: Settings) -> Iterator[str]:
    if warning := check_store(settings.store):
        yield warning
    for number, key in enumerate(settings.read_api_keys(), 1):
        for sign, what in _NOT_A_KEY.items():
            if re.search(sign, key):
                yield f"API key number {number} {what}"
    known = [setting.name.upper() for setting in fields(Settings)]
    for variable in os.environ:
        name = variable.upper().removeprefix("KOSYAK_")
        is_unread = variable.upper().startswith("KOSYAK_") and variable[7:] not in known
        # Not every such variable is ours: Kubernetes makes some from a service's name.
        if is_unread and (close := get_close_matches(name, known, 1, cutoff=0.85)):
            yield f"the server does not read {variable}: did you mean KOSYAK_{close[0]}?"
