"""The blocking client. It has no logic of its own: it runs the asyncio client's coroutines."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

from kosyak.engine import Result
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._blocking_connection import BlockingConnection
from kosyak_client._client import AsyncClient
from kosyak_client._connection import Tls
from kosyak_client._roles import (
    AsyncHost,
    AsyncInvitation,
    AsyncRole,
    AsyncSeat,
    AsyncSpectator,
    AsyncTable,
)
from kosyak_client._values import GameView, SeatView, Update, ViewT

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


def _finish(work: Awaitable[T]) -> T:
    steps = work.__await__()
    try:
        next(steps)
    except StopIteration as finished:
        return cast(T, finished.value)
    steps.close()
    raise TypeError("an async bot needs AsyncClient")


def _iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield _finish(anext(items))
    except StopAsyncIteration:
        return
    finally:
        _finish(items.aclose())


def _adapted(
    method: Callable[Concatenate[Any, P], T], adapt: Callable[[T], U]
) -> Callable[Concatenate[Any, P], U]:
    """The same method, arguments and documentation, with its result adapted."""

    @wraps(method)
    def adapted(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return adapt(method(self._inner, *args, **kwargs))

    return adapted


def _blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], T]:
    return _adapted(method, _finish)


def _iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Any, P], Generator[T, None, None]]:
    return _adapted(method, _iterate)


class Role(Generic[ViewT]):
    """What every token can do. Get one from a client, a table or `connect`."""

    _inner_kind: ClassVar[type[AsyncRole[GameView]]]

    def __init__(self, inner: AsyncRole[ViewT]) -> None:
        self._inner: Any = inner
        self.game_id, self.token = inner.game_id, inner.token

    @classmethod
    def connect(
        cls, link: str, *, tls: Tls = False, timeout: float = 10, retry_for: float = 300
    ) -> Self:
        """Takes up the role that another process's `link` names. Use it in a `with` block."""
        inner: Any = cls._inner_kind._connect(BlockingConnection, link, tls, timeout, retry_for)
        return cls(inner)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _finish(self._inner.__aexit__())

    def __repr__(self) -> str:
        return repr(self._inner)

    @property
    def link(self) -> str:
        """This role as one string, for `connect` and the `kosyak` command. It holds the token."""
        return str(self._inner.link)

    def view(self) -> ViewT:
        """The game as it is now."""
        return cast(ViewT, _finish(self._inner.view()))

    def updates(self, after: int = 0) -> Generator[Update[ViewT], None, None]:
        """The events after sequence `after`, then each change, until the game's end."""
        return _iterate(self._inner.updates(after))

    wait = _blocking(AsyncSpectator.wait)
    export = _blocking(AsyncSpectator.export)


class Spectator(Role[GameView]):
    """Watches a game, and sees no hand."""

    _inner_kind = AsyncSpectator


class Seat(Role[SeatView]):
    """Plays one seat."""

    _inner_kind = AsyncSeat
    play = _blocking(AsyncSeat.play)
    resign = _blocking(AsyncSeat.resign)

    def run(self, bot: Callable[[SeatView], str]) -> Result:
        """Plays to the game's end, asking `bot` once on each of this seat's turns."""
        return cast(Result, _finish(self._inner.run(bot)))

    def next_game(self) -> Self:
        """This seat in the game that follows. The first to ask has it dealt."""
        return type(self)(_finish(self._inner.next_game()))


class Invitation(Role[GameView]):
    """Can be exchanged, once, for an open seat. Until then it watches."""

    _inner_kind = AsyncInvitation
    accept = _adapted(AsyncInvitation.accept, lambda work: Seat(_finish(work)))


class Host(Role[GameView]):
    """Manages a game, and sees no hand."""

    _inner_kind = AsyncHost
    abort = _blocking(AsyncHost.abort)
    delete = _blocking(AsyncHost.delete)
    start_clock = _blocking(AsyncHost.start_clock)
    host_data = _blocking(AsyncHost.host_data)
    replace_token = _adapted(AsyncHost.replace_token, lambda work: Seat(_finish(work)))

    def next_game(self) -> Self:
        """The same in the game that follows. The first to ask has it dealt."""
        return type(self)(_finish(self._inner.next_game()))


class Table(Host):
    """A game as its creator has it: its host, with the first token of every other role."""

    seat = _adapted(AsyncTable.seat, Seat)
    invitation = _adapted(AsyncTable.invitation, Invitation)
    spectator = _adapted(AsyncTable.spectator, Spectator)


class _BlockingInner(AsyncClient):
    _connection_kind = BlockingConnection


class Client:
    """A connection to a Kosyak server. Use it in a `with` block; threads may share it."""

    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        api_key: str | None = None,
        tls: Tls = False,
        timeout: float = 10,
        retry_for: float = 300,
    ) -> None:
        """The arguments are those of `AsyncClient`."""
        self._inner = _BlockingInner(
            address, api_key=api_key, tls=tls, timeout=timeout, retry_for=retry_for
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stub(self) -> KosyakServiceStub:
        """The generated gRPC stub, on this client's channel. It adds no token and no retries."""
        return cast(KosyakServiceStub, self._inner.stub)

    close = _blocking(AsyncClient.close)
    create_game = _adapted(AsyncClient.create_game, lambda work: Table(_finish(work)))
    seat = _adapted(AsyncClient.seat, Seat)
    spectator = _adapted(AsyncClient.spectator, Spectator)
    invitation = _adapted(AsyncClient.invitation, Invitation)
    host = _adapted(AsyncClient.host, Host)
    list_games = _iterating(AsyncClient.list_games)
    results = _iterating(AsyncClient.results)
