"""Deletes a stored game, or blanks a player in it, even while others change its table."""

import asyncio
from collections.abc import Callable
from functools import partial

from kosyak_service._base.clock import SECOND, Clock
from kosyak_service._calls.access import Access
from kosyak_service._calls.commits import Commits
from kosyak_service._observe.logs import logger
from kosyak_service._store.erasure import Edit, Erasure, Stored
from kosyak_service._table.ids import no_such_game
from kosyak_service._table.keys import Credential, Keys
from kosyak_service._table.referee import require_host

_LONGEST_REST = 0.1


class Eraser:
    def __init__(
        self, erasure: Erasure, commits: Commits, access: Access, clock: Clock, *, is_shared: bool
    ) -> None:
        self._erasure, self._commits, self._clock = erasure, commits, clock
        self._access, self._is_shared = access, is_shared
        self.least_age = SECOND if is_shared else 0
        """How long a game stays after its end, so that other replicas' streams can show that."""

    async def check_deletion(self, game_id: str, caller: Credential) -> Stored:
        """Raises unless the caller is the game's host, also if the game is deleted already."""
        stored = await self._erasure.read(game_id)
        if caller.is_api_key:
            return stored
        keys = Keys.of(stored.access)
        if stored.setup is None and not keys.is_host(caller):
            raise no_such_game(game_id)
        self._access.require_current(caller)
        require_host(keys.admit(caller), "delete a game")
        return stored

    async def let_streams_finish(self, ended_at: int | None) -> None:
        """Waits until a game is old enough to be erased. With no `ended_at`, it has just ended."""
        age = 0 if ended_at is None else max(0, self._clock.now() - ended_at)
        if age < self.least_age:
            await asyncio.sleep((self.least_age - age) / SECOND)

    async def erase(self, game_id: str, *, even_if_live: bool = False) -> bool:
        """False if it is live, and was left alone."""
        stored = await self._edit(game_id, self._erasure.deletion, even_if_live, "game deleted")
        return even_if_live or not stored.is_live

    async def forget(self, player_id: str, game_id: str) -> Stored:
        """Returns the game as it was. A live one is left alone."""
        blanking = partial(self._erasure.blanking, player_id)
        return await self._edit(game_id, blanking, even_if_live=False, event="")

    async def _edit(
        self, game_id: str, edit: Callable[[str, Stored], Edit], even_if_live: bool, event: str
    ) -> Stored:
        began = self._clock.ticks()
        while (stored := await self._erasure.read(game_id)).setup is not None:
            if stored.is_live and not even_if_live:
                break
            if await self._commits.edit(game_id, *edit(game_id, stored)):
                if event:
                    logger.info(event, game_id=game_id)
                if self._is_shared and stored.has_other_games:
                    # Or a run of edits would win every race against another replica's move.
                    await asyncio.sleep(min(_LONGEST_REST, (self._clock.ticks() - began) / SECOND))
                break
        return stored
