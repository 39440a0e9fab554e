"""Plays every seat of one player, as games appear."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import click

from kosyak.bots.programs.loading import BotError
from kosyak.bots.programs.program import Program
from kosyak.engine import Move, View
from kosyak.internal.terminal import printable
from kosyak_client import AsyncClient, AsyncSeat, BadCursor, GameOver, KosyakError, Tls

_POLL_SECONDS = 30


async def stay_online(name: str, program: Program, server: str, token: str, tls: Tls) -> None:
    """Until the token expires, or it is cancelled."""
    playing: dict[str, asyncio.Task[None]] = {}

    async def choose(view: View) -> Move:
        return await asyncio.wrap_future(thread.submit(program, view))

    async def play(seat: AsyncSeat) -> None:
        try:
            try:
                result = await seat.run(choose)
                verdict = "won" if (await seat.view()).seat in result.winners else "did not win"
            except BotError as error:
                with suppress(GameOver):
                    await seat.resign()
                verdict = f"{error}, and resigned"
        except KosyakError as error:
            verdict = f"had to leave: {error}"
        del playing[seat.game_id]
        click.echo(printable(f"Game {seat.game_id}: {name} {verdict}."))

    with ThreadPoolExecutor(1) as thread:
        async with AsyncClient(server, api_key=token, tls=tls, retry_for=math.inf) as client:
            try:
                waiting = await client.poll_waiting_games()
                click.echo(printable(f"{name} is online, and waits for games. Ctrl-C leaves."))
                while True:
                    for game_id in {game.game_id for game in waiting.games} - playing.keys():
                        playing[game_id] = asyncio.create_task(play(client.seat(game_id, token)))
                    try:
                        waiting = await client.poll_waiting_games(
                            waiting.cursor, wait=_POLL_SECONDS
                        )
                    except BadCursor:
                        waiting = await client.poll_waiting_games()
            finally:
                program.hurry(0)
                for task in playing.values():
                    task.cancel()
                await asyncio.gather(*playing.values(), return_exceptions=True)
