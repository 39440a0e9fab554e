import re

import pytest

from kosyak.engine import commitment
from kosyak.records import Record, RecordError
from tests.records.golden import edited


def swap_a_card(hands):
    return [hands[0].replace("2D", "2C", 1), hands[1].replace("2C", "2D"), hands[2]]


def resign_twice(moves):
    return [*moves[:40], *moves[39:]]


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("deal.seed", "another", "deal.commitment is not that of deal.seed"),
        ("deal.commitment", "0" * 64, "deal.commitment is not that of deal.seed"),
        ("deal.commitment", None, "deal.commitment is missing"),
        ("deal.seed", None, "deal.seed is missing"),
        ("deal.kind", "seeded", "deal.commitment is given, but the deal is seeded"),
        ("deal.kind", "arranged", "deal.seed is given, but the deal is arranged"),
        ("deal.hands", swap_a_card, "dealer give: it should not have 2C and lacks 2D"),
        ("deal.dealer", 0, "deal.hands[0] is not what the seed and dealer give"),
        ("moves.1.move", "2D", "moves[1] (turn 2, seat 0): 2D is illegal: it does not follow 9H"),
        ("moves.1.move", "8C", "8C is illegal: the seat does not hold that card"),
        ("moves.1.move", "pass", "pass is illegal: the seat could follow 9H with 8D"),
        ("moves.0.move", "pass", "a leader cannot pass"),
        ("moves.1.seat", 1, "moves[1] (turn 2, seat 1): seat 0 was to move"),
        ("moves.39.seat", 7, "moves[39] (turn 40, seat 7): this game has seats 0 to 2"),
        ("moves", lambda moves: moves[1:], "moves[0] (turn 2, seat 0): turn 1 should come next"),
        ("moves", lambda moves: moves[:-1], "stop before turn 105 with the game still going"),
        ("moves", lambda moves: moves + moves[-1:], "the game was already over"),
        ("moves", resign_twice, "moves[40] (turn 40, seat 2): this seat had already resigned"),
        ("rules.turn_limit", 3, "moves[3] (turn 4, seat 1): the game was already over"),
        ("result.reason", "DEADLOCK", "result.reason is DEADLOCK, but the moves give WENT_OUT"),
        ("result.reason", "ABORTED", "result.winners is [0], but the moves give []"),
        ("result.winners", [0, 1], "result.winners is [0, 1], but the moves give [0]"),
        ("result.hands.2", "3D", "result.hands[2] is not what the moves give: it lacks 4D"),
        ("result.hands", [""], "result.hands must have 3 hands, not 1"),
    ],
)
def test_a_change_is_named(path, change, message):
    record = Record.from_json(edited((path, change)))
    with pytest.raises(RecordError, match=re.escape(message)):
        record.verify()


def test_a_new_seed_with_its_own_commitment_does_not_give_the_deal():
    text = edited(("deal.seed", "another"), ("deal.commitment", commitment("another")))
    with pytest.raises(RecordError, match=r"^deal\.hands\[0\]"):
        Record.from_json(text).verify()


def test_of_several_faults_the_first_is_named():
    text = edited(("result.winners", [1]), ("moves.50.seat", 9), ("moves.7.seat", 9))
    with pytest.raises(RecordError, match=r"^moves\[7\]"):
        Record.from_json(text).verify()
