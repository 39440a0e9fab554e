"""Tells a game as it happens. `replay`, `play`, `watch` and `demo` all speak through it."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kosyak.engine import (
    Card,
    CardPlayed,
    EndReason,
    GameEnded,
    GameStarted,
    PileDiscarded,
    PileTaken,
    PublicView,
    Result,
    Rules,
    SeatResigned,
)
from kosyak.internal.options import changed_options, options_of
from kosyak.internal.terminal import printable
from kosyak_cli.table.cards import face, faces
from kosyak_cli.table.names import Named, seat_names

_ACTION_WIDTH = 24
_ENDINGS = {
    EndReason.WENT_OUT: "the last card of a hand was played",
    EndReason.DEADLOCK: "a deadlock, so the fewest cards win",
    EndReason.TURN_LIMIT: "the turn limit, so the fewest cards win",
    EndReason.RESIGNATION: "everyone else resigned",
    EndReason.ABORTED: "it was aborted",
    EndReason.UNKNOWN: "for a reason that only a newer kosyak knows",
}
_DEPARTURES: dict[str | None, str] = {
    "timed_out": "ran out of time, and was resigned",
    "never_came": "took no part",
    "removed": "was resigned by the host",
}


def plain_console() -> Console:
    """One that finds no markup in a name."""
    return Console(markup=False, emoji=False, highlight=False)


class Narrator:
    """Give it everything that happens in one game, in order, from `GameStarted` on."""

    def __init__(
        self, players: Iterable[Named], rules: Rules, you: int | None = None, about_deal: str = ""
    ) -> None:
        self.console = plain_console()
        self.names = seat_names(players, you)
        self.departures: Sequence[str | None] = ()
        """Why each seat left, as far as that is known."""
        self._rules = rules
        self._you = you
        self._about_deal = about_deal
        self._counts: list[int] = []
        self._resigned: set[int] = set()
        self._turn = 0
        self._leading = True
        self._warned = False

    def rename(self, players: Iterable[Named]) -> None:
        self.names = seat_names(players, self._you)

    def tell(self, happening: object, *, by_clock: bool = False, when: str = "") -> None:
        match happening:
            case GameStarted(dealer, card_counts):
                self._counts = list(card_counts)
                self._introduce(dealer)
            case CardPlayed(seat, move):
                action = Text.assemble("led    " if self._leading else "played ", face(move))
                self._move(seat, action, -1, by_clock, when)
                self._leading = False
            case PileTaken(seat, cards):
                action = Text.assemble(("KOSYAK!", "bold yellow"), " took ", faces(cards))
                self._move(seat, action, len(cards), by_clock, when)
                self._leading = True
            case PileDiscarded():
                self.aside("pile discarded")
                self._leading = True
            case SeatResigned(seat):
                self._resigned.add(seat)
                self._tell_departure(seat, when)
            case GameEnded(result):
                for seat, departure in enumerate(self.departures):
                    if departure and seat not in self._resigned:
                        self._tell_departure(seat)
                self._conclude(result)

    def aside(self, text: str, style: str = "dim") -> None:
        self.console.print(Text(f"      {printable(text)}", style), soft_wrap=True)

    def warn_of_deadlock(self, view: PublicView, *, again: bool = False) -> None:
        """Speaks up two circles ahead: once, unless asked `again`."""
        turns = view.turns_to_deadlock
        near = 0 < turns <= 2 * len(view.card_counts)
        if near and (again or not self._warned):
            when = "1 turn" if turns == 1 else f"{turns} turns"
            self.aside(
                f"Deadlock in {when} unless someone follows: the fewest cards would win.",
                "bold yellow",
            )
        self._warned = near

    def show_hands(self, hands: Sequence[Sequence[Card]]) -> None:
        self.show_rows(
            (self._name(seat), Text(f"{len(hand):>2}", "dim"), faces(hand))
            for seat, hand in enumerate(hands)
        )

    def show_rows(self, rows: Iterable[Sequence[Text | str]]) -> None:
        """Aligned columns, of which the last wraps."""
        grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        for row in rows:
            grid.add_row(*row)
        for column in grid.columns[:-1]:
            column.no_wrap = True
        self.console.print(grid)

    def show_tally(self, wins: Sequence[int]) -> None:
        self.console.print(f"Wins: {self.by_seat(wins)}")

    def by_seat(self, numbers: Sequence[int]) -> str:
        return " · ".join(f"{n}: {number}" for n, number in zip(self.names, numbers, strict=True))

    def _name(self, seat: int) -> Text:
        padding = max(map(cell_len, self.names)) - cell_len(self.names[seat])
        return Text(self.names[seat] + " " * padding, "bold cyan" if seat == self._you else "")

    def _introduce(self, dealer: int) -> None:
        self.console.print(Text.assemble(("Kosyak", "bold"), f": {', '.join(self.names)}."))
        for name in changed_options(self._rules):
            option = options_of(Rules)[name]
            number = f": {getattr(self._rules, name)}" if option.most else ""
            self.console.print(f"At this table, {option.phrase}{number}.")
        self.console.print(f"{self.names[dealer]} dealt.")
        if self._about_deal:
            self.console.print(printable(self._about_deal), style="dim", soft_wrap=True)
        self.console.print()

    def _tell_departure(self, seat: int, when: str = "") -> None:
        how = _DEPARTURES.get(self.departures[seat] if self.departures else None, "resigned")
        self.aside(f"{self.names[seat]} {how}.  {when}".rstrip(), "yellow")

    def _move(self, seat: int, action: Text, cards_gained: int, by_clock: bool, when: str) -> None:
        self._turn += 1
        self._counts[seat] += cards_gained
        count = self._counts[seat]
        action.pad_right(max(0, _ACTION_WIDTH - action.cell_len))
        line = Text.assemble(
            (f"{self._turn:>4}  ", "dim"),
            self._name(seat),
            "  ",
            action,
            (f" {count:>3} left", "bold green" if count <= 3 else "dim"),
            (when and f"  {when}", "dim"),
            ("  (out of time: the clock moved)" if by_clock else "", "yellow"),
        )
        self.console.print(line, soft_wrap=True)

    def _conclude(self, result: Result) -> None:
        winners = [self.names[seat] for seat in result.winners]
        if len(winners) > 1:
            verdict = f"{', '.join(winners[:-1])} and {winners[-1]} shared the win."
        else:
            verdict = f"{winners[0] if winners else 'Nobody'} won."
        self.console.print(f"\nGame over: {_ENDINGS[result.reason]}.")
        self.show_hands(result.hands)
        self.console.print(verdict, style="bold green" if winners else "bold")
