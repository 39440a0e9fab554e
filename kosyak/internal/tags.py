"""The field by which an event keeps its kind when it is turned into JSON."""

from dataclasses import field
from typing import Any


def tag(name: str) -> Any:
    return field(default=name, kw_only=True, repr=False, compare=False)
