"""The calls of someone at a game: looking, moving and resigning."""

from collections.abc import Iterable
from functools import partial

from kosyak.engine import PASS, Move
from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.presence import Presence
from kosyak_service._calls.tables import Ruling, Tables
from kosyak_service._table import referee
from kosyak_service._table.encoding import replies
from kosyak_service._table.keys import Credential
from kosyak_service._table.table import Seen


def ruling_on(turn: int, move: Move) -> Ruling:
    if not turn:
        raise InvalidRequest("turn is required: send the Game.turn that this move answers")
    return partial(referee.move, turn, move)


class PlayCalls:
    def __init__(self, tables: Tables, presence: Presence) -> None:
        self._tables, self._presence = tables, presence

    async def play(self, request: pb.PlayRequest, caller: Credential) -> bytes:
        return await self._move(request, requests.move_of(request), caller)

    async def pass_(self, request: pb.PassRequest, caller: Credential) -> bytes:
        return await self._move(request, PASS, caller)

    async def resign(self, request: pb.ResignRequest, caller: Credential) -> bytes:
        resign = partial(referee.resign, request.seat if request.HasField("seat") else None)
        seen = await self._tables.rule(request.game_id, caller, resign)
        return replies.with_game(self._tables.view(seen))

    async def get_game(self, request: pb.GetGameRequest, caller: Credential) -> bytes:
        look = partial(referee.look, request.after_sequence, request.watch_only)
        seen = await self._tables.rule(request.game_id, caller, look)
        if not request.watch_only and (seat := seen.role.own_seat()) is not None:
            self._presence.hold(seen.table.id, seat)
            self._presence.release(seen.table.id, seat)
        rest = pb.GetGameResponse(host_data=seen.host_data())
        if request.HasField("after_sequence"):
            rest.events.extend(_events_in(seen, after=request.after_sequence))
        return replies.with_game(self._tables.view(seen), rest)

    async def get_table(self, request: pb.GetTableRequest, caller: Credential) -> bytes:
        table = await self._tables.find(request.table_id, caller)
        if table.log is None:
            return b""
        seen = Seen(table, table.log, table.role_of(caller, table.log))
        rest = pb.GetTableResponse(host_data=seen.host_data())
        return replies.with_game(self._tables.view(seen), rest)

    async def _move(
        self, request: pb.PlayRequest | pb.PassRequest, move: Move, caller: Credential
    ) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, ruling_on(request.turn, move))
        # PassResponse has the same fields.
        rest = pb.PlayResponse(events=_events_in(seen)) if request.with_events else None
        return replies.with_game(self._tables.view(seen), rest)


def _events_in(seen: Seen, after: int = 0) -> Iterable[pb.Event]:
    return pb.StreamEventsResponse.FromString(b"".join(seen.log.events[after:])).events
