"""Reads the declarations on `Rules`, from which records, flags and messages follow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import get_type_hints


@dataclass(frozen=True, slots=True)
class Option:
    """What a field of `Rules` says of itself. It is a switch, or a number from 1 to `most`."""

    phrase: str
    """For players: what a switch allows, or what a number counts."""
    most: int | None = None


@cache
def options_of(rules: type) -> Mapping[str, Option]:
    hints = get_type_hints(rules, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


def changed_options(rules: object, ignoring: Collection[str] = ()) -> list[str]:
    """The options that are not at their defaults."""
    declared: type = type(rules)
    names = [name for name in options_of(declared) if name not in ignoring]
    return [name for name in names if getattr(rules, name) != getattr(declared(), name)]


def require_known(rules: object, known: Collection[str], copy: str) -> None:
    """Stops a copy of the rules from quietly playing a different game from the engine's."""
    if unknown := changed_options(rules, ignoring=known):
        raise ValueError(f"{copy} does not know the rule option {unknown[0]}")
