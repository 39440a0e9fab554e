"""Feeds the narrator from a game on a server."""

from collections.abc import Iterable

from kosyak_cli._narrator import Narrator
from kosyak_client import (
    ClockStarted,
    GameView,
    InvitationAccepted,
    TokenReplaced,
    Update,
)


def follow(updates: Iterable[Update[GameView]]) -> None:
    """Tells a whole game, as a spectator sees it."""
    narrator = None
    for update in updates:
        narrator = narrator or narrator_for(update.view)
        tell_update(narrator, update)
        narrator.warn_of_deadlock(update.view)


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
    for event in update.events:
        narrator.tell(event.kind, by_clock=event.mover == "clock")
        match event.kind:
            case ClockStarted():
                narrator.aside("The turn clock is running.")
            case InvitationAccepted(seat):
                narrator.aside(f"{narrator.names[seat]} joined.")
            case TokenReplaced(seat):
                narrator.aside(
                    f"The host replaced the token of seat {seat} ({narrator.names[seat]}), "
                    "and may have seen that hand.",
                    "yellow",
                )
    if view.abort_cause in ("idle", "fault"):
        cause = "it lay idle too long" if view.abort_cause == "idle" else "a built-in bot failed"
        narrator.console.print(f"The server stopped it, because {cause}.")
    if view.result and view.number > 1:
        narrator.show_tally(view.wins)
