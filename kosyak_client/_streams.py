"""Keeps an asyncio stream from ending silently along with its event loop."""

from collections.abc import AsyncGenerator, Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from kosyak.internal.errors import KosyakError

P = ParamSpec("P")
T = TypeVar("T")


def never_cut_short(
    function: Callable[P, AsyncGenerator[T, None]],
) -> Callable[P, AsyncGenerator[T, None]]:
    """`asyncio.run` closes every open generator as it returns, and one then looks exhausted."""

    @wraps(function)
    def start(*args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[T, None]:
        return _Watched(function(*args, **kwargs))

    return start


class _Watched(AsyncGenerator[T, None]):
    def __init__(self, items: Any) -> None:
        self._items, self._has_ended = items, False

    async def asend(self, value: None) -> T:
        if self._items.ag_frame is None and not self._has_ended:
            raise KosyakError("this stream's event loop has ended: open the stream again")
        return await self._step(self._items.asend(value))

    async def athrow(self, *error: Any) -> T:
        return await self._step(self._items.athrow(*error))

    async def aclose(self) -> None:
        self._has_ended = True
        await self._items.aclose()

    async def _step(self, step: Any) -> T:
        try:
            item: T = await step
        except BaseException:
            self._has_ended = True
            raise
        return item
