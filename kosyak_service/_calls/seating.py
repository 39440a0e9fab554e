"""The calls that settle who holds a seat."""

from functools import partial

from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._store.tables import Tables
from kosyak_service._table import referee
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.keys import Credential
from kosyak_service._table.table import Table


class SeatingCalls:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    async def replace_token(self, request: pb.ReplaceTokenRequest, caller: Credential) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        if not request.HasField("seat") or request.seat > 4:
            raise InvalidRequest("seat is required, and must be 0 to 4")
        ruling = partial(referee.replace_token, request.seat, secret)
        seen = await self._tables.rule(request.game_id, caller, ruling)
        token = seen.table.keys.derive(secret, b"replacement")
        return pb.ReplaceTokenResponse(seat_token=token).SerializeToString()

    async def accept_invitation(
        self, request: pb.AcceptInvitationRequest, caller: Credential
    ) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        requests.check_name("name", request.name)
        purpose = b"guest " + caller.digest

        def decide(table: Table, log: GameLog, now: int) -> Table:
            token = table.keys.derive(secret, purpose)
            # A retry comes with a used invitation, so it is looked for before the token's check.
            if table.keys.seat_issued(token) is not None:
                return table
            role = table.keys.role_of(caller)
            return referee.accept_invitation(token, request.name, table, role, now)

        table, _ = await self._tables.change(request.game_id, decide)
        token = table.keys.derive(secret, purpose)
        reply = pb.AcceptInvitationResponse(seat_token=token, seat=table.keys.seat_issued(token))
        return reply.SerializeToString()
