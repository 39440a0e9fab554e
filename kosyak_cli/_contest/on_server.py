"""Plays an arena's games on a server. The bots still run here, each in its own process."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

from kosyak.engine import PASS, CardPlayed, EndReason, Move, PileTaken, Result, SeatResigned, View
from kosyak.internal.arena.entrants import Entrant, threads_for
from kosyak.internal.arena.schedule import Fixture, Forfeit, Outcome, move_seed
from kosyak.internal.bot_loading import BotError
from kosyak.internal.terminal import Failure
from kosyak_client import AsyncClient

_TABLES_AT_ONCE = 32
_NAME_LENGTH = 64

_Ask = Callable[[Fixture, View], Awaitable[Move]]


async def play_on_server(
    client: AsyncClient,
    fixtures: Iterable[Fixture],
    entrants: Mapping[str, Entrant],
    jobs: int,
    report: Callable[[Outcome], object],
) -> None:
    """Reports each game as it ends. All the seats share the client's one stream."""
    waiting = iter(fixtures)

    def think(fixture: Fixture, view: View) -> Move:
        bot = entrants[fixture.bots[view.seat]]
        with bot.seated() as player:
            return bot.move(player, view, move_seed(fixture.bot_seed, view.turn))

    async def ask(fixture: Fixture, view: View) -> Move:
        return await asyncio.get_running_loop().run_in_executor(threads, think, fixture, view)

    async def keep_a_table() -> None:
        for fixture in waiting:
            report(await _play(client, fixture, ask))

    with threads_for(entrants.values(), jobs) as threads:
        try:
            async with asyncio.TaskGroup() as tables:
                for _ in range(max(_TABLES_AT_ONCE, 2 * jobs)):
                    tables.create_task(keep_a_table())
        except ExceptionGroup as group:
            first: Exception = group
            while isinstance(first, ExceptionGroup):
                first = first.exceptions[0]
            raise first from None


async def _play(client: AsyncClient, fixture: Fixture, ask: _Ask) -> Outcome:
    names = [bot[-_NAME_LENGTH:] for bot in fixture.bots]
    table = await client.create_game(names, rules=fixture.rules, seed=fixture.seed)
    forfeits: list[Forfeit] = []

    async def run(number: int) -> Result | None:
        seat = table.seat(number)
        try:
            return await seat.run(partial(ask, fixture))
        except BotError as error:
            forfeits.append(Forfeit(number, (await seat.view()).turn, str(error)))
            await seat.resign()
            return None

    async with asyncio.TaskGroup() as seats:
        runs = [seats.create_task(run(number)) for number in range(len(names))]
    result = next(filter(None, (run.result() for run in runs)))
    if result.reason is EndReason.ABORTED:
        raise Failure(f"game {table.game_id} was aborted on the server")
    # Not by `export`, since a server lets one caller have only a few long records made at once.
    game = fixture.start()
    for happening in (await table.view()).history:
        match happening:
            case CardPlayed(_, move):
                game = game.play(move)
            case PileTaken():
                game = game.play(PASS)
            case SeatResigned(seat):
                game = game.resign(seat)
    return Outcome(fixture, game, tuple(forfeits), table.game_id)
