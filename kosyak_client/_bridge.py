"""Lets the blocking client run the asyncio client's coroutines, with no event loop."""

from collections.abc import AsyncGenerator, Awaitable, Generator
from typing import Any, ClassVar, TypeVar, cast

from kosyak_client._client import AsyncClient
from kosyak_client._transports.mailbox import ThreadMailbox

T = TypeVar("T")

_TWINS: dict[type, type["Twin"]] = {}


class BlockingAsyncClient(AsyncClient):
    _mailbox = ThreadMailbox


class Twin:
    """A blocking role, which wraps an asyncio role of the class `_inner_kind`."""

    _inner_kind: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _TWINS.setdefault(cls._inner_kind, cls)

    def __init__(self, inner: Any) -> None:
        self._inner = inner


class Forwarded:
    """An attribute that a twin reads and writes on the role that it wraps."""

    def __set_name__(self, kind: type, name: str) -> None:
        self._name = name

    def __get__(self, twin: Twin | None, kind: type) -> Any:
        return getattr(twin._inner, self._name) if twin else self

    def __set__(self, twin: Twin, value: Any) -> None:
        setattr(twin._inner, self._name, value)


def like(twin: T, inner: object) -> T:
    """Another client or role of the same class, around `inner`."""
    other: Any = object.__new__(type(twin))
    other._inner = inner
    return cast(T, other)


def twin_of(role: object) -> Any:
    return role and _TWINS[type(role)](role)


def finish(work: Awaitable[T]) -> T:
    steps = work.__await__()
    try:
        next(steps)
    except StopIteration as finished:
        return cast(T, finished.value)
    steps.close()
    raise TypeError("an async bot needs AsyncClient")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(anext(items))
    except StopAsyncIteration:
        return
    finally:
        finish(items.aclose())
