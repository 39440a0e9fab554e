"""Erases what has been kept long enough, a few rows at a time, so that no move waits for it."""

import asyncio
from contextlib import suppress

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.erasing import Eraser
from kosyak_service._observe.faults import as_refusal
from kosyak_service._store.erasure import Erasure
from kosyak_service._store.queries import Queries

_GAMES_AT_ONCE = 8


class Housekeeping:
    def __init__(
        self, eraser: Eraser, erasure: Erasure, queries: Queries, settings: Settings, clock: Clock
    ) -> None:
        self._eraser, self._erasure, self._queries = eraser, erasure, queries
        self._settings, self._clock = settings, clock
        self._unerasable: set[str] = set()

    async def tidy(self) -> None:
        chores = self._erase_games, self._drop_results, self._erasure.erase_lingering_events
        has_worked = False
        while any([await chore() for chore in chores]):
            has_worked = True
        if has_worked:
            await self._eraser.scrub()

    async def _erase_games(self) -> bool:
        if not (retention := self._settings.retention):
            return False
        most = _GAMES_AT_ONCE + len(self._unerasable)
        expired = await self._queries.games_ended_by(self._clock.now() - retention, most)
        return any(await asyncio.gather(*map(self._erase, set(expired) - self._unerasable)))

    async def _erase(self, game_id: str) -> bool:
        try:
            with suppress(TryAgain):
                return await self._eraser.erase(game_id)
        except Exception as error:
            as_refusal(error, game_id=game_id)
            self._unerasable.add(game_id)
        return False

    async def _drop_results(self) -> bool:
        if not (retention := self._settings.feed_retention):
            return False
        return await self._queries.drop_results(self._clock.now() - retention)
