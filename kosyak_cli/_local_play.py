"""A person against built-in bots, in this process."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from kosyak.bots import BUILT_IN, greedy
from kosyak.engine import Deal, Game, Rules
from kosyak.records import Record, RecordedPlayer
from kosyak_cli._files import save_record
from kosyak_cli._narrator import Narrator
from kosyak_cli._prompt import Prompt, Wish, read_line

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
    players = [RecordedPlayer(name), *(RecordedPlayer(bot=bot) for bot in bots)]
    wins = [0] * len(players)
    dealer = None
    while True:
        narrator = Narrator(players, rules, _YOU)
        prompt = Prompt(narrator)
        seed = seed or secrets.token_hex(32)
        game = Game.start(Deal.shuffled(len(players), seed, dealer), rules)
        game = _play_out(game, players, narrator, prompt, pace)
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
    game: Game, players: Sequence[RecordedPlayer], narrator: Narrator, prompt: Prompt, pace: float
) -> Game:
    told = 0
    while True:
        for happening in game.history[told:]:
            narrator.tell(happening)
        told = len(game.history)
        if game.seat_to_move is None:
            return game
        view = game.view(game.seat_to_move)
        if view.seat == _YOU and _YOU not in game.resigned:
            prompt.show_turn(view)
            answer = None
            while answer is None:
                prompt.ask_for_move(view)
                answer = prompt.understand(read_line(), view)
            game = game.resign(_YOU) if answer is Wish.RESIGN else game.play(answer)
        else:
            narrator.warn_of_deadlock(view)
            time.sleep(0 if _YOU in game.resigned else pace)
            strategy = greedy if view.seat == _YOU else BUILT_IN[players[view.seat].bot]
            game = game.play(strategy(view))
