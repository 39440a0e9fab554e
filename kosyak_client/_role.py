"""What every token can do in one game, which is to watch it."""

from collections.abc import AsyncGenerator
from contextlib import closing, suppress
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, cast

from kosyak.engine import Happening, Result
from kosyak.internal.errors import BadCursor, GameNotFound, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode, _encode
from kosyak_client._link import Link, RoleName
from kosyak_client._position import Position
from kosyak_client._streams import never_cut_short
from kosyak_client._transports.connection import Connection, Options, Patience, Reply
from kosyak_client._transports.grpc import GrpcConnection
from kosyak_client._transports.mailbox import LoopMailbox, Mailbox
from kosyak_client._transports.tls import Tls
from kosyak_client._values import GameView, SeatView, Update, ViewT


class AsyncRole(Generic[ViewT]):
    """What every token can do. Get one from a client, a table or `connect`.

    A link outlives its game. If that game has been deleted, a role made from the link moves to the
    table's latest game when it first looks. A move, an abort or a deletion is never sent on.
    """

    _role: ClassVar[RoleName]
    game_id: str
    """The game that this object acts in."""
    token: str
    """The secret that proves the role. It is good in every game at the table."""

    def __init__(self, connection: Connection, game_id: str, token: str) -> None:
        self._connection = connection
        self._owns_connection = False
        self._is_shareable = True
        self._is_unused_link = False
        self._read = _decode.History()
        self.game_id, self.token = _encode.text("game_id", game_id), token

    @classmethod
    def connect(
        cls, link: str, *, tls: Tls = None, timeout: float = 10, retry_for: float = 300
    ) -> Self:
        """Takes up the role that a link names, also a link from the browser.

        It opens a connection of its own, so use it in an `async with` block. The options are those
        of `AsyncClient`, but `tls` is needed only to name a private authority's certificate.
        """
        return cls._connect(LoopMailbox, link, tls=tls, timeout=timeout, retry_for=retry_for)

    @classmethod
    def _connect(cls, mailbox: type[Mailbox], text: str, *, tls: Tls, **times: float) -> Self:
        link = cls._parse(text)
        options = Options(mailbox=mailbox, tls=link.tls if tls in (None, False) else tls, **times)
        connection: Connection
        if link.page:
            # Imported here, since most programs never need an HTTP library.
            from kosyak_client._transports.web import WebConnection

            connection = WebConnection(link.page, options)
        else:
            connection = GrpcConnection(link.address, options)
        role = cls._from_link(connection, link)
        role._owns_connection = True
        return role

    @classmethod
    def _from_link(cls, connection: Connection, link: Link) -> Self:
        role = cls(connection, link.game_id, link.token)
        role._is_shareable = link.role == cls._role
        role._is_unused_link = True
        return role

    @classmethod
    def _parse(cls, text: str) -> Link:
        link = Link.parse(text)
        if cls._role == "host" and link.host_token:
            return replace(link, role="host", token=link.host_token)
        if cls._role not in (link.role, "spectator"):
            raise ValueError(f"this link is for the role {link.role}, not {cls._role}")
        return link

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._owns_connection:
            await self._connection.close()

    def __repr__(self) -> str:
        return f"<{self._role} in game {self.game_id}>"

    @property
    def link(self) -> str:
        """This role as one string, for `connect` and the `kosyak` command. It holds the token."""
        if not self._is_shareable:
            raise ValueError("this role acts with the API key or another role's token: no link")
        link = Link(
            address=self._connection.address,
            tls=self._connection.tls,
            role=self._role,
            game_id=self.game_id,
            token=self.token,
            page=self._connection.page,
        )
        return str(link)

    async def view(self) -> ViewT:
        """The game as it is now."""
        return self._view_in(await self._get(after_sequence=0))

    @never_cut_short
    async def updates(
        self, after: int = 0, *, after_cursor: str | None = None, follow_table: bool = False
    ) -> AsyncGenerator[Update[ViewT], None]:
        """The game's events so far, then each change, until the game's end.

        The first update comes at once. A broken stream is resumed with nothing lost or repeated.
        To go on from an earlier stream, give its last update's cursor as `after_cursor`. `after`
        skips the events up to a view's `sequence`. If a failover has lost events that you were
        given, it raises `BadCursor`: start again with neither.

        With `follow_table` it never ends, but goes on into each next game at the table. It then
        also gives an update, with no events, when a seat connects, leaves or offers a rematch.

        With 100 updates unread, it leaves the server until you have read them, and loses no event.
        """
        if not isinstance(after, int) or after < 0:
            raise TypeError(f"after must be an event's sequence, not {after!r:.40}")
        if after and after_cursor:
            raise ValueError("give after or after_cursor, not both")
        if after or after_cursor:
            self._is_unused_link = False  # Either belongs to one game.
        await self._follow_link()
        attach = pb.Attach(
            game_id=self.game_id,
            token=self.token,
            follow_table=follow_table,
            watch_only=self._only_watches,
        )
        position = Position(after, _encode.text("after_cursor", after_cursor or ""))
        patience, views = Patience(self._connection), self._views()
        while True:
            try:
                with closing(self._connection.attach(position.resuming(attach))) as attachment:
                    while True:
                        message = await attachment.receive()
                        patience.renew()
                        skipped = position.skipped_before(message)
                        position.advance(message, await self._history(message.game, skipped))
                        view = views.read(message.game, position.history)
                        yield Update(_decode.events_in(message.events), view, message.cursor)
                        if view.result and not follow_table:
                            return
            except TryAgain as error:
                await patience.wait(error)

    async def wait(self) -> Result:
        """Waits for the game's end."""
        result = None
        while result is None:
            with suppress(BadCursor):
                async for update in self.updates():
                    result = update.view.result
        return result

    async def export(self) -> str:
        """The finished game's record as JSON, for `kosyak replay` and `kosyak verify`."""
        request = pb.ExportGameRequest(game_id=self.game_id)
        return (await self._call(pb.ExportGameResponse, request)).record

    async def latest_game(self) -> Self:
        """This role in the table's latest game. Raises `GameNotFound` if that game was deleted.

        It works even if this role's own game is gone, or if its `game_id` is the table's id.
        """
        return self.in_game(await self._latest_game_id())

    def in_game(self, game_id: str) -> Self:
        """This role in another game at its table, such as the one that an update shows."""
        role = copy(self)
        role.game_id, role._owns_connection, role._is_unused_link = game_id, False, False
        return role

    @property
    def _only_watches(self) -> bool:
        """A spectator or host may hold a seat's token, and must not start that player's clock."""
        return self._role != "seat"

    async def _call(self, kind: type[Reply], request: Any, *, leads_on: bool = False) -> Reply:
        try:
            reply = await self._connection.call(kind, request, self.token)
        except GameNotFound:
            if not (leads_on and self._is_unused_link):
                raise
            self.game_id = request.game_id = await self._latest_game_id()
            reply = await self._connection.call(kind, request, self.token)
        self._is_unused_link = False
        return reply

    async def _history(self, game: pb.Game, events: int) -> tuple[Happening, ...]:
        if not events:
            return ()
        reply = await self.in_game(game.game_id)._get(after_sequence=0)
        return _decode.history_in(reply.events[:events])

    async def _follow_link(self) -> None:
        if self._is_unused_link:
            await self._get()

    async def _latest_game_id(self) -> str:
        request = pb.GetTableRequest(table_id=self.game_id)
        reply = await self._connection.call(pb.GetTableResponse, request, self.token)
        if not reply.HasField("game"):
            raise GameNotFound("the latest game at this table was deleted, which ended its series")
        return reply.game.game_id

    async def _get(self, after_sequence: int | None = None) -> pb.GetGameResponse:
        request = pb.GetGameRequest(
            game_id=self.game_id, after_sequence=after_sequence, watch_only=self._only_watches
        )
        return await self._call(pb.GetGameResponse, request, leads_on=True)

    async def _next_game(self, **options: bool) -> Self | None:
        request = _encode.message(pb.NextGameRequest, game_id=self.game_id, **options)
        try:
            reply = await self._call(pb.NextGameResponse, request)
        except GameNotFound:
            return await self.latest_game()
        return self.in_game(reply.game.game_id) if reply.HasField("game") else None

    def _view_in(self, reply: pb.GetGameResponse | pb.PlayResponse) -> ViewT:
        self._read = read = self._read.of(reply.events)
        return self._views().read(reply.game, read.happenings)

    def _views(self) -> _decode.ViewReader[ViewT]:
        return _decode.ViewReader(cast(type[ViewT], SeatView if self._role == "seat" else GameView))


class AsyncSpectator(AsyncRole[GameView]):
    """Watches a game, and sees no hand."""

    _role = "spectator"
