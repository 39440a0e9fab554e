"""Picks the games to review, and the bot's seat in each."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

import click

from kosyak.internal.terminal import Failure
from kosyak.records import MAX_RECORD_BYTES, Record
from kosyak_cli.contest.names import REMOTE
from kosyak_cli.files import opened_record, records_in
from kosyak_cli.table.names import seat_names

_T = TypeVar("_T")


class Played(NamedTuple):
    """One seat of a saved game."""

    file: str
    record: Record
    seat: int

    @property
    def has_won(self) -> bool:
        return self.seat in self.record.result.winners

    @property
    def was_outplayed(self) -> bool:
        return bool(self.record.result.winners) and not (self.has_won or self.resigned_on)

    @property
    def resigned_on(self) -> int | None:
        own = (each for each in self.record.moves if each.seat == self.seat)
        return next((each.turn for each in own if not each.move), None)


def verified(file: str) -> Record:
    with opened_record(file) as record:
        record.verify()
    return record


def bot_seed_of(record: Record) -> str:
    return record.bot_seed or record.seed or ""


def within(seconds: float, items: Iterable[_T]) -> Iterator[_T]:
    """As many as can be dealt with in that time, and at least one."""
    until = time.monotonic() + seconds
    for item in items:
        yield item
        if time.monotonic() > until:
            return


def game_in(file: str, name: str, seat: int | None) -> Played:
    record = verified(file)
    seats, own = range(len(record.players)), _seats_named(name, record)
    if seat is not None and seat not in seats:
        raise Failure(f"this game has seats 0 to {seats[-1]}, not {seat}")
    losers = [each for each in own or seats if each not in record.result.winners]
    for likely in ([] if seat is None else [seat], own, losers):
        if len(likely) == 1:
            return Played(file, record, likely[0])
    choices = ", ".join(f"{n} for {each}" for n, each in enumerate(seat_names(record.players)))
    raise Failure(f"say whose moves to list with --seat: {choices}")


def games_in(folder: str, name: str, seat: int | None, seconds: float) -> tuple[list[Played], bool]:
    """In a random order, and whether those are all: it reads only for so many seconds."""
    files = records_in(folder)
    Random(0).shuffle(files)
    # A class's folder holds mostly other bots' games, and a search is quicker than reading them.
    likely = [file for file in files if seat is not None or _may_name(name, file)]
    others = sorted({*files} - {*likely})
    games, names, tried = list[Played](), set[str](), 0
    for file in within(seconds, likely + others):
        if games and tried == len(likely):
            break  # The others are read only to say which names there are.
        tried += 1
        try:
            record = verified(file)
        except Failure as error:
            click.echo(f"Skipped {error.message}", err=True)
            continue
        names.update(each.name.removeprefix(REMOTE) or each.bot for each in record.players)
        own = _seats_named(name, record) if seat is None else [seat]
        games += [Played(file, record, each) for each in own if each < len(record.players)]
    if not names:
        raise Failure(f"{folder} holds no record")
    if not games:
        raise Failure(
            f"say whose moves to list with NAME=BOT. The names: {', '.join(sorted(names))}"
        )
    return games, tried >= len(likely)


def _may_name(name: str, file: str) -> bool:
    """An escape or UTF-16 can hide the name, and a file that cannot be read should be reported."""
    with suppress(OSError), Path(file).open("rb") as stream:
        data = stream.read(MAX_RECORD_BYTES)
        signs = name.encode(errors="replace"), b"\\", b"\0"
        return any(sign in data for sign in signs) or b'"result"' not in data
    return True


def _seats_named(name: str, record: Record) -> list[int]:
    """A league's player is @anya in its records, and anya in NAME=BOT."""
    names = {name, REMOTE + name}
    return [seat for seat, each in enumerate(record.players) if names & {each.name, each.bot}]
