"""The blocking client. `make blocking` writes this file from the asyncio client: do not edit it."""

# mypy: disable-error-code="no-any-return"
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from datetime import timedelta
from types import EllipsisType
from typing import Any, ClassVar, Generic, Literal, Self, cast, overload

from kosyak.engine import Result, Rules
from kosyak.v1.kosyak_pb2_grpc import KosyakServiceStub
from kosyak_client._bridge import (
    BlockingAsyncClient,
    Forwarded,
    Twin,
    finish,
    iterate,
    like,
    twin_of,
)
from kosyak_client._host import AsyncHost, AsyncTable
from kosyak_client._role import AsyncRole, AsyncSpectator
from kosyak_client._seat import AsyncInvitation, AsyncSeat
from kosyak_client._transports.mailbox import ThreadMailbox
from kosyak_client._transports.tls import Tls
from kosyak_client._values import (
    Bot,
    GamesPage,
    GameState,
    GameSummary,
    GameView,
    HostData,
    IssuedToken,
    NextGamePolicy,
    Player,
    ResultEntry,
    SeatView,
    Update,
    ViewT,
    WaitingGames,
)


class Role(Twin, Generic[ViewT]):
    """What every token can do. Get one from a client, a table or `connect`.

    A link outlives its game. If that game has been deleted, a role made from the link moves to the
    table's latest game when it first looks. A move, an abort or a deletion is never sent on.
    """

    _inner_kind: ClassVar[Any] = AsyncRole
    game_id: str = cast(Any, Forwarded())
    """The game that this object acts in."""
    token: str = cast(Any, Forwarded())
    """The secret that proves the role. It is good in every game at the table."""

    @classmethod
    def connect(
        cls, link: str, *, tls: Tls = None, timeout: float = 10, retry_for: float = 300
    ) -> Self:
        """Takes up the role that a link names, also a link from the browser.

        It opens a connection of its own, so use it in a `with` block. The options are those
        of `Client`, but `tls` is needed only to name a private authority's certificate.
        """
        return cls(
            cls._inner_kind._connect(
                ThreadMailbox, link, tls=tls, timeout=timeout, retry_for=retry_for
            )
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return finish(self._inner.__aexit__())

    def __repr__(self) -> str:
        return self._inner.__repr__()

    @property
    def link(self) -> str:
        """This role as one string, for `connect` and the `kosyak` command. It holds the token."""
        return self._inner.link

    def view(self) -> ViewT:
        """The game as it is now."""
        return finish(self._inner.view())

    def updates(
        self, after: int = 0, *, after_cursor: str | None = None, follow_table: bool = False
    ) -> Generator[Update[ViewT], None, None]:
        """The game's events so far, then each change, until the game's end.

        The first update comes at once. A broken stream is resumed with nothing lost or repeated.
        To go on from an earlier stream, give its last update's cursor as `after_cursor`. `after`
        skips the events up to a view's `sequence`. If a failover has lost events that you were
        given, it raises `BadCursor`: start again with neither.

        With `follow_table` it never ends, but goes on into each next game at the table. It then
        also gives an update, with no events, when a seat connects, leaves or offers a rematch.

        With 100 updates unread, it leaves the server until you have read them, and loses no event.
        """
        return iterate(
            self._inner.updates(after, after_cursor=after_cursor, follow_table=follow_table)
        )

    def wait(self) -> Result:
        """Waits for the game's end."""
        return finish(self._inner.wait())

    def export(self) -> str:
        """The finished game's record as JSON, for `kosyak replay` and `kosyak verify`."""
        return finish(self._inner.export())

    def latest_game(self) -> Self:
        """This role in the table's latest game. Raises `GameNotFound` if that game was deleted.

        It works even if this role's own game is gone, or if its `game_id` is the table's id.
        """
        return like(self, finish(self._inner.latest_game()))

    def in_game(self, game_id: str) -> Self:
        """This role in another game at its table, such as the one that an update shows."""
        return like(self, self._inner.in_game(game_id))


class Spectator(Role[GameView]):
    """Watches a game, and sees no hand."""

    _inner_kind: ClassVar[Any] = AsyncSpectator


class Seat(Role[SeatView]):
    """Plays one seat."""

    _inner_kind: ClassVar[Any] = AsyncSeat

    def run(self, bot: Callable[[SeatView], str]) -> Result:
        """Plays to the game's end, asking `bot` once on each of this seat's turns."""
        return finish(self._inner.run(bot))

    def play(self, move: str, *, turn: int) -> SeatView:
        """Makes a move, such as "7H", "JOKER=8" or "pass", in answer to a view's `turn`.

        It returns the view after the move, which may include later moves too.
        """
        return finish(self._inner.play(move, turn=turn))

    def resign(self) -> None:
        """Gives up the seat. A built-in bot plays its cards, so that the others can finish."""
        return finish(self._inner.resign())

    def next_game(self) -> Self:
        """This seat in the game that follows, which it has dealt if need be.

        At a table where all seats must agree, it makes the offer and waits for the others.
        """
        return like(self, finish(self._inner.next_game()))

    def offer_next_game(self, *, without_absent: bool = False) -> Self | None:
        """As `next_game`, but it gives None instead of waiting for other seats to agree.

        At a "connected_seats" table, `without_absent` deals if every connected seat has answered.
        """
        return cast(
            Self | None, twin_of(finish(self._inner.offer_next_game(without_absent=without_absent)))
        )

    def withdraw_offer(self) -> Self | None:
        """Says no to the next game. If that comes too late, it gives this seat in that game."""
        return cast(Self | None, twin_of(finish(self._inner.withdraw_offer())))

    def resume_clock(self) -> None:
        """Undoes the host's `stop_clock`. Only a "connected_seats" table lets a seat do so."""
        return finish(self._inner.resume_clock())


class Invitation(Role[GameView]):
    """Can be exchanged, once, for an open seat. Until then it watches."""

    _inner_kind: ClassVar[Any] = AsyncInvitation

    def accept(self, name: str = "", *, idempotency_secret: str | None = None) -> Seat:
        """Takes the seat. With no `name`, the one that the creator gave stays."""
        return twin_of(finish(self._inner.accept(name, idempotency_secret=idempotency_secret)))


class Host(Role[GameView]):
    """Manages a game, and sees no hand."""

    _inner_kind: ClassVar[Any] = AsyncHost

    def abort(self) -> None:
        """Ends the game with no winner."""
        return finish(self._inner.abort())

    def delete(self) -> None:
        """Erases the game for good, aborting it first if it is live."""
        return finish(self._inner.delete())

    def start_clock(self, *, without_latecomers: bool = False) -> None:
        """Undoes `stop_clock`, or else starts the turn clock without waiting for absent seats.

        Once you have stopped a game's wait for them, this only lets that wait go on. To end it,
        give `without_latecomers`.
        """
        return finish(self._inner.start_clock(without_latecomers=without_latecomers))

    def stop_clock(self) -> None:
        """Pauses the turn clock, or the wait for absent seats. Moves are still taken."""
        return finish(self._inner.stop_clock())

    def resign(self, seat: int) -> None:
        """Resigns a seat, as for a walkover. Its token stays good for later games."""
        return finish(self._inner.resign(seat))

    @overload
    def replace_token(self, seat: int, *, idempotency_secret: str | None = None) -> Seat: ...
    @overload
    def replace_token(
        self, *, role: Literal["host"], idempotency_secret: str | None = None
    ) -> "Host": ...
    @overload
    def replace_token(
        self, *, role: Literal["spectator"], idempotency_secret: str | None = None
    ) -> Spectator: ...
    def replace_token(
        self,
        seat: int | None = None,
        *,
        role: Literal["host", "spectator"] | None = None,
        idempotency_secret: str | None = None,
    ) -> "Seat | Host | Spectator":
        """A seat, the host or the spectator with a new token. The old one stops working at once.

        A host that replaces its own token goes on with the new one.
        """
        return twin_of(
            finish(
                self._inner.replace_token(seat, role=role, idempotency_secret=idempotency_secret)
            )
        )

    @overload
    def change_seat(
        self,
        seat: int,
        player: str,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> Seat: ...
    @overload
    def change_seat(
        self,
        seat: int,
        player: Player | Bot,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> Seat | Invitation | None: ...
    def change_seat(
        self,
        seat: int,
        player: str | Player | Bot,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> Seat | Invitation | None:
        """Gives a seat to someone else, and revokes its old token or invitation.

        It returns the newcomer's seat, an invitation for `Player(open=True)`, or None for a `Bot`.
        A seat that nobody has taken changes at once. Any other seat is resigned if the table's
        game is live, and the newcomer plays from the next game.
        """
        return twin_of(
            finish(
                self._inner.change_seat(
                    seat, player, player_id=player_id, idempotency_secret=idempotency_secret
                )
            )
        )

    def host_data(self) -> HostData:
        """The labels and player ids that the host keeps with the game."""
        return finish(self._inner.host_data())

    def next_game(self) -> Self:
        """This host in the game that follows, which it has dealt if need be."""
        return like(self, finish(self._inner.next_game()))


class Table(Host):
    """A game as its creator has it: its host, with the first token of every other role."""

    _inner_kind: ClassVar[Any] = AsyncTable

    def seat(self, number: int) -> Seat:
        """The seat with this number, counted from 0. It must not be open, or a built-in bot's."""
        return twin_of(self._inner.seat(number))

    def invitation(self, number: int) -> Invitation:
        """The invitation to the open seat with this number."""
        return twin_of(self._inner.invitation(number))

    def spectator(self) -> Spectator:
        """The table's spectator, whose link anyone may be given."""
        return twin_of(self._inner.spectator())


class Client:
    """A connection to a Kosyak server. Threads may share it. Use it in a `with` block.

    `api_key` lets it create and list games, and act as the host of any game. It uses TLS unless the
    server is on this machine, the address begins with `http://`, or `tls` is False. `tls` may also
    be True, or the path of a private authority's certificate.

    `timeout` is the deadline of each attempt at a call, in seconds. While the server cannot be
    reached, calls and streams try again for `retry_for` seconds and then raise `TryAgain`.
    So a call takes at most their sum. A server that has never answered this client gets only
    `timeout`.
    """

    _inner: Any

    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        api_key: str | None = None,
        tls: Tls = None,
        timeout: float = 10,
        retry_for: float = 300,
    ) -> None:
        self._inner = BlockingAsyncClient(
            address, api_key=api_key, tls=tls, timeout=timeout, retry_for=retry_for
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return finish(self._inner.__aexit__())

    def close(self) -> None:
        """Closes the connection. The seats and other roles that came from it stop working."""
        return finish(self._inner.close())

    def with_options(self, *, timeout: float | None = None, retry_for: float | None = None) -> Self:
        """A client with other time limits on the same connection, as for one web request.

        The roles that come from it have those limits too. Closing it does nothing.
        """
        return like(self, self._inner.with_options(timeout=timeout, retry_for=retry_for))

    @property
    def stub(self) -> KosyakServiceStub:
        """The generated gRPC stub, for this client's server. It adds no token and no retries."""
        return self._inner.stub

    def create_game(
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
    ) -> Table:
        """Sets a table for 2 to 5 players, and deals. A plain string is a player's name.

        The server shuffles in secret, unless you give a `seed` or `hands` such as
        `["7H JOKER", "8S 2C"]`. Times are in seconds. The turn clock starts once every player has
        shown up, or `show_up_timeout` after the deal. A seat that overruns `turn_timeout` draws on
        its `time_bank` for the game. It is resigned when its time runs out `resign_after_timeouts`
        times in a row, which is 3 unless you give it.

        Give your own `idempotency_secret` if a retry must survive a restart of your program. It is
        a random UUID, or 32 to 128 hex digits such as an HMAC, and must stay secret.
        """
        return twin_of(
            finish(
                self._inner.create_game(
                    players,
                    rules=rules,
                    dealer=dealer,
                    seed=seed,
                    hands=hands,
                    turn_timeout=turn_timeout,
                    time_bank=time_bank,
                    resign_after_timeouts=resign_after_timeouts,
                    show_up_timeout=show_up_timeout,
                    bot_pace=bot_pace,
                    next_game_policy=next_game_policy,
                    labels=labels,
                    player_ids=player_ids,
                    idempotency_secret=idempotency_secret,
                )
            )
        )

    def seat(self, game: str, token: str | EllipsisType = ...) -> Seat:
        """A seat, from its link, or from a game's id and the seat's token."""
        return twin_of(self._inner.seat(game, token))

    def seat_of(self, game_id: str, player_id: str | int) -> Seat:
        """The seat of the player with this id, reached with the API key instead of a seat token.

        The seat must have been assigned with an API key, and not by invitation. Its calls count as
        the player showing up. Its `token` contains the API key, and it has no `link`.
        """
        return twin_of(self._inner.seat_of(game_id, player_id))

    def issue_token(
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
        return finish(self._inner.issue_token(player_id, reader=reader, ttl=ttl))

    def revoke_tokens(self, player_id: str | int) -> None:
        """Takes back every token that `issue_token` has made for this player, as for a lost phone.

        A token that you issue afterwards works. For a seat's own token, use `replace_token`.
        """
        return finish(self._inner.revoke_tokens(player_id))

    def spectator(self, game: str, token: str | EllipsisType = ...) -> Spectator:
        """A spectator, from any link, or from a game's id and any token or else the API key."""
        return twin_of(self._inner.spectator(game, token))

    def invitation(self, game: str, token: str | EllipsisType = ...) -> Invitation:
        """An invitation, from its link, or from a game's id and the invitation's token."""
        return twin_of(self._inner.invitation(game, token))

    def host(self, game: str, token: str | EllipsisType = ...) -> Host:
        """A host, from its link, or from a game's id and the host token or else the API key."""
        return twin_of(self._inner.host(game, token))

    def list_games(
        self,
        *,
        labels: Mapping[str, str | int] | None = None,
        player_id: str | int | EllipsisType = ...,
        state: GameState | None = None,
        table_id: str | EllipsisType = ...,
        page_size: int = 100,
    ) -> Generator[GameSummary, None, None]:
        """The games that pass every filter, newest first. It fetches pages as you go.

        To match any player or table, leave that filter out. A blank id is an error.
        """
        return iterate(
            self._inner.list_games(
                labels=labels,
                player_id=player_id,
                state=state,
                table_id=table_id,
                page_size=page_size,
            )
        )

    def list_games_page(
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
        return finish(
            self._inner.list_games_page(
                labels=labels,
                player_id=player_id,
                state=state,
                table_id=table_id,
                page_size=page_size,
                page_token=page_token,
            )
        )

    def results(
        self, after: str | None = None, *, follow: bool = True
    ) -> Generator[ResultEntry, None, None]:
        """Every game that has ended since the cursor `after`, and then each as it ends.

        With `follow=False`, it stops once it has caught up.
        """
        return iterate(self._inner.results(after, follow=follow))

    def poll_waiting_games(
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
        return finish(
            self._inner.poll_waiting_games(
                after, wait=wait, labels=labels, player_id=player_id, page_size=page_size
            )
        )

    def forget_player(self, player_id: str | int) -> None:
        """Erases a player's name and id from every game.

        It also resigns their live seats and revokes their tokens. The other players keep their
        history, and labels stay as they are.
        """
        return finish(self._inner.forget_player(player_id))

    def list_bots(self) -> list[Bot]:
        """The bots that this server can seat: the built-in ones, and then its operator's own."""
        return finish(self._inner.list_bots())
