"""Plays an arena's games on a server. The bots still run here, in the arena's workers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from kosyak.engine import EndReason, Move, Result, View
from kosyak.internal.arena.schedule import Fixture, Forfeit, Outcome
from kosyak.internal.arena.worker import ArenaError, Worker
from kosyak.internal.bot_loading import BotError
from kosyak_client import AsyncClient

_TABLES_AT_ONCE = 32
_NAME_LENGTH = 64

_Ask = Callable[[Fixture, View], Awaitable[Move]]


async def play_on_server(
    client: AsyncClient,
    fixtures: Iterable[Fixture],
    workers: Sequence[Worker],
    report: Callable[[Outcome], object],
) -> None:
    """Reports each game as it ends. All the seats share the client's one stream."""
    waiting, threads = iter(fixtures), ThreadPoolExecutor(len(workers))
    idle: asyncio.Queue[Worker] = asyncio.Queue()
    for worker in workers:
        idle.put_nowait(worker)

    async def ask(fixture: Fixture, view: View) -> Move:
        worker, loop = await idle.get(), asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(threads, worker.move, fixture, view)
        finally:
            idle.put_nowait(worker)

    async def keep_a_table() -> None:
        for fixture in waiting:
            report(await _play(client, fixture, ask))

    try:
        async with asyncio.TaskGroup() as tables:
            for _ in range(max(_TABLES_AT_ONCE, 2 * len(workers))):
                tables.create_task(keep_a_table())
    except ExceptionGroup as group:
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None
    finally:
        threads.shutdown(wait=False)  # after an error, they end when the workers are closed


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
        raise ArenaError(f"game {table.game_id} was aborted on the server")
    record = await table.export() if forfeits else None
    return Outcome(fixture, result.winners, tuple(forfeits), record)
