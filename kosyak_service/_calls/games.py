"""The calls that begin, end, export and delete games."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256

from kosyak.internal.errors import GameNotFound, GameOver, InternalError, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._base.clock import Clock
from kosyak_service._calls import requests
from kosyak_service._calls.access import Access
from kosyak_service._calls.erasing import Eraser
from kosyak_service._calls.tables import Tables
from kosyak_service._queues.fair import FairQueue
from kosyak_service._table import referee, reports
from kosyak_service._table.encoding import replies
from kosyak_service._table.game_log import GameLog
from kosyak_service._table.ids import game_id_of, split_game_id
from kosyak_service._table.keys import HOST, Credential, Keys, Role
from kosyak_service._table.setup import Setup
from kosyak_service._table.table import Seen, Table

_TURNS_OF_A_LONG_RECORD = 200


class GameCalls:
    def __init__(
        self, tables: Tables, eraser: Eraser, access: Access, bots: Sequence[str], clock: Clock
    ) -> None:
        self._tables, self._eraser, self._access, self._clock = tables, eraser, access, clock
        self._bots = bots
        self._creations = FairQueue("new games", at_once=8, most_a_caller=2000, most=4000)
        self._exports = FairQueue("long records", at_once=1, most_a_caller=16, most=64)
        self._deletions = FairQueue("deletions", at_once=8, most_a_caller=16, most=4000)

    async def create_game(self, request: pb.CreateGameRequest, caller: Credential) -> bytes:
        rules_size = request.rules.ByteSize()
        # Unknown fields would be stored and shown with the players, unchecked and of any size.
        request.DiscardUnknownFields()
        if request.rules.ByteSize() < rules_size:
            raise InvalidRequest("rules has an option that this server does not know: upgrade it")
        secret = requests.secret_of(request.idempotency_secret)
        stored = requests.setup_of(request, self._bots)
        self._access.require_may_create(caller)
        # The id follows from the secret, so a retry meets its own table, on any replica.
        game_id = game_id_of(sha256(b"kosyak table " + secret).hexdigest()[:24], 1)
        address = None if self._access.is_trusted(caller) else caller.address()
        async with self._creations.turn(address):
            requests.deal(stored, request)
            log = GameLog.begin(Setup.of(game_id, stored.SerializeToString()), self._clock.now())
            new = Table.new(Keys.new(secret, request, caller), log)
            table = await self._tables.create(new, address)
        if table.stamp != new.stamp and not table.keys.were_made_for(secret, request):
            raise InvalidRequest(
                "idempotency_secret was already used for a different request: send a fresh UUID"
            )
        seen = Seen(table, await self._tables.game(table, game_id), HOST)
        tokens = table.keys.first_tokens(secret, request.players)
        return replies.with_game(self._tables.view(seen), tokens)

    async def next_game(self, request: pb.NextGameRequest, caller: Credential) -> bytes:
        def ask(table: Table, log: GameLog, role: Role, now: int) -> Table:
            connected = self._tables.connected(table)
            return referee.ask_for_next(request, connected, table, log, role, now)

        seen = await self._tables.rule(request.game_id, caller, ask)
        if seen.table.game_id == request.game_id:
            return b""  # The table waits for offers.
        following = game_id_of(seen.table.id, seen.log.setup.number + 1)
        look = partial(referee.look, 0, request.withdraw)
        try:
            seen = await self._tables.rule(
                following, caller, look if request.withdraw else referee.come_as_asker
            )
        except GameNotFound:
            seen = await self._tables.rule(seen.table.game_id, caller, look)
        return replies.with_game(self._tables.view(seen))

    async def start_clock(self, request: pb.StartClockRequest, caller: Credential) -> bytes:
        start = partial(referee.start_clock, request.without_latecomers)
        seen = await self._tables.rule(request.game_id, caller, start)
        return replies.with_game(self._tables.view(seen))

    async def stop_clock(self, request: pb.StopClockRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.stop_clock)
        return replies.with_game(self._tables.view(seen))

    async def abort_game(self, request: pb.AbortGameRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.abort)
        return replies.with_game(self._tables.view(seen))

    async def export_game(self, request: pb.ExportGameRequest, caller: Credential) -> bytes:
        seen = await self._tables.rule(request.game_id, caller, referee.export)
        if len(seen.log.turns) < _TURNS_OF_A_LONG_RECORD:
            record = reports.record(seen.log)
        else:
            async with self._exports.turn(seen.table.id):
                record = await asyncio.to_thread(reports.record, seen.log)
        return pb.ExportGameResponse(record=record).SerializeToString()

    async def delete_game(self, request: pb.DeleteGameRequest, caller: Credential) -> bytes:
        game_id = request.game_id
        if (stored := await self._eraser.check_deletion(game_id, caller)).setup is None:
            return b""
        if stored.is_live:
            # Its watchers are told of its end first, unless it is too damaged to be played.
            with suppress(GameOver, GameNotFound, InternalError):
                await self._tables.rule(game_id, caller, referee.abort_to_delete)
        await self._eraser.let_streams_finish(stored.ended_at)
        async with self._deletions.turn(split_game_id(game_id)[0]):
            await self._eraser.erase(game_id, even_if_live=True)
        return b""
