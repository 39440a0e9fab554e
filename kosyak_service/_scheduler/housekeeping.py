"""Erases what has been kept long enough, a few rows at a time, so that no move waits for it."""

import asyncio
from contextlib import suppress

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.erasing import Eraser
from kosyak_service._observe.faults import as_refusal
from kosyak_service._store.queries import Queries

_GAMES_AT_ONCE = 8


class Housekeeping:
    def __init__(self, eraser: Eraser, queries: Queries, settings: Settings, clock: Clock) -> None:
        self._eraser, self._queries = eraser, queries
        self._settings, self._clock = settings, clock
        self._unerasable: set[str] = set()

    async def tidy(self) -> None:
        while any([await self._erase_games(), await self._drop_results()]):
            pass

    async def _erase_games(self) -> bool:
        if not (retention := self._settings.retention):
            return False
        most = _GAMES_AT_ONCE + len(self._unerasable)
        ended_by = self._clock.now() - max(retention, self._eraser.least_age)
        expired = await self._queries.games_ended_by(ended_by, most)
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
