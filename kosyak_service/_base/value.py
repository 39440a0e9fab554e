"""The form of the values that every move makes and reads."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def value(cls: type[T]) -> type[T]:
    """A dataclass that only the type checker keeps frozen. Its repr shows no secret.

    One that is really frozen is slow to make, and a NamedTuple is slow to read.
    """
    return dataclass(slots=True, repr=False, unsafe_hash=True)(cls)
