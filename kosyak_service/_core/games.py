"""The unary calls on one game: check the request, let the referee decide, answer."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256

from kosyak.engine import PASS, Move
from kosyak.internal.errors import GameNotFound, InvalidRequest
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._clock import Clock
from kosyak_service._core import referee, requests, views
from kosyak_service._core.access import Access
from kosyak_service._core.encoding import embed
from kosyak_service._core.game_log import GameLog
from kosyak_service._core.game_setup import Setup, game_id_of, split_game_id
from kosyak_service._core.keys import HOST, Credential, Keys, Role
from kosyak_service._core.table import Table, table_id_in
from kosyak_service._core.tables import Tables
from kosyak_service._store import Store

Ruling = Callable[[Table, GameLog, Role, int], Table]
Seen = tuple[Table, GameLog, Role]


class Games:
    def __init__(self, tables: Tables, store: Store, access: Access, clock: Clock) -> None:
        self._tables, self._store, self._access, self._clock = tables, store, access, clock

    async def create_game(self, request: pb.CreateGameRequest, caller: Credential) -> bytes:
        # They would be stored and shown with the players, unchecked and of any size.
        request.DiscardUnknownFields()
        secret = requests.secret_of(request.idempotency_secret)
        stored = requests.setup_of(request)
        self._access.require_may_create(caller)
        # The id follows from the secret, so a retry meets its own table, on any replica.
        table_id = sha256(b"kosyak table " + secret).hexdigest()[:24]
        game_id = game_id_of(table_id, 1)
        log = GameLog.begin(Setup(game_id, stored.SerializeToString()), self._clock.now())
        new = Table.new(Keys.new(secret, request), log)
        table = await self._tables.create(new)
        if table is not new and not table.keys.were_made_for(secret, request):
            raise InvalidRequest(
                "idempotency_secret was already used for a different request: send a fresh UUID"
            )
        log = await self._tables.game(table, game_id)
        tokens = table.keys.first_tokens(secret, request.players)
        return self._reply(table, log, HOST) + tokens.SerializeToString()

    async def get_game(self, request: pb.GetGameRequest, caller: Credential) -> bytes:
        table, log, role = await self.look(request.game_id, caller, request.after_sequence)
        rest = pb.GetGameResponse()
        if request.HasField("after_sequence"):
            missed = b"".join(log.events[request.after_sequence :])
            rest.events.extend(pb.StreamEventsResponse.FromString(missed).events)
        if role == HOST:
            rest.host_data.CopyFrom(log.setup.stored().host_data)
        return self._reply(table, log, role) + rest.SerializeToString()

    async def play(self, request: pb.PlayRequest, caller: Credential) -> bytes:
        move = requests.move_of(request)
        return self._reply(*await self.move(request.game_id, caller, request.turn, move))

    async def pass_(self, request: pb.PassRequest, caller: Credential) -> bytes:
        return self._reply(*await self.move(request.game_id, caller, request.turn, PASS))

    async def resign(self, request: pb.ResignRequest, caller: Credential) -> bytes:
        return self._reply(*await self._rule(request.game_id, caller, referee.resign))

    async def abort_game(self, request: pb.AbortGameRequest, caller: Credential) -> bytes:
        return self._reply(*await self._rule(request.game_id, caller, referee.abort))

    async def start_clock(self, request: pb.StartClockRequest, caller: Credential) -> bytes:
        return self._reply(*await self._rule(request.game_id, caller, referee.start_clock))

    async def next_game(self, request: pb.NextGameRequest, caller: Credential) -> bytes:
        await self._rule(request.game_id, caller, referee.deal_next)
        table_id, number = split_game_id(request.game_id)
        return self._reply(*await self.look(game_id_of(table_id, number + 1), caller, 0))

    async def export_game(self, request: pb.ExportGameRequest, caller: Credential) -> bytes:
        _, log, _ = await self._rule(request.game_id, caller, referee.export)
        return pb.ExportGameResponse(record=views.record(log)).SerializeToString()

    async def delete_game(self, request: pb.DeleteGameRequest, caller: Credential) -> bytes:
        def erase(table: Table, log: GameLog) -> Table:
            referee.require_host(table.keys.role_of(caller), "delete a game")
            return table.without(request.game_id)

        try:
            # Two commits, so that those who watch a live game are told of its end.
            await self._rule(request.game_id, caller, referee.end_for_deletion)
            await self._tables.change(request.game_id, erase, erase=True)
        except GameNotFound:
            if not await self._is_retry_of_deletion(request.game_id, caller):
                raise
        return b""

    async def replace_token(self, request: pb.ReplaceTokenRequest, caller: Credential) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        if not request.HasField("seat") or request.seat > 4:
            raise InvalidRequest("seat is required, and must be 0 to 4")
        purpose = b"replacement"

        def ruling(table: Table, log: GameLog, role: Role, now: int) -> Table:
            token = table.keys.derive(secret, purpose)
            return referee.replace_token(request.seat, token, table, log, role, now)

        table, _, _ = await self._rule(request.game_id, caller, ruling)
        reply = pb.ReplaceTokenResponse(seat_token=table.keys.derive(secret, purpose))
        return reply.SerializeToString()

    async def accept_invitation(
        self, request: pb.AcceptInvitationRequest, caller: Credential
    ) -> bytes:
        secret = requests.secret_of(request.idempotency_secret)
        requests.check_name("name", request.name)
        purpose = b"guest " + caller.digest

        def decide(table: Table, log: GameLog) -> Table:
            token = table.keys.derive(secret, purpose)
            # A retry comes with a used invitation, so it is looked for before the token's check.
            if table.keys.seat_issued(token) is not None:
                return table
            role = table.keys.role_of(caller)
            return referee.accept_invitation(token, request.name, table, role, self._clock.now())

        table, _ = await self._tables.change(request.game_id, decide)
        token = table.keys.derive(secret, purpose)
        reply = pb.AcceptInvitationResponse(seat_token=token, seat=table.keys.seat_issued(token))
        return reply.SerializeToString()

    async def look(
        self,
        game_id: str,
        caller: Credential,
        after_sequence: int,
        admit: Callable[[], None] = lambda: None,
    ) -> Seen:
        """`admit` has the last word, before a seat is counted as shown up."""

        def ruling(table: Table, log: GameLog, role: Role, now: int) -> Table:
            table = referee.look(after_sequence, table, log, role, now)
            admit()
            return table

        return await self._rule(game_id, caller, ruling)

    async def move(self, game_id: str, caller: Credential, turn: int, move: Move) -> Seen:
        requests.check_turn(turn)
        return await self._rule(game_id, caller, partial(referee.move, turn, move))

    def view(self, table: Table, log: GameLog, role: Role) -> bytes:
        return views.game_view(log, role.viewer_seat, table.game_id, self._store.up_since)

    async def _rule(self, game_id: str, caller: Credential, ruling: Ruling) -> Seen:
        role = HOST

        def decide(table: Table, log: GameLog) -> Table:
            nonlocal role
            role = table.keys.role_of(caller)
            return ruling(table, log, role, self._clock.now())

        table, log = await self._tables.change(game_id, decide)
        return table, log, role

    def _reply(self, table: Table, log: GameLog, role: Role) -> bytes:
        """Every reply with a `Game` has it as field 1."""
        return embed(1, self.view(table, log, role))

    async def _is_retry_of_deletion(self, game_id: str, caller: Credential) -> bool:
        table = await self._tables.load(table_id_in(game_id))
        return (
            table is not None
            and split_game_id(game_id) <= split_game_id(table.game_id)
            and table.keys.is_host(caller)
        )
