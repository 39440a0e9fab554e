"""Erases what has been kept long enough, a few rows at a time, so that no move waits for it."""

import asyncio
from contextlib import suppress

from kosyak.internal.errors import TryAgain
from kosyak_service._base.clock import Clock
from kosyak_service._base.settings import Settings
from kosyak_service._calls.erasing import Eraser
from kosyak_service._observe.faults import as_refusal
from kosyak_service._store.archive import Archive
from kosyak_service._store.catalog import Catalog

_GAMES_AT_ONCE = 8


class Housekeeping:
    def __init__(
        self, eraser: Eraser, archive: Archive, catalog: Catalog, settings: Settings, clock: Clock
    ) -> None:
        self._eraser, self._archive, self._catalog = eraser, archive, catalog
        self._settings, self._clock = settings, clock
        self._unerasable: set[str] = set()

    async def tidy(self) -> None:
        chores = self._erase_games, self._drop_results, self._archive.erase_lingering_events
        has_worked = False
        while any([await chore() for chore in chores]):
            has_worked = True
        if has_worked:
            await self._eraser.scrub()

    async def _erase_games(self) -> bool:
        if not (retention := self._settings.retention):
            return False
        most = _GAMES_AT_ONCE + len(self._unerasable)
        expired = await self._catalog.games_ended_by(self._clock.now() - retention, most)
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
        return await self._catalog.drop_results(self._clock.now() - retention)
