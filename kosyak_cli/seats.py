"""Takes the seat that a link leads to, and follows it from game to game."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, contextmanager, suppress

import click

from kosyak.internal.terminal import Failure, printable
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_client import AsyncSeat, BadCursor, GameNotFound, Invitation, Link, Seat, Tls


@contextmanager
def seated(link: str, tls: Tls, name: str, command: str) -> Iterator[Seat]:
    """The seat in its table's latest game. `command` is how to come back to it.

    It also turns the SDK's errors inside the block into one line.
    """
    with errors_as_one_line(), ExitStack() as stack:
        role = Link.parse(link).role
        if role == "invitation":
            seat = stack.enter_context(Invitation.connect(link, tls=tls)).accept(name)
            click.echo(
                "The invitation is now used up. To come back to your seat, keep this to yourself:"
            )
            click.echo(printable(f"  {command} {shlex.quote(seat.link)}") + "\n")
        elif role == "seat":
            seat = stack.enter_context(Seat.connect(link, tls=tls))
        else:
            raise Failure(f"a {role}'s link has no seat: follow the game with `kosyak watch`")
        # A link outlives its game: whoever comes back wants the table's latest.
        yield seat.latest_game() if seat.view().next_game_id else seat


async def agree_to_the_next_game(seat: AsyncSeat) -> AsyncSeat:
    """Waits until someone else deals it, and agrees if another seat offers it."""
    while (latest := await seat.latest_game()).game_id == seat.game_id:
        with suppress(BadCursor, GameNotFound):
            async with aclosing(seat.updates(follow_table=True)) as updates:
                async for update in updates:
                    view = update.view
                    if view.next_game_id or view.game_id != seat.game_id:
                        break
                    if view.wants_next:
                        await seat.offer_next_game()
    return latest
