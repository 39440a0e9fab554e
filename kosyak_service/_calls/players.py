"""RevokeTokens and ForgetPlayer."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial

from kosyak.internal.errors import GameNotFound, InternalError, InvalidRequest, TryAgain
from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._calls import requests
from kosyak_service._calls.access import Access
from kosyak_service._calls.erasing import Eraser
from kosyak_service._calls.tables import Tables
from kosyak_service._observe.faults import as_refusal
from kosyak_service._queues.fair import FairQueue
from kosyak_service._store.queries import Queries
from kosyak_service._table import seating
from kosyak_service._table.keys import Credential
from kosyak_service._table.setup import tag_of

_GAMES_A_ROUND = 50
# A game can escape a round or two, by ending or by being dealt at that moment.
_MOST_ATTEMPTS = 5


class PlayerCalls:
    def __init__(self, tables: Tables, eraser: Eraser, queries: Queries, access: Access) -> None:
        self._tables, self._eraser, self._queries, self._access = tables, eraser, queries, access
        self._queue = FairQueue("players to forget", at_once=4, most_a_caller=16, most=2000)

    async def revoke_tokens(self, request: pb.RevokeTokensRequest, caller: Credential) -> bytes:
        self._check(request.player_id, caller)
        await self._access.revoke(request.player_id)
        return b""

    async def forget_player(self, request: pb.ForgetPlayerRequest, caller: Credential) -> bytes:
        self._check(request.player_id, caller)
        await asyncio.gather(self._access.revoke(request.player_id), self._erase(request.player_id))
        return b""

    def _check(self, player_id: str, caller: Credential) -> None:
        if not player_id:
            raise InvalidRequest("player_id is required")
        requests.check_player_id("player_id", player_id)
        self._access.require_key(caller)

    async def _erase(self, player_id: str) -> None:
        damaged: set[str] = set()
        attempts: Counter[str] = Counter()
        # In rounds, since a table may deal the player a new game before we get to that table.
        while games := await self._games_of(player_id, damaged):
            async with self._queue.turn(player_id):
                for game_id in games:
                    try:
                        attempts[game_id] += 1
                        if attempts[game_id] > _MOST_ATTEMPTS:
                            raise ValueError("a game has a player's tag, but not the player")
                        await self._forget_in(game_id, player_id)
                    except TryAgain:
                        raise
                    except Exception as error:
                        as_refusal(error, game_id=game_id)
                        damaged.add(game_id)
        if damaged:
            raise InternalError(
                f"the player is forgotten everywhere but in {len(damaged)} damaged games, such as "
                f"{min(damaged)}: delete those"
            )

    async def _games_of(self, player_id: str, but: set[str]) -> list[str]:
        # In this order, since dealing the next game turns a successor into a player.
        return [
            game_id
            for role in ("successor", "player")
            for game_id in await self._queries.games_with(
                tag_of(role, player_id), _GAMES_A_ROUND + len(but)
            )
            if game_id not in but
        ]

    async def _forget_in(self, game_id: str, player_id: str) -> None:
        stored = await self._eraser.forget(player_id, game_id)
        if stored.has_offers:
            await self._tables.deal_if_all_offered(game_id)
        elif stored.is_live:
            # If the game has ended meanwhile, the next round finds it again.
            with suppress(GameNotFound):
                await self._tables.change(game_id, partial(seating.forget_if_live, player_id))
