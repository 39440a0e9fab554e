"""Taking a seat and playing it."""

from contextlib import aclosing, suppress
from typing import Self

from kosyak.engine import Move, Result
from kosyak.internal import codec
from kosyak.internal.errors import BadCursor, GameNotFound
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _encode
from kosyak_client._role import AsyncRole
from kosyak_client._runner import AnyStrategy, run_seat
from kosyak_client._values import GameView, SeatView


class AsyncSeat(AsyncRole[SeatView]):
    """Plays one seat."""

    _role = "seat"

    async def run(self, bot: AnyStrategy) -> Result:
        """Plays to the game's end, asking `bot` once on each of this seat's turns.

        With asyncio, the bot may be async.
        """
        await self._follow_link()
        return await run_seat(self._connection, self.game_id, self.token, bot)

    async def play(self, move: str, *, turn: int) -> SeatView:
        """Makes a move, such as "7H", "JOKER=8" or "pass", in answer to a view's `turn`.

        It returns the view after the move, which may include later moves too.
        """
        request = codec.move_request(
            self.game_id, _encode.message(pb.Move, turn=turn).turn, Move(move)
        )
        request.with_events = True
        reply = await self._call(pb.PlayResponse, request)
        # A server before 0.4.0 sends no events.
        return self._view_in(reply) if reply.events else await self.view()

    async def resign(self) -> None:
        """Gives up the seat. A built-in bot plays its cards, so that the others can finish."""
        request = pb.ResignRequest(game_id=self.game_id)
        await self._call(pb.ResignResponse, request)

    async def next_game(self) -> Self:
        """This seat in the game that follows, which it has dealt if need be.

        At a table where all seats must agree, it makes the offer and waits for the others.
        """
        while not (following := await self._next_game()):
            with suppress(BadCursor, GameNotFound):
                async with aclosing(self.updates(follow_table=True)) as updates:
                    async for update in updates:
                        # It does not offer again meanwhile, which would undo a withdrawal.
                        if update.view.next_game_id or update.view.game_id != self.game_id:
                            break
        return following

    async def offer_next_game(self, *, without_absent: bool = False) -> Self | None:
        """As `next_game`, but it gives None instead of waiting for other seats to agree.

        At a "connected_seats" table, `without_absent` deals if every connected seat has answered.
        """
        return await self._next_game(without_absent=without_absent)

    async def withdraw_offer(self) -> Self | None:
        """Says no to the next game. If that comes too late, it gives this seat in that game."""
        return await self._next_game(withdraw=True)

    async def resume_clock(self) -> None:
        """Undoes the host's `stop_clock`. Only a "connected_seats" table lets a seat do so."""
        await self._call(pb.StartClockResponse, pb.StartClockRequest(game_id=self.game_id))


class AsyncInvitation(AsyncRole[GameView]):
    """Can be exchanged, once, for an open seat. Until then it watches."""

    _role = "invitation"

    async def accept(self, name: str = "", *, idempotency_secret: str | None = None) -> AsyncSeat:
        """Takes the seat. With no `name`, the one that the creator gave stays."""
        request = _encode.message(
            pb.AcceptInvitationRequest,
            game_id=self.game_id,
            name=name,
            idempotency_secret=_encode.secret(idempotency_secret),
        )
        reply = await self._call(pb.AcceptInvitationResponse, request, leads_on=True)
        return AsyncSeat(self._connection, self.game_id, reply.seat_token)
