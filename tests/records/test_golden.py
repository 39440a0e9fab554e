import random
from pathlib import Path

from kosyak.bots.referee import move_seed
from kosyak.engine import EndReason, Rules
from kosyak.records import Record, RecordedMove, RecordedPlayer
from tests.records.golden import GOLDEN, TEXT


def test_a_version_1_record_opens_and_verifies():
    record = Record.from_json(GOLDEN.read_bytes())
    assert record.players == (
        RecordedPlayer("Аня"),
        RecordedPlayer(bot="greedy"),
        RecordedPlayer("Boris"),
    )
    assert record.rules == Rules(joker_optional=True)
    assert record.deal_kind == "shuffled"
    assert record.moves[39] == RecordedMove(turn=40, seat=2, move=None, by=None)
    assert {made.by for made in record.moves} == {"client", "bot", "clock", None}
    result = record.verify().result
    assert (result.reason, result.winners) == (EndReason.WENT_OUT, (0,))


def test_it_is_written_back_unchanged():
    assert Record.from_json(TEXT).to_json() == TEXT


def test_a_contests_record_keeps_giving_its_bots_the_same_luck():
    record = Record.from_json(
        (Path(__file__).parents[1] / "data/record-v1-contest.json").read_bytes()
    )
    for game, made in zip(record.replay(), record.moves, strict=False):
        random.seed(move_seed(record.bot_seed, game.turn))
        assert random.choice(game.legal_moves) == made.move
