"""Asks the server's bots for moves. Those that think do so in other processes."""

import asyncio
from dataclasses import replace

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.loading import INSTANT, BotError, ask
from kosyak.engine import Move, View
from kosyak_service._base.settings import Settings
from kosyak_service._observe.logs import logger
from kosyak_service._scheduler.bot_pool import BotPool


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

    async def start(self) -> None:
        await asyncio.gather(*(self._pools[name].start() for name in self._operators))

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    async def choose(self, bot: str, game_id: str, view: View) -> Move:
        """A legal move, from a bot in `names`. Raises `BotFailed` or `TryAgain`."""
        try:
            if bot in INSTANT:
                return ask(BUILT_IN[bot], view)
            if bot in self._operators:
                view = replace(view, game_key=f"{game_id}/{view.seat}")
            elif len(view.legal_moves) == 1:  # A built-in bot keeps no notes, so it misses nothing.
                return view.legal_moves[0]
            return await self._pools[bot].choose(game_id, view)
        except BotError as error:
            logger.error(
                "bot failed", game_id=game_id, turn=view.turn, bot=bot, cause=error.discreet
            )
            raise BotFailed from None
