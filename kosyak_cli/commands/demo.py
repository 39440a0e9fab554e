"""`kosyak demo`: the server, the SDK and some bots, all in one command."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import click

from kosyak.bots import greedy
from kosyak.engine import Move, Strategy, View
from kosyak.internal.terminal import Failure, stopping_in_good_order
from kosyak.records import Record
from kosyak_cli.options import pace_option, seed_option
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_cli.table.live import follow
from kosyak_client import Client, Table
from kosyak_service.testing import running_server

_NAMES = ("Anya", "Boris", "Vera", "Grisha", "Dasha")


@click.command()
@click.option(
    "--players", type=click.IntRange(2, 5), default=3, show_default=True, help="How many bots."
)
@seed_option
@pace_option
def demo(players: int, seed: str | None, pace: float) -> None:
    """Start a server, and watch bots play on it.

    The server keeps nothing on disk, and stops with the game.
    """
    with stopping_in_good_order(), errors_as_one_line(), ExitStack() as stack:
        try:
            server = stack.enter_context(running_server())
        except RuntimeError as error:
            raise Failure(str(error)) from None
        click.echo(f"A server is up at {server.address}. {players} bots join it over gRPC.\n")
        # The client closes before the pool, which frees the bots' threads after Ctrl-C.
        pool = stack.enter_context(ThreadPoolExecutor(players))
        client = stack.enter_context(Client(server.address, retry_for=5))
        stopping = Event()
        stack.callback(stopping.set)

        def unhurried(view: View) -> Move:
            stopping.wait(pace)
            return greedy(view)

        table = client.create_game(_NAMES[:players], seed=seed)
        bots = [pool.submit(_play_seat, table, seat, unhurried) for seat in range(players)]
        follow(table.spectator())
        for bot in bots:
            bot.result()
        game = Record.from_json(table.export()).verify()
    click.echo(f"\nThe server's record checks out: the deal, {game.turn - 1} moves and the result.")
    click.echo("Your turn: `kosyak play` deals you in, and `kosyak serve` runs a server.")


def _play_seat(table: Table, seat: int, bot: Strategy) -> None:
    try:
        table.seat(seat).run(bot)
    except Exception:
        table.abort()  # Or the others would wait for this seat for ever.
        raise
