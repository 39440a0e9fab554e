"""Feeds the narrator from a game on a server."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from kosyak_cli.table.narrator import Narrator
from kosyak_client import (
    BadCursor,
    ClockStarted,
    ClockStopped,
    GameView,
    InvitationAccepted,
    SeatChanged,
    Spectator,
    TokenReplaced,
    Update,
    WaitResumed,
)

_ABORT_CAUSES = {
    "idle": "it lay idle too long",
    "fault": "one of its bots failed",
    "no_opponent": "its winner or an opponent took no part",
}


def follow(spectator: Spectator) -> None:
    """Tells a whole game, as a spectator sees it."""
    while True:
        narrator = None
        with starting_over():
            for update in spectator.updates():
                narrator = narrator or narrator_for(update.view)
                tell_update(narrator, update)
                narrator.warn_of_deadlock(update.view)
            return


@contextmanager
def starting_over() -> Iterator[None]:
    """Leaves the block, with a word to the person, if a failover has lost moves."""
    try:
        yield
    except BadCursor:
        click.echo("\nThe server lost the last moves. Here is the game again, as it now stands.\n")


def narrator_for(view: GameView, you: int | None = None) -> Narrator:
    about_deal = f"The deal was {view.deal_kind} by the game's creator, who may know every hand."
    if view.commitment:
        about_deal = f"Commitment: {view.commitment}"
    elif view.deal_kind == "unknown":
        about_deal = "This version of kosyak does not know how the cards were dealt."
    return Narrator(view.players, view.rules, you, about_deal)


def tell_update(narrator: Narrator, update: Update[GameView]) -> None:
    view = update.view
    narrator.rename(view.players)
    narrator.departures = view.departures
    for event in update.events:
        narrator.tell(event.kind, by_clock=event.mover == "clock")
        match event.kind:
            case ClockStarted():
                narrator.aside("The turn clock is running.")
            case ClockStopped():
                narrator.aside("The host stopped the turn clock.")
            case WaitResumed():
                narrator.aside("The wait for latecomers goes on.")
            case InvitationAccepted(seat):
                narrator.aside(f"{narrator.names[seat]} joined.")
            case SeatChanged(seat, from_next_game):
                when = " from the next game" if from_next_game else ""
                narrator.aside(f"The host gave seat {seat} to someone else{when}.", "yellow")
            case TokenReplaced(seat):
                narrator.aside(
                    f"The host replaced the token of seat {seat} ({narrator.names[seat]}), "
                    "and may have seen that hand.",
                    "yellow",
                )
    if cause := _ABORT_CAUSES.get(view.abort_cause or ""):
        narrator.console.print(f"The server stopped it, because {cause}.")
    if view.result and view.number > 1:
        narrator.show_tally(view.wins)
