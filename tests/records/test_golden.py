"""record-v1.json stands for the files that users keep. Never regenerate it."""

from pathlib import Path

from kosyak.engine import EndReason, Rules
from kosyak.records import Record, RecordedMove, RecordedPlayer

GOLDEN = Path(__file__).parents[1] / "data" / "record-v1.json"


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
    text = GOLDEN.read_text(encoding="utf-8")
    assert Record.from_json(text).to_json() == text
