"""The calls that settle who holds a seat."""

from collections.abc import Sequence

from kosyak.internal.errors import InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.tables import Tables
from kosyak_service._table import seating
from kosyak_service._table.encoding import replies
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.keys import Credential, Role
from kosyak_service._table.table import Seen, Table


class SeatingCalls:
    def __init__(self, tables: Tables, bots: Sequence[str]) -> None:
        self._tables, self._bots = tables, bots

    async def replace_token(self, request: pb.ReplaceTokenRequest, caller: Credential) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        if request.role:
            return await self._replace_shared_token(request, secret, caller)
        requests.check_seat(request)
        purpose, for_key = b"replacement", caller.is_api_key

        def ruling(table: Table, log: GameLog, role: Role, now: int) -> Table:
            token = table.keys.derive(secret, purpose)
            return seating.replace_token(request.seat, token, for_key, table, log, role, now)

        seen = await self._tables.rule(request.game_id, caller, ruling)
        token = seen.table.keys.derive(secret, purpose)
        return pb.ReplaceTokenResponse(seat_token=token, token=token).SerializeToString()

    async def _replace_shared_token(
        self, request: pb.ReplaceTokenRequest, secret: bytes, caller: Credential
    ) -> bytes:
        if request.HasField("seat") or request.role not in pb.Role.values():
            raise InvalidRequest("give either a seat, or the role ROLE_HOST or ROLE_SPECTATOR")
        # A host's retry comes with the token that it replaced, so that token is part of the
        # purpose. An API key is not, since it may be rotated before the retry.
        purpose = b"role %d " % request.role + (b"" if caller.is_api_key else caller.digest)

        def is_retry(table: Table) -> bool:
            return table.keys.has_shared(table.keys.derive(secret, purpose))

        def decide(table: Table, log: GameLog, now: int) -> Table:
            if is_retry(table):
                return table
            token, role = (
                table.keys.derive(secret, purpose),
                self._tables.role_of(caller, table, log),
            )
            return seating.replace_shared_token(request.role == pb.ROLE_HOST, token, table, role)

        seen = await self._tables.change(
            request.game_id, decide, lambda table: is_retry(table) or table.keys.admit(caller)
        )
        token = seen.table.keys.derive(secret, purpose)
        return pb.ReplaceTokenResponse(token=token).SerializeToString()

    async def accept_invitation(
        self, request: pb.AcceptInvitationRequest, caller: Credential
    ) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        requests.check_name("name", request.name)
        purpose = b"guest " + caller.digest

        def is_retry(table: Table) -> bool:
            # A retry comes with a used invitation, so it is looked for before the token's check.
            return table.keys.seat_issued(table.keys.derive(secret, purpose)) is not None

        def decide(table: Table, log: GameLog, now: int) -> Table:
            if is_retry(table):
                return table
            token, role = (
                table.keys.derive(secret, purpose),
                self._tables.role_of(caller, table, log),
            )
            return seating.accept_invitation(token, request.name, table, role, now)

        seen = await self._tables.change(
            request.game_id, decide, lambda table: is_retry(table) or table.keys.admit(caller)
        )
        token = (keys := seen.table.keys).derive(secret, purpose)
        reply = pb.AcceptInvitationResponse(seat_token=token, seat=keys.seat_issued(token))
        return reply.SerializeToString()

    async def change_seat(self, request: pb.ChangeSeatRequest, caller: Credential) -> bytes:
        request.DiscardUnknownFields()
        secret = requests.secret_of(request.idempotency_secret)
        requests.check_seat(request)
        if not request.HasField("player"):
            raise InvalidRequest("player is required: a name, a bot, or an open seat")
        requests.check_player("player", request.player, self._bots)
        requests.check_player_id("player_id", request.player_id)
        essence = pb.ChangeSeatRequest(
            seat=request.seat, player=request.player, player_id=request.player_id
        )

        def ruling(table: Table, log: GameLog, role: Role, now: int) -> Table:
            if log is not table.log:
                return table
            token = table.keys.derive(secret, b"newcomer")
            receipt = table.keys.derive(secret, b"receipt " + essence.SerializeToString())
            for_key = caller.is_api_key
            return seating.change_seat(request, token, receipt, for_key, table, log, role, now)

        while True:
            latest = (await self._tables.find(request.table_id, caller)).game_id
            seen = await self._tables.rule(latest, caller, ruling)
            # If the next game was dealt meanwhile, the ruling did nothing and is tried again.
            if seen.table.game_id == latest:
                break
        if seen.log.setup.have_all_offered():
            table = await self._tables.deal_if_all_offered(latest)
            seen = Seen(table, table.log, seen.role) if table and table.log else seen
        rest, token = pb.ChangeSeatResponse(), seen.table.keys.derive(secret, b"newcomer")
        if request.player.open:
            rest.invitation = token
        elif not request.player.bot:
            rest.seat_token = token
        return replies.with_game(self._tables.view(seen), rest)
