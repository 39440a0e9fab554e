"""Managing a game and its seats."""

from contextlib import suppress
from typing import Any, Literal, Self, cast, overload

from kosyak.internal.errors import BadToken
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _encode
from kosyak_client._link import RoleName
from kosyak_client._role import AsyncRole, AsyncSpectator
from kosyak_client._seat import AsyncInvitation, AsyncSeat
from kosyak_client._transports.connection import Reply
from kosyak_client._values import Bot, GameView, HostData, Player


class AsyncHost(AsyncRole[GameView]):
    """Manages a game, and sees no hand."""

    _role = "host"

    async def abort(self) -> None:
        """Ends the game with no winner."""
        request = pb.AbortGameRequest(game_id=self.game_id)
        await self._call(pb.AbortGameResponse, request)

    async def delete(self) -> None:
        """Erases the game for good, aborting it first if it is live."""
        request = pb.DeleteGameRequest(game_id=self.game_id)
        await self._call(pb.DeleteGameResponse, request)

    async def start_clock(self, *, without_latecomers: bool = False) -> None:
        """Undoes `stop_clock`, or else starts the turn clock without waiting for absent seats.

        Once you have stopped a game's wait for them, this only lets that wait go on. To end it,
        give `without_latecomers`.
        """
        request = _encode.message(
            pb.StartClockRequest, game_id=self.game_id, without_latecomers=without_latecomers
        )
        await self._call(pb.StartClockResponse, request)

    async def stop_clock(self) -> None:
        """Pauses the turn clock, or the wait for absent seats. Moves are still taken."""
        request = pb.StopClockRequest(game_id=self.game_id)
        await self._call(pb.StopClockResponse, request)

    async def resign(self, seat: int) -> None:
        """Resigns a seat, as for a walkover. Its token stays good for later games."""
        request = _encode.message(pb.ResignRequest, game_id=self.game_id, seat=seat)
        await self._call(pb.ResignResponse, request)

    @overload
    async def replace_token(
        self, seat: int, *, idempotency_secret: str | None = None
    ) -> AsyncSeat: ...

    @overload
    async def replace_token(
        self, *, role: Literal["host"], idempotency_secret: str | None = None
    ) -> "AsyncHost": ...

    @overload
    async def replace_token(
        self, *, role: Literal["spectator"], idempotency_secret: str | None = None
    ) -> AsyncSpectator: ...

    async def replace_token(
        self,
        seat: int | None = None,
        *,
        role: Literal["host", "spectator"] | None = None,
        idempotency_secret: str | None = None,
    ) -> "AsyncSeat | AsyncHost | AsyncSpectator":
        """A seat, the host or the spectator with a new token. The old one stops working at once.

        A host that replaces its own token goes on with the new one.
        """
        await self._follow_link()
        request = _encode.message(
            pb.ReplaceTokenRequest,
            game_id=self.game_id,
            seat=seat,
            role=_encode.choice("role", role, _encode.ROLES),
            idempotency_secret=_encode.secret(idempotency_secret),
        )
        reply = await self._call_for_a_token(pb.ReplaceTokenResponse, request)
        if role is None:
            return AsyncSeat(self._connection, self.game_id, reply.seat_token)
        if role == "spectator":
            return AsyncSpectator(self._connection, self.game_id, reply.token)
        if self._is_shareable:
            self.token = reply.token
        return AsyncHost(self._connection, self.game_id, reply.token)

    @overload
    async def change_seat(
        self,
        seat: int,
        player: str,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> AsyncSeat: ...

    @overload
    async def change_seat(
        self,
        seat: int,
        player: Player | Bot,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> AsyncSeat | AsyncInvitation | None: ...

    async def change_seat(
        self,
        seat: int,
        player: str | Player | Bot,
        *,
        player_id: str | int = "",
        idempotency_secret: str | None = None,
    ) -> AsyncSeat | AsyncInvitation | None:
        """Gives a seat to someone else, and revokes its old token or invitation.

        It returns the newcomer's seat, an invitation for `Player(open=True)`, or None for a `Bot`.
        A seat that nobody has taken changes at once. Any other seat is resigned if the table's
        game is live, and the newcomer plays from the next game.
        """
        request = _encode.message(
            pb.ChangeSeatRequest,
            table_id=self.game_id,
            seat=seat,
            player=_encode.player(player),
            player_id=_encode.text("player_id", player_id),
            idempotency_secret=_encode.secret(idempotency_secret),
        )
        reply = await self._call_for_a_token(pb.ChangeSeatResponse, request)
        if reply.invitation:
            return AsyncInvitation(self._connection, reply.game.game_id, reply.invitation)
        if reply.seat_token:
            return AsyncSeat(self._connection, reply.game.game_id, reply.seat_token)
        return None

    async def host_data(self) -> HostData:
        """The labels and player ids that the host keeps with the game."""
        data = (await self._get()).host_data
        return HostData(dict(data.labels), tuple(data.player_ids))

    async def next_game(self) -> Self:
        """This host in the game that follows, which it has dealt if need be."""
        return cast(Self, await self._next_game())

    async def _call_for_a_token(self, kind: type[Reply], request: Any) -> Reply:
        return await self._connection.call(kind, request, self.token)


class AsyncTable(AsyncHost):
    """A game as its creator has it: its host, with the first token of every other role."""

    _created: pb.CreateGameResponse
    _api_key: str

    def seat(self, number: int) -> AsyncSeat:
        """The seat with this number, counted from 0. It must not be open, or a built-in bot's."""
        token = self._token(number, "seat")
        return AsyncSeat(self._connection, self.game_id, token)

    def invitation(self, number: int) -> AsyncInvitation:
        """The invitation to the open seat with this number."""
        token = self._token(number, "invitation")
        return AsyncInvitation(self._connection, self.game_id, token)

    def spectator(self) -> AsyncSpectator:
        """The table's spectator, whose link anyone may be given."""
        return AsyncSpectator(self._connection, self.game_id, self._created.spectator_token)

    async def _call_for_a_token(self, kind: type[Reply], request: Any) -> Reply:
        """Prefers the API key, since a player's id works only for a seat that the key assigned."""
        if self._api_key:
            with suppress(BadToken):  # The server has no key, or no longer this one.
                return await self._connection.call(kind, request, self._api_key)
        return await super()._call_for_a_token(kind, request)

    def _token(self, number: int, wanted: RoleName) -> str:
        tokens, invitations = self._created.seat_tokens, self._created.invitations
        if not 0 <= number < len(tokens):
            raise ValueError(f"this table has seats 0 to {len(tokens) - 1}, not {number}")
        if not tokens[number] and not invitations[number]:
            raise ValueError(f"a built-in bot plays seat {number}")
        role = "seat" if tokens[number] else "invitation"
        if role != wanted:
            raise ValueError(f"seat {number} is {'not ' * bool(tokens[number])}open: use {role}()")
        return tokens[number] or invitations[number]
