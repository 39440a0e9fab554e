"""A person in a seat on a server."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from kosyak_cli.files import save_record
from kosyak_cli.options import at_keyboard
from kosyak_cli.sdk_errors import errors_as_one_line
from kosyak_cli.seats import agree_to_the_next_game, seated
from kosyak_cli.table.inbox import Inbox
from kosyak_cli.table.live import narrator_for, starting_over, tell_update
from kosyak_cli.table.prompt import Prompt, Wish, drop_half_typed_line
from kosyak_client import (
    AsyncSeat,
    GameOver,
    Link,
    NotAllowed,
    Seat,
    SeatView,
    StaleTurn,
    Update,
)

# What a turn has left when the server has extended it after trouble.
_EXTENSION = timedelta(seconds=30)


def play_on_server(text: str, name: str, tls_ca: Path | None, record_file: Path | None) -> None:
    """Plays game after game at the link's table, for as long as the person wants another."""
    with errors_as_one_line():
        if name and Link.parse(text).role == "seat":
            raise click.UsageError("--name goes with an invitation: this seat has its name.")
    with seated(text, tls_ca, name, "kosyak play") as seat:
        inbox = Inbox()
        while True:
            view = seat.view()
            sitting = _play_to_end(seat, view, inbox)
            if record_file:
                save_record(seat.export(), record_file)
            if not sitting.wants_another():
                return
            if view.next_game_policy == "anyone":
                seat = seat.next_game()
            elif view.next_game_policy in ("all_seats", "connected_seats"):
                if not seat.offer_next_game():
                    click.echo("Waiting for the other players to agree.")
                seat = seat.next_game()
            else:
                click.echo("Waiting for the table's host to deal the next game.")
                seat = seat.in_game(asyncio.run(_id_of_the_next_game(seat.link, tls_ca)))


async def _id_of_the_next_game(link: str, tls_ca: Path | None) -> str:
    async with AsyncSeat.connect(link, tls=tls_ca) as seat:
        return (await agree_to_the_next_game(seat)).game_id


def _play_to_end(seat: Seat, view: SeatView, inbox: Inbox) -> "_Sitting":
    while True:
        with starting_over():
            sitting = _Sitting(seat, view, inbox)
            sitting.play_to_end()
            return sitting


class _Sitting:
    """One game."""

    def __init__(self, seat: Seat, view: SeatView, inbox: Inbox) -> None:
        self._seat = seat
        self._view = view
        self._inbox = inbox
        self._narrator = narrator_for(view, None if view.is_newcomer else view.seat)
        self._prompt = Prompt(self._narrator)
        self._shown_turn = 0
        self._answered_turn = 0

    def play_to_end(self) -> None:
        self._inbox.subscribe(self._seat.updates())
        self._handle(want_line=False)
        if self._view.is_newcomer:
            self._narrator.aside(f"You take seat {self._view.seat} from the next game.", "yellow")
        if self._view.seat_to_move is not None and not self._is_to_move:
            self._narrator.aside(f"{self._narrator.names[self._view.seat_to_move]} to move.")
        while self._view.result is None:
            # At a keyboard, `quit` and `resign` work out of turn too.
            self._handle(want_line=self._is_to_move or at_keyboard())

    def wants_another(self) -> bool:
        self._prompt.ask_to_play_again()
        line = self._inbox.take(want_line=True)
        assert not isinstance(line, Update)
        return self._prompt.agrees(line)

    @property
    def _is_to_move(self) -> bool:
        return bool(self._view.legal_moves) and self._view.turn != self._answered_turn

    def _handle(self, *, want_line: bool) -> None:
        arrival = self._inbox.take(want_line=want_line)
        if isinstance(arrival, Update):
            self._hear_server(arrival)
        else:
            self._hear_person(arrival)
        if self._is_to_move:
            if self._shown_turn != self._view.turn:
                self._shown_turn = self._view.turn
                self._prompt.show_turn(self._view)
            self._prompt.ask_for_move(self._view, _time_left(self._view))
        else:
            self._narrator.warn_of_deadlock(self._view)

    def _hear_server(self, update: Update[SeatView]) -> None:
        self._prompt.interrupt()
        if self._is_to_move and (update.view.turn != self._view.turn or update.view.result):
            # It was meant for a turn that has gone.
            drop_half_typed_line()
        tell_update(self._narrator, update)
        self._view = view = update.view
        # A failover may have lost the move before its event came. Then the turn is ours again.
        if view.turn == self._answered_turn and view.turn == self._seat.view().turn:
            self._answered_turn = 0

    def _hear_person(self, line: str | None) -> None:
        view = self._view if self._is_to_move else replace(self._view, legal_moves=())
        answer = self._prompt.understand(line, view)
        if answer is None:
            return
        if self._is_to_move:
            self._answered_turn = view.turn
        if answer is Wish.RESIGN:
            with suppress(GameOver, NotAllowed):
                self._seat.resign()
            return
        try:
            self._seat.play(answer, turn=view.turn)
        except (StaleTurn, GameOver, NotAllowed):
            self._narrator.aside("Too late: the game has moved on.", "yellow")


def _time_left(view: SeatView) -> str:
    if view.turn_deadline is None or view.turn_timeout is None:
        return ""
    # Kept within what is possible, since this machine's clock may be off.
    most = max(view.turn_timeout + (view.time_bank or timedelta()), _EXTENSION)
    left = min(max(view.turn_deadline - datetime.now(UTC), timedelta()), most)
    seconds = round(left.total_seconds())
    return f" ({seconds} s left)" if seconds < 120 else f" ({timedelta(seconds=seconds)} left)"
