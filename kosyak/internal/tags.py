"""The field by which an event keeps its kind when it is turned into JSON."""

from dataclasses import field
from typing import Any, ClassVar


class Tagged:
    __slots__ = ()
    # So that a schema of replies shows the tag as required, though it has a default.
    __pydantic_config__: ClassVar[Any] = {"json_schema_serialization_defaults_required": True}


def tag(name: str) -> Any:
    return field(default=name, kw_only=True, repr=False, compare=False)
