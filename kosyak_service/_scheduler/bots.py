"""Asks the server's bots for moves. Those that think do so in other processes."""

import asyncio
from dataclasses import replace

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.loading import INSTANT, BotError, ask
from kosyak.engine import Move, View
from kosyak_service._base.settings import Settings
from kosyak_service._observe.logs import logger
from kosyak_service._scheduler.bot_pool import BotPool


class MissingBot(Exception):
    """A stored game has a bot that this server was not given. The text is its name."""


class BotFailed(Exception):
    """The bot raised an exception or answered with an illegal move, and the log says so."""


class Bots:
    def __init__(self, settings: Settings) -> None:
        self._operators = settings.operators_bots()
        bots = {name: name for name in BUILT_IN} | self._operators
        self.names = tuple(bots)
        self._pools = {
            name: BotPool(name, bot, settings.bot_workers)
            for name, bot in bots.items()
            if name not in INSTANT
        }
        self._thinking: dict[tuple[str, str], tuple[View, asyncio.Task[Move]]] = {}

    async def start(self) -> None:
        await asyncio.gather(*(self._pools[name].start() for name in self._operators))

    async def choose(self, bot: str, game_id: str, view: View) -> Move:
        """A legal move. Raises `BotFailed`, or else `TryAgain` or `MissingBot`."""
        if bot not in self.names:
            raise MissingBot(bot)
        if bot in INSTANT:
            return await self._ask(bot, game_id, view)
        # Each new version of a table asks again, and would wait behind its own first question.
        asked = self._thinking.get(key := (bot, game_id))
        if not asked or asked[0] != view:
            asked = self._thinking[key] = view, asyncio.create_task(self._ask(*key, view))
        try:
            return await asked[1]
        finally:
            if self._thinking.get(key) is asked:
                del self._thinking[key]

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    async def _ask(self, bot: str, game_id: str, view: View) -> Move:
        try:
            if bot in INSTANT:
                return ask(BUILT_IN[bot], view)
            if bot in self._operators:
                view = replace(view, game_key=f"{game_id}/{view.seat}")
            elif len(view.legal_moves) == 1:  # A built-in bot keeps no notes, so it misses nothing.
                return view.legal_moves[0]
            return await self._pools[bot].choose(game_id, view)
        except BotError as error:
            logger.error("bot failed", game_id=game_id, bot=bot, cause=error.discreet)
            raise BotFailed from None
