"""A person against bots, with no server."""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

import click

from kosyak.bots import BUILT_IN
from kosyak.bots.programs.loading import BotError, named
from kosyak.bots.programs.program import Program
from kosyak.bots.referee import Resignation, course
from kosyak.engine import Deal, Game, Move, Rules, Strategy, View
from kosyak.internal.terminal import printable
from kosyak.records import Record, RecordedPlayer
from kosyak_cli.files import save_record
from kosyak_cli.options import NO_TIME_LIMIT
from kosyak_cli.table.narrator import Narrator
from kosyak_cli.table.prompt import Prompt, Wish, read_line

_YOU = 0


def play_locally(
    name: str,
    bots: Sequence[str],
    rules: Rules,
    seed: str | None,
    pace: float,
    record_file: Path | None,
) -> None:
    """Plays game after game, for as long as the person wants another."""
    players = [RecordedPlayer(name), *(RecordedPlayer(bot=named(bot)[0]) for bot in bots)]
    with ExitStack() as stack:
        strategies = [_loaded(named(bot)[1], stack) for bot in bots]
        _play_games(players, strategies, rules, seed, pace, record_file)


def _loaded(bot: str, stack: ExitStack) -> Strategy:
    if bot in BUILT_IN:
        return BUILT_IN[bot]
    program = stack.enter_context(closing(Program.of(bot, NO_TIME_LIMIT)))
    try:
        program.load()
    except BotError as error:
        raise click.UsageError(printable(f"--against: {error}")) from None
    return program


def _play_games(
    players: Sequence[RecordedPlayer],
    strategies: Sequence[Strategy],
    rules: Rules,
    seed: str | None,
    pace: float,
    record_file: Path | None,
) -> None:
    wins = [0] * len(players)
    dealer = None
    while True:
        narrator = Narrator(players, rules, _YOU)
        prompt = Prompt(narrator)
        seed = seed or secrets.token_hex(32)
        game = Game.start(Deal.shuffled(len(players), seed, dealer), rules)
        game = _play_out(game, strategies, narrator, prompt, pace)
        # Seeded, not shuffled: nobody was shown a commitment.
        record = Record.of(game, players=players, deal_kind="seeded", seed=seed)
        if record_file:
            save_record(record.to_json(), record_file)
        for seat in record.result.winners:
            wins[seat] += 1
        if dealer is not None:
            narrator.show_tally(wins)
        prompt.ask_to_play_again()
        if not prompt.agrees(read_line()):
            return
        seed, dealer = None, (game.deal.dealer + 1) % len(players)


def _play_out(
    game: Game, strategies: Sequence[Strategy], narrator: Narrator, prompt: Prompt, pace: float
) -> Game:
    def choose(view: View) -> Move:
        if view.seat == _YOU:
            return _your_move(view, prompt)
        try:
            return strategies[view.seat - 1](view)
        except BotError as error:
            narrator.aside(f"{narrator.names[view.seat]} {error}.", "yellow")
            raise Resignation from None

    told = 0
    for now in chain([game], course(game, choose)):
        for happening in now.history[told:]:
            narrator.tell(happening)
        told, seat, are_you_in = len(now.history), now.seat_to_move, _YOU not in now.resigned
        if seat is not None and not (seat == _YOU and are_you_in):
            narrator.warn_of_deadlock(now.view(seat))
            time.sleep(pace * are_you_in)
    return now


def _your_move(view: View, prompt: Prompt) -> Move:
    prompt.show_turn(view)
    answer = None
    while answer is None:
        prompt.ask_for_move(view)
        answer = prompt.understand(read_line(), view)
    if answer is Wish.RESIGN:
        raise Resignation
    return answer
