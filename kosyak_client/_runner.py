"""Plays one seat to the end of its game, through lost connections and restarts."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from inspect import isawaitable

from kosyak.engine import Move, Result
from kosyak.internal import codec
from kosyak.internal.errors import BadCursor, KosyakError, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_client import _decode
from kosyak_client._position import Position
from kosyak_client._transports.connection import Connection, Patience
from kosyak_client._values import SeatView

AnyStrategy = Callable[[SeatView], str | Awaitable[str]]
"""A bot for `AsyncSeat.run`: a plain or async function from a view to a move."""


async def run_seat(connection: Connection, game_id: str, token: str, bot: AnyStrategy) -> Result:
    position = Position()
    # Kept across reconnections, so that the bot is asked once a turn.
    choice: tuple[int, Move] | None = None
    patience, views = Patience(connection), _decode.ViewReader(SeatView)
    while True:
        attach = position.resuming(pb.Attach(game_id=game_id, token=token))
        try:
            with closing(connection.attach(attach)) as attachment:
                while True:
                    update = await attachment.receive()
                    game = update.game
                    _decode.require_seat(game)
                    position.advance(update)
                    if game.HasField("result"):
                        return codec.result_from_wire(game.result)
                    if choice is None or choice[0] != game.turn:
                        patience.renew()
                        # Not sooner, or an outage that has ended would seem to go on.
                        attachment.only_own_turns = True
                        if not game.legal_plays and not game.can_pass:
                            continue
                        view = views.read(game, position.history)
                        if not view.legal_moves:
                            raise KosyakError("this turn needs a newer version of kosyak_client")
                        answer = bot(view)
                        choice = game.turn, Move(await answer if isawaitable(answer) else answer)
                    await attachment.move(*choice)
        except BadCursor:
            # A failover lost moves, so a turn that the bot has answered may come round again.
            position, choice = Position(), None
        except TryAgain as error:
            await patience.wait(error)
