"""The asyncio client, and with it all that the blocking one does."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from copy import copy
from datetime import UTC, timedelta
from functools import partial
from types import EllipsisType
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar, cast
from urllib.parse import quote

from kosyak.engine import Rules
from kosyak.internal import codec
from kosyak.internal.errors import TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode, _encode
from kosyak_client._host import AsyncHost, AsyncTable
from kosyak_client._link import Link
from kosyak_client._role import AsyncRole, AsyncSpectator
from kosyak_client._seat import AsyncInvitation, AsyncSeat
from kosyak_client._streams import never_cut_short
from kosyak_client._transports.connection import Options, Patience
from kosyak_client._transports.grpc import GrpcConnection
from kosyak_client._transports.mailbox import LoopMailbox, Mailbox
from kosyak_client._transports.tls import Tls
from kosyak_client._values import (
    Bot,
    GamesPage,
    GameState,
    GameSummary,
    GameView,
    IssuedToken,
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

    `api_key` lets it create and list games, and act as the host of any game. It uses TLS unless the
    server is on this machine, the address begins with `http://`, or `tls` is False. `tls` may also
    be True, or the path of a private authority's certificate.

    `timeout` is the deadline of each attempt at a call, in seconds. While the server cannot be
    reached, calls and streams try again for `retry_for` seconds and then raise `TryAgain`.
    So a call takes at most their sum. A server that has never answered this client gets only
    `timeout`.
    """

    _mailbox: ClassVar[type[Mailbox]] = LoopMailbox

    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        api_key: str | None = None,
        tls: Tls = None,
        timeout: float = 10,
        retry_for: float = 300,
    ) -> None:
        self._connection = GrpcConnection(
            address, Options(mailbox=self._mailbox, tls=tls, timeout=timeout, retry_for=retry_for)
        )
        self._owns_connection = True
        self._api_key = "" if api_key is None else _encode.token("api_key", api_key)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connection. The seats and other roles that came from it stop working."""
        if self._owns_connection:
            await self._connection.close()

    def with_options(self, *, timeout: float | None = None, retry_for: float | None = None) -> Self:
        """A client with other time limits on the same connection, as for one web request.

        The roles that come from it have those limits too. Closing it does nothing.
        """
        client = copy(self)
        client._connection = self._connection.with_limits(timeout, retry_for)
        client._owns_connection = False
        return client

    @property
    def stub(self) -> "KosyakServiceAsyncStub":
        """The generated gRPC stub, for this client's server. It adds no token and no retries."""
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
        time_bank: float | timedelta | None = None,
        resign_after_timeouts: int | None = None,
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
        shown up, or `show_up_timeout` after the deal. A seat that overruns `turn_timeout` draws on
        its `time_bank` for the game. It is resigned when its time runs out `resign_after_timeouts`
        times in a row, which is 3 unless you give it.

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
            time_bank=_encode.duration("time_bank", time_bank),
            resign_after_timeouts=resign_after_timeouts,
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
        table._created, table._api_key = created, self._api_key
        return table

    def seat(self, game: str, token: str | EllipsisType = ...) -> AsyncSeat:
        """A seat, from its link, or from a game's id and the seat's token."""
        return self._role(AsyncSeat, game, token)

    def seat_of(self, game_id: str, player_id: str | int) -> AsyncSeat:
        """The seat of the player with this id, reached with the API key instead of a seat token.

        The seat must have been assigned with an API key, and not by invitation. Its calls count as
        the player showing up. Its `token` contains the API key, and it has no `link`.
        """
        if not self._api_key:
            raise ValueError("acting for a player needs the client's api_key")
        player = quote(_encode.text("player_id", player_id), safe="")
        seat = AsyncSeat(self._connection, game_id, f"{self._api_key}/{player}")
        seat._is_shareable = False
        return seat

    async def issue_token(
        self,
        player_id: str | int | None = None,
        *,
        reader: bool = False,
        ttl: float | timedelta | None = None,
    ) -> IssuedToken:
        """A token to give to one player, or with `reader`, to a job that only reads.

        A player's token acts as `seat_of` does, at present and future tables. As the `api_key` of
        a client, it lists and polls that player's own games. A reader's token lists, polls, reads
        the results, and is a `spectator` of any game. Either lasts for `ttl` seconds, which is a
        day unless you give it.
        """
        if (player_id is not None) == bool(reader):
            raise ValueError("give either a player_id or reader=True")
        request = pb.IssueTokenRequest(ttl=_encode.duration("ttl", ttl))
        if reader:
            request.reader = True
        else:
            request.player_id = _encode.text("player_id", player_id)
        reply = await self._connection.call(pb.IssueTokenResponse, request, self._api_key)
        return IssuedToken(reply.token, reply.expire_time.ToDatetime(UTC))

    async def revoke_tokens(self, player_id: str | int) -> None:
        """Takes back every token that `issue_token` has made for this player, as for a lost phone.

        A token that you issue afterwards works. For a seat's own token, use `replace_token`.
        """
        request = pb.RevokeTokensRequest(player_id=_encode.text("player_id", player_id))
        await self._connection.call(pb.RevokeTokensResponse, request, self._api_key)

    def spectator(self, game: str, token: str | EllipsisType = ...) -> AsyncSpectator:
        """A spectator, from any link, or from a game's id and any token or else the API key."""
        return self._role(AsyncSpectator, game, token)

    def invitation(self, game: str, token: str | EllipsisType = ...) -> AsyncInvitation:
        """An invitation, from its link, or from a game's id and the invitation's token."""
        return self._role(AsyncInvitation, game, token)

    def host(self, game: str, token: str | EllipsisType = ...) -> AsyncHost:
        """A host, from its link, or from a game's id and the host token or else the API key."""
        return self._role(AsyncHost, game, token)

    @never_cut_short
    async def list_games(
        self,
        *,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int | EllipsisType = ...,
        state: GameState | None = None,
        table_id: str | EllipsisType = ...,
        page_size: int = 100,
    ) -> AsyncGenerator[GameSummary, None]:
        """The games that pass every filter, newest first. It fetches pages as you go.

        To match any player or table, leave that filter out. A blank id is an error.
        """
        page_token = None
        while True:
            page = await self.list_games_page(
                labels=labels,
                player_id=player_id,
                state=state,
                table_id=table_id,
                page_size=page_size,
                page_token=page_token,
            )
            for game in page.games:
                yield game
            if not (page_token := page.next_page_token):
                return

    async def list_games_page(
        self,
        *,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int | EllipsisType = ...,
        state: GameState | None = None,
        table_id: str | EllipsisType = ...,
        page_size: int = 100,
        page_token: str | None = None,
    ) -> GamesPage:
        """One page of `list_games`: the first, or the one that a `next_page_token` names."""
        request = _encode.message(
            pb.ListGamesRequest,
            labels=_encode.labels(labels),
            player_id=_encode.filter_by("player_id", player_id),
            state=_encode.choice("state", state, _encode.STATES),
            table_id=_encode.filter_by("table_id", table_id),
            page_size=page_size,
            page_token=page_token,
        )
        page = await self._connection.call(pb.ListGamesResponse, request, self._api_key)
        return GamesPage(tuple(map(_decode.summary, page.games)), page.next_page_token or None)

    @never_cut_short
    async def results(
        self, after: str | None = None, *, follow: bool = True
    ) -> AsyncGenerator[ResultEntry, None]:
        """Every game that has ended since the cursor `after`, and then each as it ends.

        With `follow=False`, it stops once it has caught up.
        """
        patience = Patience(self._connection)
        while True:
            request = _encode.message(pb.StreamResultsRequest, after_cursor=after or "")
            try:
                async with aclosing(self._connection.stream_once(request, self._api_key)) as stream:
                    async for message in stream:
                        patience.renew()
                        for entry in message.entries:
                            after = entry.cursor
                            yield ResultEntry(entry.cursor, _decode.summary(entry.game))
                        if not follow and (message.caught_up or not message.entries):
                            return
            except TryAgain as error:
                await patience.wait(error)

    async def poll_waiting_games(
        self,
        after: str | None = None,
        *,
        wait: float | timedelta = 0,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int | EllipsisType = ...,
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
            player_id=_encode.filter_by("player_id", player_id),
            page_size=page_size,
        )
        call = partial(self._connection.call, pb.PollWaitingGamesResponse, request, self._api_key)
        # A server gets full patience only once it has answered, so the first poll does not wait.
        reply = await call() if not wait or not self._connection.contact.has_answered else None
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

    def _role(self, kind: type[RoleT], game: str, token: str | EllipsisType) -> RoleT:
        if isinstance(game, Link):
            game = str(game)
        if "://" in _encode.text("game", game):
            return kind._from_link(self._connection, kind._parse(game))
        if token is not ...:
            return kind(self._connection, game, _encode.token("token", token))
        if kind._role not in ("host", "spectator"):
            raise ValueError(f"give the {kind._role}'s link, or a game's id and a token")
        role = kind(self._connection, game, self._api_key)
        role._is_shareable = False
        return role
