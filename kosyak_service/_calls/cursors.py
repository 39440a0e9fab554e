"""Page tokens and cursors. Users store them, so each form must stay readable for good."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256

from kosyak_service._store.queries import Listed

LARGEST_NUMBER = 2**63 - 1
_LONGEST = 20_000
# Labels and ids can make a game's summary large, and clients take 4 MiB by default.
_FULL_PAGE_BYTES = 3 * 2**20


def scope_of(*filters: bytes) -> str:
    """Ties a cursor to the filters that it was made with."""
    return sha256(b"".join(filters)).hexdigest()[:8]


def encode(scope: str, *parts: int | str) -> str:
    return urlsafe_b64encode(json.dumps([scope, *parts]).encode()).decode()


def decode(text: str, scope: str) -> list[int | str]:
    """The cursor's parts, checked for use in a query. Empty if it is bad, or of another scope."""
    try:
        found, *parts = json.loads(urlsafe_b64decode(text)) if len(text) < _LONGEST else [""]
    except (ValueError, TypeError, RecursionError):
        return []
    return parts if found == scope and all(map(_is_sound, parts)) else []


def page_of(rows: Iterable[Listed], size: int) -> Iterator[Listed]:
    """The first rows, as many as one message takes."""
    weight = 0
    for _, row in zip(range(size), rows, strict=False):
        if weight > _FULL_PAGE_BYTES:
            return
        weight += len(row.facts) + len(row.setup or b"")
        yield row


def _is_sound(part: object) -> bool:
    if type(part) is int:
        return 0 <= part <= LARGEST_NUMBER
    return type(part) is str and part.isprintable()
