"""Follows any link to its table: the SDK's `kosyak://` links, and the browser's."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import click

from kosyak.internal.terminal import Failure, printable
from kosyak_cli._sdk_errors import errors_as_one_line
from kosyak_cli._web_relay import relay_to
from kosyak_client import Client, Link, Seat

_BROWSERS = re.compile(
    r"(https?://[^\s#?]+)[^\s#]*#(seat|invitation|spectator|host)/([\w-]+)/(kt_[\w-]{32})"
)
_ASK_EVERY_SECONDS = 1


@dataclass(frozen=True)
class Reached:
    client: Client
    link: Link
    page: str | None
    """The browser table's address, if the link was from there."""

    def take_seat(self, name: str, command: str) -> Seat:
        """The seat in its table's latest game. `command` is how to come back to it."""
        if self.link.role == "invitation":
            invitation = self.client.invitation(str(self.link))
            seat = invitation.accept(name)
            own = seat.link
            if self.page:
                own = f"{self.page}#seat/{seat.game_id}/{seat.token}"
            click.echo(
                "The invitation is now used up. To come back to your seat, keep this to yourself:"
            )
            click.echo(printable(f"  {command} {shlex.quote(own)}") + "\n")
        elif self.link.role != "seat":
            role = self.link.role
            raise Failure(f"a {role}'s link has no seat: follow the game with `kosyak watch`")
        else:
            seat = self.client.seat(str(self.link))
        # A link outlives its game: whoever comes back wants the table's latest.
        return seat.latest_game() if seat.view().next_game_id else seat


@contextmanager
def reached(text: str, tls_ca: Path | None) -> Iterator[Reached]:
    """Also turns the SDK's errors inside the block into one line."""
    with ExitStack() as stack:
        page = None
        if re.match(r"\W*https?://", text):
            with errors_as_one_line():
                page, link = _from_the_browser(text)
                relay = relay_to(page, tls_ca)
                link, tls_ca = replace(link, address=stack.enter_context(relay)), None
        with errors_as_one_line():
            link = link if page else Link.parse(text)
            with Client(link.address, tls=tls_ca or link.tls) as client:
                yield Reached(client, link, page)


def dealt_by_another(seat: Seat) -> Seat:
    """Waits for the table's next game, and gives the seat in it."""
    while (latest := seat.latest_game()).game_id == seat.game_id:
        time.sleep(_ASK_EVERY_SECONDS)
    return latest


def _from_the_browser(text: str) -> tuple[str, Link]:
    # Like the page, it forgives a messenger for escaping the # and for what it adds at the end.
    if not (match := _BROWSERS.search(re.sub("(?i)%2F", "/", text.replace("%23", "#")))):
        if "#table/" in text:
            raise Failure(
                "that address works only in your own browser: "
                "copy the link under Menu, Continue elsewhere"
            )
        # Not quoted, since even a damaged link may hold a token.
        raise Failure("that is not a whole link to a table: copy it again, and put it in quotes")
    page, role, game_id, token = match.groups()
    return page, Link.parse(f"kosyak://relay/{role}/{game_id}#{token}")
