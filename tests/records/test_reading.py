import json
import re

import pytest

from kosyak.engine import Game, Rules
from kosyak.records import MAX_RECORD_BYTES, Record, RecordError
from tests.records.golden import TEXT, edited

SAVED_AGAIN = {
    "bom": TEXT.encode("utf-8-sig"),
    "bom in text": "\ufeff" + TEXT,
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "utf-16 with crlf": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-16 with no bom": TEXT.encode("utf-16-le"),
    "one line, keys sorted": json.dumps(json.loads(TEXT), sort_keys=True),
    "floats": json.dumps(json.loads(TEXT, parse_int=float)),
    "an unknown field": edited(("note", {"by": "a portal"})),
    "a hand out of order": edited(("result.hands.1", "QC 6C 8H")),
}
UNREADABLE = {
    "the record is empty": b" \n",
    "too large for a record": b"{" + b" " * MAX_RECORD_BYTES,
    "nested too deeply": '{"a":' + "[" * 200_000,
    "does not begin with {": "[1, 2]",
    'lacks "format"': "{}",
    "not UTF-8 or UTF-16 text": TEXT.encode("cp1251"),
    "save the record as UTF-8": b"\x89PNG\r\n\x1a\n\xff",
    "keep one record to a file": TEXT + TEXT,
    "not valid JSON at line 3": TEXT.replace(",", "", 1),
    '"version" is given twice': TEXT.replace("{", '{"version": 1,', 1),
    "is too long": TEXT.replace("2000", "9" * 5000),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_however_it_was_saved_it_reads_the_same(way):
    assert Record.from_json(SAVED_AGAIN[way]) == Record.from_json(TEXT)


@pytest.mark.parametrize("message", UNREADABLE)
def test_an_unreadable_file_gets_its_cause(message):
    with pytest.raises(RecordError, match=re.escape(message)):
        Record.from_json(UNREADABLE[message])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_cut_off_anywhere_is_called_so(encoding):
    short = json.loads(edited(("moves", lambda moves: moves[:2]), ("game_id", "\x01")))
    data = json.dumps(short, ensure_ascii=False, indent=1).encode(encoding)
    for length in range(4, len(data)):
        with pytest.raises(RecordError, match="cut off"):
            Record.from_json(data[:length])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 2, "version 2, and this Kosyak reads up to version 1: upgrade"),
        ("version", 0, "version must be 1 or more"),
        ("version", True, "version must be a whole number, not true"),
        ("rules.joker_optional", 1, "rules.joker_optional must be true or false, not 1"),
        ("rules.turn_limit", 0, "rules: turn_limit must be 1 to 10000"),
        ("rules.trumps", True, "rules has an unknown option, 'trumps'"),
        ("players", [{}], "players has 1 entries, but deal.hands has 3"),
        ("players.0.name", "\ud800", "players[0].name is not valid Unicode"),
        ("deal", None, "deal is missing"),
        ("deal.hands.1", "2C 1X", "deal.hands[1]: '1X' is not a card"),
        ("deal.hands.1", "2D", "deal: 2D is dealt 3 times"),
        ("moves.3", "7H", 'moves[3] must be an object, not "7H"'),
        ("moves.3.move", "JOKER", "moves[3].move: 'JOKER' is not a move"),
        ("moves.3.by", "cat", "moves[3].by must be one of client, bot, clock"),
        ("result.reason", "UNKNOWN", 'RESIGNATION, ABORTED, not "UNKNOWN"'),
        ("result.winners.0", 0.5, "result.winners[0] must be a whole number, not 0.5"),
    ],
)
def test_a_bad_field_is_named(path, value, message):
    with pytest.raises(RecordError, match=re.escape(message)):
        Record.from_json(edited((path, value)))


def test_an_option_that_a_record_lacks_has_its_default():
    assert Record.from_json(edited(("rules", {}))).rules == Rules()
    record = Record.from_json(edited(("rules", {"joker_optional": True, "turn_limit": None})))
    assert record == Record.from_json(TEXT)


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value[:2]):
            yield ".".join((*path, str(key)))
            yield from paths(item, (*path, str(key)))


def test_no_value_in_any_field_gives_another_kind_of_error():
    for path in paths(json.loads(TEXT)):
        for value in (None, True, -1, 10**19, float("nan"), "", "\x1b\udc00", [], [[]], {}):
            try:
                assert isinstance(Record.from_json(edited((path, value))).verify(), Game)
            except RecordError as error:
                assert str(error).isprintable()
