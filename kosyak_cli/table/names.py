"""What the seats are called in the terminal."""

from collections.abc import Iterable
from typing import Protocol

from rich.cells import cell_len, set_cell_size

from kosyak.internal.terminal import printable

_NAME_WIDTH = 20


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def bot(self) -> str: ...


def seat_names(players: Iterable[Named], you: int | None = None) -> list[str]:
    """A short, safe name for each seat, no two alike."""
    names = [
        "You"
        if seat == you
        else _shortened(player.name) or _shortened(player.bot) or f"Seat {seat}"
        for seat, player in enumerate(players)
    ]
    if len(set(names)) == len(names):
        return names
    return [name if seat == you else f"{name} ({seat})" for seat, name in enumerate(names)]


def _shortened(name: str) -> str:
    # By code points first, since combining marks have no width.
    name = printable(name[:64]).strip()
    if cell_len(name) > _NAME_WIDTH:
        return set_cell_size(name, _NAME_WIDTH - 1) + "…"
    return name if cell_len(name) else ""
