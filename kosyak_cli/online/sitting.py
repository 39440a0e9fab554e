"""A bot in its seats: what it does in a game, whichever way it came there."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from kosyak.bots import Knowledge
from kosyak.bots.programs.loading import BotError
from kosyak.bots.programs.program import Program, own_seed
from kosyak.engine import Move
from kosyak.internal.terminal import Failure, say
from kosyak.records import Record, RecordedPlayer
from kosyak_cli.files import write_numbered
from kosyak_cli.options import NO_TIME_LIMIT, ask_command
from kosyak_client import AsyncSeat, SeatView

_CRASHES = Path("crashes")


class Crash(Exception):
    """The bot has failed to move."""

    def __init__(self, error: BotError, hint: list[str]) -> None:
        super().__init__(str(error))
        self._hint = hint

    def say_how_to_see_it(self) -> None:
        for line in self._hint:
            say(line)


class Sitter:
    """A bot that plays any number of games at once, with one process."""

    def __init__(self, name: str, bot: str, move_timeout: float | None) -> None:
        self.name, self._bot, self._move_timeout = name, bot, move_timeout
        self._program = Program.of(bot, move_timeout or NO_TIME_LIMIT)
        self._thread = ThreadPoolExecutor(1)

    def load(self) -> None:
        try:
            self._program.load()
        except BotError as error:
            raise Failure(str(error)) from None

    def close(self) -> None:
        self._program.hurry(0)
        self._thread.shutdown(cancel_futures=True)
        self._program.close()

    async def play(self, seat: AsyncSeat) -> None:
        """To the game's end. Raises `Crash`."""
        number = (await seat.view()).seat
        say(f"{self.name} plays seat {number} of game {seat.game_id}.")
        result = await seat.run(self._choose)
        winners = ", ".join(f"seat {winner}" for winner in result.winners) or "nobody"
        verdict = "won" if number in result.winners else "did not win"
        say(f"{self.name} {verdict}. Game {seat.game_id} ended {result.reason}, won by {winners}.")

    async def _choose(self, view: SeatView) -> Move:
        try:
            return await asyncio.wrap_future(self._thread.submit(self._program, view))
        except BotError as error:
            raise Crash(error, self._save_position(view)) from None

    def _save_position(self, view: SeatView) -> list[str]:
        """The server gives no record of a live game, but any deal that fits the view will do."""
        players = [RecordedPlayer(player.name, player.bot) for player in view.players]
        players[view.seat] = replace(players[view.seat], bot=self.name)
        record = Record.of(Knowledge.of(view).sample().abort(), players=players)
        text = replace(record, bot_seed=own_seed(view)).to_json()
        try:
            _CRASHES.mkdir(exist_ok=True)
            file = write_numbered(_CRASHES / "position.json", text)
        except (OSError, Failure) as error:
            return [f"The position could not be saved: {error}"]
        return [
            "This shows the position, from a record in which the unseen cards are made up:",
            ask_command(self._bot, file, view.turn, self._move_timeout),
        ]
