import json
from datetime import UTC, datetime, timedelta

import pytest

from kosyak.engine import Deal, EndReason, Game, Rules, commitment
from kosyak.records import MAX_RECORD_BYTES, Record, RecordedPlayer, RecordError
from tests.engine.positions import played
from tests.records.golden import with_times
from tests.vectors import GAMES


def round_trip(record):
    return Record.from_json(record.to_json().encode())


def test_every_vector_game_is_recorded_read_back_and_verified():
    for vector in GAMES:
        game = Game.start(Deal(vector["hands"], vector["dealer"]), Rules(**vector["rules"]))
        for move in vector["moves"].split():
            game = game.play(move)
        seed = vector.get("seed")
        record = Record.of(game, deal_kind="shuffled" if seed else "arranged", seed=seed)
        assert record.commitment == vector.get("commitment")
        assert round_trip(record) == record
        assert round_trip(record).verify() == game


@pytest.mark.parametrize("dealer", [0, 1, 2])
def test_a_seeded_deal_has_no_commitment_and_any_dealer(dealer):
    game = Game.start(Deal.shuffled(3, "зерно", dealer)).abort()
    record = round_trip(Record.of(game, seed="зерно"))
    assert (record.deal_kind, record.commitment) == ("seeded", None)
    assert commitment("зерно") not in record.to_json()
    assert record.verify().result.reason is EndReason.ABORTED


def test_resignations_lie_among_the_moves_and_movers_have_a_default():
    game = played("7S 2C/8S 2D/9S 3D", "7S").resign(2).play("8S").play("9S").resign(0)
    record = Record.of(game, players=[RecordedPlayer(), RecordedPlayer(bot="b"), RecordedPlayer()])
    assert json.loads(record.to_json())["moves"] == [
        {"turn": 1, "seat": 0, "move": "7S", "by": "client"},
        {"turn": 2, "seat": 2, "move": "resign"},
        {"turn": 2, "seat": 1, "move": "8S", "by": "bot"},
        {"turn": 3, "seat": 2, "move": "9S", "by": "bot"},
        {"turn": 4, "seat": 0, "move": "resign"},
    ]
    assert round_trip(record).verify() == game


def test_a_void_game_keeps_the_move_that_finished_it_and_never_shows_a_winner():
    game = played("7S/8S", "7S").void()
    record = round_trip(Record.of(game))
    assert [made.move for made in record.moves] == ["7S"]
    assert list(record.replay())[1:] == [game]
    assert (game.result.reason, game.result.winners) == (EndReason.ABORTED, ())
    with pytest.raises(ValueError, match="not over"):
        played("7S/8S").void()


def test_times_and_departures_are_kept():
    times = [datetime(2027, 1, 2, tzinfo=UTC) + timedelta(seconds=n / 4) for n in range(3)]
    players = [RecordedPlayer(), RecordedPlayer(departure="timed_out", forfeit="hung")]
    record = with_times(Record.of(played("7S 2C/8S", "7S").resign(1), players=players), times)
    assert [record.deal_time, *(made.time for made in record.moves)] == times
    assert round_trip(record) == record
    assert '"move": "resign", "time": "2027-01-02T00:00:00.500Z"}' in record.to_json()


@pytest.mark.parametrize("own", [12.5, "soon", "2027-01-02 12:00", "0001-01-01T00:00+05:00", {}])
def test_a_field_that_its_owner_added_under_a_later_fields_name_is_skipped(own):
    record = Record.of(played("7S/8S", "7S"))
    data = json.loads(record.to_json())
    data["deal"]["time"] = data["moves"][0]["time"] = data["players"][0]["departure"] = own
    assert Record.from_json(json.dumps(data)) == record


def test_a_name_is_kept_but_cannot_act_on_a_terminal():
    name = 'Аня "\x1b[2J\x9b\u202e\n\U000e0001'
    record = Record.of(played("7S/8S", "7S"), players=[RecordedPlayer(name)] * 2)
    assert "Аня" in record.to_json()
    assert record.to_json().replace("\n", "").isprintable()
    assert round_trip(record).players[0].name == name


@pytest.mark.parametrize(
    ("moves", "options", "message"),
    [
        ("", {}, "not over"),
        ("7S", {"movers": []}, "movers has 0 entries for 1 turns"),
        ("7S", {"players": [RecordedPlayer()]}, "players has 1 entries"),
        ("7S", {"deal_kind": "shuffled"}, "deal.seed is missing"),
        ("7S", {"seed": "another"}, r"deal.hands\[0\] is not what the seed"),
    ],
)
def test_a_false_record_is_never_made(moves, options, message):
    with pytest.raises(RecordError, match=message):
        Record.of(played("7S/8S", moves), **options)


def test_the_longest_game_fits_the_size_limit_however_it_is_saved():
    game = played("5C 6C 10C 10D 10H/6D 10S/10C 10D", turn_limit=10_000)
    data = json.loads(Record.of(game.abort()).to_json())
    longest = {"turn": 10_004, "seat": 4, "move": "JOKER=10", "by": "client"}
    data["moves"] = [longest | {"time": "2027-01-02T12:00:00.000Z"}] * 10_008
    saved = json.dumps(data, indent=8).replace("\n", "\r\n").encode("utf-16")
    assert len(saved) < MAX_RECORD_BYTES
    assert len(Record.from_json(saved).moves) == 10_008
