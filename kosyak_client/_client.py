"""The asyncio client, and with it all that the blocking one does."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar, cast
from urllib.parse import quote

from kosyak.engine import Rules
from kosyak.internal import codec
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode, _encode
from kosyak_client._async_connection import AsyncConnection
from kosyak_client._connection import Connection, Tls
from kosyak_client._link import Link
from kosyak_client._roles import (
    AsyncHost,
    AsyncInvitation,
    AsyncRole,
    AsyncSeat,
    AsyncSpectator,
    AsyncTable,
)
from kosyak_client._streams import never_cut_short
from kosyak_client._values import (
    Bot,
    GameState,
    GameSummary,
    GameView,
    NextGamePolicy,
    Player,
    ResultEntry,
    WaitingGames,
)

if TYPE_CHECKING:
    from kosyak.v1.kosyak_pb2_grpc import KosyakServiceAsyncStub

RoleT = TypeVar("RoleT", bound=AsyncRole[GameView])


class AsyncClient:
    """A connection to a Kosyak server, for asyncio. Use it in an `async with` block.

    `api_key` lets it create and list games, and act as the host of any game. `tls` is True to
    trust the public authorities, or the path of a private authority's certificate.

    `timeout` is the deadline of each attempt at a call, in seconds. While the server cannot be
    reached, calls and streams try again for `retry_for` seconds and then raise `TryAgain`.
    A server that has never answered this client gets only `timeout`.
    """

    _connection_kind: ClassVar[type[Connection]] = AsyncConnection

    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        api_key: str | None = None,
        tls: Tls = False,
        timeout: float = 10,
        retry_for: float = 300,
    ) -> None:
        self._connection = self._connection_kind(
            address, tls=tls, timeout=timeout, retry_for=retry_for
        )
        self._api_key = api_key or ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connection. The seats and other roles that came from it stop working."""
        await self._connection.close()

    @property
    def stub(self) -> "KosyakServiceAsyncStub":
        """The generated gRPC stub, on this client's channel. It adds no token and no retries."""
        return cast("KosyakServiceAsyncStub", self._connection.stub)

    async def create_game(
        self,
        players: Sequence[str | Player | Bot],
        *,
        rules: Rules | None = None,
        dealer: int | None = None,
        seed: str | int | None = None,
        hands: Iterable[Iterable[str]] | None = None,
        turn_timeout: float | timedelta | None = None,
        show_up_timeout: float | timedelta | None = None,
        bot_pace: float | timedelta | None = None,
        next_game_policy: NextGamePolicy = "anyone",
        labels: Mapping[str, str | int] | None = None,
        player_ids: Sequence[str | int] = (),
        idempotency_secret: str | None = None,
    ) -> AsyncTable:
        """Sets a table for 2 to 5 players, and deals. A plain string is a player's name.

        The server shuffles in secret, unless you give a `seed` or `hands` such as
        `["7H JOKER", "8S 2C"]`. Times are in seconds. The turn clock starts once every player has
        shown up, or `show_up_timeout` after the deal.

        Give your own `idempotency_secret` if a retry must survive a restart of your program. It is
        a random UUID, or 32 to 128 hex digits such as an HMAC, and must stay secret.
        """
        if isinstance(players, str) or isinstance(player_ids, str):
            raise TypeError("players and player_ids are lists, with one entry for each seat")
        if rules is not None and not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, not {type(rules).__name__}")
        if seed is not None and hands is not None:
            raise ValueError("give a seed or hands, not both")
        request = _encode.message(
            pb.CreateGameRequest,
            players=list(map(_encode.player, players)),
            rules=codec.rules_to_wire(rules or Rules()),
            dealer=dealer,
            arranged=None if hands is None else pb.ArrangedDeal(hands=map(_encode.hand, hands)),
            turn_timeout=_encode.duration("turn_timeout", turn_timeout),
            show_up_timeout=_encode.duration("show_up_timeout", show_up_timeout),
            bot_pace=_encode.duration("bot_pace", bot_pace),
            next_game_policy=_encode.choice("next_game_policy", next_game_policy, _encode.POLICIES),
            host_data=pb.HostData(
                labels=_encode.labels(labels),
                player_ids=[_encode.text("each of player_ids", each) for each in player_ids],
            ),
            idempotency_secret=_encode.secret(idempotency_secret),
        )
        if seed is not None:
            request.seed = _encode.text("seed", seed)
        created = await self._connection.call(pb.CreateGameResponse, request, self._api_key)
        table = AsyncTable(self._connection, created.game.game_id, created.host_token)
        table._created = created
        return table

    def seat(self, game: str, token: str | None = None) -> AsyncSeat:
        """A seat, from its link, or from a game's id and the seat's token."""
        return self._role(AsyncSeat, game, token)

    def seat_of(self, game_id: str, player_id: str | int) -> AsyncSeat:
        """The seat of the player with this id, reached with the API key instead of a seat token.

        It works where the seat's token was handed to an API key, so not for a guest who came by
        invitation. The seat's `token` contains the API key, and it has no `link`.
        """
        if not self._api_key:
            raise ValueError("acting for a player needs the client's api_key")
        player = quote(_encode.text("player_id", player_id), safe="")
        seat = AsyncSeat(self._connection, game_id, f"{self._api_key}/{player}")
        seat._is_shareable = False
        return seat

    def spectator(self, game: str, token: str | None = None) -> AsyncSpectator:
        """A spectator, from any link, or from a game's id and any token or else the API key."""
        return self._role(AsyncSpectator, game, token)

    def invitation(self, game: str, token: str | None = None) -> AsyncInvitation:
        """An invitation, from its link, or from a game's id and the invitation's token."""
        return self._role(AsyncInvitation, game, token)

    def host(self, game: str, token: str | None = None) -> AsyncHost:
        """A host, from its link, or from a game's id and the host token or else the API key."""
        return self._role(AsyncHost, game, token)

    @never_cut_short
    async def list_games(
        self,
        *,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int = "",
        state: GameState | None = None,
        table_id: str = "",
        page_size: int = 100,
    ) -> AsyncGenerator[GameSummary, None]:
        """The games that pass every filter, newest first. It fetches pages as you go."""
        request = _encode.message(
            pb.ListGamesRequest,
            labels=_encode.labels(labels),
            player_id=_encode.text("player_id", player_id),
            state=_encode.choice("state", state, _encode.STATES),
            table_id=table_id,
            page_size=page_size,
        )
        while True:
            page = await self._connection.call(pb.ListGamesResponse, request, self._api_key)
            for game in page.games:
                yield _decode.summary(game)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    @never_cut_short
    async def results(self, after: str | None = None) -> AsyncGenerator[ResultEntry, None]:
        """Every game that has ended since the cursor `after`, and then each as it ends."""

        def resume() -> pb.StreamResultsRequest:
            return _encode.message(pb.StreamResultsRequest, after_cursor=after or "")

        stream = self._connection.stream(pb.StreamResultsResponse, resume, self._api_key)
        async with aclosing(stream):
            async for message in stream:
                for entry in message.entries:
                    after = entry.cursor
                    yield ResultEntry(entry.cursor, _decode.summary(entry.game))

    async def poll_waiting_games(
        self,
        after: str | None = None,
        *,
        wait: float | timedelta = 0,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int = "",
        page_size: int = 100,
    ) -> WaitingGames:
        """One page of the games that wait for a client's move, and a cursor for the next poll.

        With no cursor it starts with all of them. With the cursor `after`, it gives those whose
        turn has begun since. If there are none, it waits up to `wait` seconds, and 60 at most.
        It misses no waiting turn, but may report one twice. After `BadCursor`, poll with none.
        """
        request = _encode.message(
            pb.PollWaitingGamesRequest,
            after_cursor=after or "",
            labels=_encode.labels(labels),
            player_id=_encode.text("player_id", player_id),
            page_size=page_size,
        )
        call = partial(self._connection.call, pb.PollWaitingGamesResponse, request, self._api_key)
        # A server gets full patience only once it has answered, so the first poll does not wait.
        reply = await call() if not wait or not self._connection.has_answered else None
        if reply is None or (wait and not reply.games):
            request.MergeFrom(pb.PollWaitingGamesRequest(wait=_encode.duration("wait", wait)))
            reply = await call()
        return WaitingGames(tuple(map(_decode.summary, reply.games)), reply.cursor)

    async def forget_player(self, player_id: str | int) -> None:
        """Erases a player's name and id from every game.

        It also resigns their live seats and revokes their tokens. The other players keep their
        history, and labels stay as they are.
        """
        request = pb.ForgetPlayerRequest(player_id=_encode.text("player_id", player_id))
        await self._connection.call(pb.ForgetPlayerResponse, request, self._api_key)

    async def list_bots(self) -> list[Bot]:
        """The bots that this server can seat: the built-in ones, and then its operator's own."""
        reply = await self._connection.call(pb.ListBotsResponse, pb.ListBotsRequest(), "")
        return [Bot(bot.name) for bot in reply.bots]

    def _role(self, kind: type[RoleT], game: str, token: str | None) -> RoleT:
        if isinstance(game, Link):
            game = str(game)
        if "://" in _encode.text("game", game):
            return kind._from_link(self._connection, kind._parse(game))
        # Only None: a blank token from a portal's user must not turn into the API key.
        role = kind(self._connection, game, self._api_key if token is None else token)
        role._is_shareable = token is not None
        return role
