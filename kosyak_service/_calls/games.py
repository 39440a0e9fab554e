"""The calls that begin, end, export and delete games."""

from functools import partial
from hashlib import sha256

from kosyak.internal.errors import GameNotFound, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.access import Access
from kosyak_service._clock import Clock
from kosyak_service._encoding import replies
from kosyak_service._store.tables import Tables
from kosyak_service._table import referee, reports
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import game_id_of, split_game_id
from kosyak_service._table.keys import HOST, Credential, Keys
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Seen, Table


class GameCalls:
    def __init__(self, tables: Tables, access: Access, clock: Clock) -> None:
        self._tables, self._access, self._clock = tables, access, clock

    async def create_game(self, request: pb.CreateGameRequest, caller: Credential) -> bytes:
        # They would be stored and shown with the players, unchecked and of any size.
        request.DiscardUnknownFields()
        secret = requests.secret_of(request.idempotency_secret)
        stored = requests.setup_of(request)
        self._access.require_may_create(caller)
        # The id follows from the secret, so a retry meets its own table, on any replica.
        game_id = game_id_of(sha256(b"kosyak table " + secret).hexdigest()[:24], 1)
        log = GameLog.begin(Setup.of(game_id, stored.SerializeToString()), self._clock.now())
        new = Table.new(Keys.new(secret, request, caller), log)
        table = await self._tables.create(new)
        if table is not new and not table.keys.were_made_for(secret, request):
            raise InvalidRequest(
                "idempotency_secret was already used for a different request: send a fresh UUID"
            )
        seen = Seen(table, await self._tables.game(table, game_id), HOST)
        tokens = table.keys.first_tokens(secret, request.players)
        return replies.with_game(self._tables.view(seen), tokens)

    async def next_game(self, request: pb.NextGameRequest, caller: Credential) -> bytes:
        table, log, _ = await self._tables.rule(request.game_id, caller, referee.deal_next)
        following, look = game_id_of(table.id, log.setup.number + 1), partial(referee.look, 0)
        try:
            seen = await self._tables.rule(following, caller, look)
        except GameNotFound:
            seen = await self._tables.rule(table.game_id, caller, look)
        return replies.with_game(self._tables.view(seen))

    async def start_clock(self, request: pb.StartClockRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.start_clock)
        return replies.with_game(self._tables.view(seen))

    async def abort_game(self, request: pb.AbortGameRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.abort)
        return replies.with_game(self._tables.view(seen))

    async def export_game(self, request: pb.ExportGameRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.export)
        return pb.ExportGameResponse(record=reports.record(seen.log)).SerializeToString()

    async def delete_game(self, request: pb.DeleteGameRequest, caller: Credential) -> bytes:
        game_id = request.game_id
        try:
            # Two commits, so that those who watch a live game are told of its end.
            await self._tables.rule(game_id, caller, referee.end_for_deletion)
            await self._tables.erase(game_id)
        except GameNotFound:
            table = await self._tables.load(split_game_id(game_id)[0])
            if not (table and table.has_had(game_id) and table.keys.is_host(caller)):
                raise
        return b""
