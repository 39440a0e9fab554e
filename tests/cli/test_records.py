import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from kosyak.engine import Deal, Game
from kosyak.records import MAX_RECORD_BYTES, Record, RecordedPlayer
from tests.cli.running import HOSTILE_NAME, error_of, kosyak, kosyak_process
from tests.records.golden import GOLDEN, TEXT, edited, with_times

COMMITMENT = json.loads(TEXT)["deal"]["commitment"]


def test_replay_tells_every_turn():
    run = kosyak("replay", GOLDEN)
    assert run.exit_code == 0
    assert re.findall(r"^ *(\d+)  ", run.stdout, re.M) == [str(turn) for turn in range(1, 106)]
    assert re.search(r"1  Boris +led +9♥ +35 left", run.stdout)
    assert run.stdout.count("the clock moved") == 3
    assert "Boris resigned.\n  40" in run.stdout
    assert run.stdout.endswith("Аня won.\n")


def test_replay_shows_each_moves_time_and_why_a_seat_left():
    game = (
        Game.start(Deal(["7S 2C", "8S 3C", "KD", "KH"], dealer=3)).play("7S").resign(1).play("8S")
    )
    left = {"a": None, "b": "timed_out", "c": "removed", "d": "never_came"}
    players = [RecordedPlayer(name, departure=how) for name, how in left.items()]
    noon = datetime(2027, 1, 2, 12, tzinfo=UTC)
    times = [noon + timedelta(seconds=seconds) for seconds in (0, 4.2, 90_004, 90_005, 90_006)]
    record = with_times(Record.of(game.resign(2).abort(), players=players), times)
    told = kosyak("replay", "-", input=record.to_json()).stdout
    assert "It began at 2027-01-02 12:00:00" in told and "1 left  12:00:04 +4.2 s\n" in told
    assert "b ran out of time, and was resigned.  13:00:04 +1 day, 1:00:00\n" in told
    assert "c was resigned by the host.  13:00:06 +1.0 s\n      d took no part.\n" in told


def test_replay_can_show_the_hands_before_each_lead():
    shown = kosyak("replay", GOLDEN, "--hands").stdout
    assert len(re.findall(r"^  Аня +\d+", shown, re.M)) == shown.count(" led ") + 1


def test_replay_stops_at_an_illegal_move():
    run = kosyak("replay", "-", input=edited(("moves.1.move", "2D")))
    assert "   1  Boris" in run.stdout and "   2  " not in run.stdout
    assert "standard input: moves[1] (turn 2, seat 0): 2D is illegal" in error_of(run)


def test_verify_passes_a_sound_record_from_stdin_in_utf_16():
    run = kosyak("verify", "-", input=TEXT.replace("\n", "\r\n").encode("utf-16"))
    assert run.exit_code == 0
    assert "105, all legal" in run.stdout and "WENT_OUT, won by Аня" in run.stdout


def test_verify_compares_the_commitment_that_a_player_saw():
    assert kosyak("verify", GOLDEN, "--commitment", COMMITMENT.upper()).exit_code == 0
    assert "not the one that you gave" in error_of(kosyak("verify", GOLDEN, "--commitment", "ab"))


def test_verify_tells_a_record_whose_dealer_and_hands_were_swapped():
    drawn, players = Deal.shuffled(2, "s").dealer, [RecordedPlayer("Аня"), RecordedPlayer("Boris")]
    for dealer, finding in ((drawn, "whom the seed draws"), (1 - drawn, f"draws seat {drawn}.")):
        game = Game.start(Deal.shuffled(2, "s", dealer)).resign(dealer)
        record = Record.of(game, players=players, deal_kind="shuffled", seed="s")
        run = kosyak("verify", "-", "--commitment", record.commitment, input=record.to_json())
        assert f"{players[dealer].name}, in seat {dealer}" in run.stdout and finding in run.stdout
        assert "Not checked: who really dealt" in run.stdout


@pytest.mark.parametrize("command", ["replay", "verify"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(edited(("deal.seed", "x")), "deal.commitment is not that", id="seed"),
        pytest.param(edited(("result.winners", [1])), "result.winners is [1]", id="result"),
        pytest.param(edited(("version", 2)), "upgrade Kosyak", id="newer"),
        pytest.param(TEXT[:900], "cut off", id="cut off"),
        pytest.param(TEXT + " " * MAX_RECORD_BYTES, "too large", id="oversized"),
    ],
)
def test_a_bad_record_is_one_line(command, content, message, tmp_path):
    file = tmp_path / "game.json"
    file.write_bytes(content.encode())
    line = error_of(kosyak(command, file))
    assert line.startswith(f"Error: {file}: ") and message in line


def test_verify_names_each_bad_file_of_many_and_checks_the_rest(tmp_path):
    (tmp_path / "cut.json").write_text(TEXT[:900], "utf-8")
    (tmp_path / "empty").mkdir()
    bad = [tmp_path / name for name in ("cut.json", "absent.json", "empty")]
    run = kosyak("verify", *bad, GOLDEN, "-", input=TEXT)
    assert run.exit_code == 1 and run.stdout.startswith("3 failed, and 2 records are consistent.")
    causes = ("cut off", "No such file", "holds no record")
    for line, path, cause in zip(run.stderr.splitlines(), bad, causes, strict=True):
        assert line.startswith(f"Error: {path}") and cause in line


def test_verify_finds_the_records_of_a_contest_among_its_other_files(tmp_path):
    assert kosyak("arena", "greedy", "random", "--games", 4, "--save", tmp_path).exit_code == 0
    (tmp_path / "games/._0001.json").write_bytes(b"\0\5\26\7")
    run = kosyak("verify", tmp_path)
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.startswith("OK: 4 records are consistent.\nNot checked")
    (tmp_path / "FINAL.JSON").write_text(edited(("result.winners", [1])), "utf-8")
    assert "FINAL.JSON: result.winners is [1]" in error_of(kosyak("verify", tmp_path))


def test_verify_skips_results_json_only_in_a_contests_folder(tmp_path):
    (tmp_path / "results.json").write_text(TEXT[:900], "utf-8")
    assert "results.json: the record is cut off" in error_of(kosyak("verify", tmp_path))


def test_verify_passes_no_empty_folder_and_takes_no_blank_for_this_one(tmp_path, monkeypatch):
    assert "holds no record" in error_of(kosyak("verify", tmp_path))
    (tmp_path / "game.json").write_text(TEXT, "utf-8")
    monkeypatch.chdir(tmp_path)
    assert "No such file" in error_of(kosyak("verify", ""))


def test_a_commitment_is_not_for_many_records():
    run = kosyak("verify", GOLDEN, GOLDEN, "--commitment", COMMITMENT)
    assert run.exit_code == 2 and "give one FILE" in run.stderr


def test_a_files_name_stays_text(tmp_path):
    (tmp_path / "\x1b[2J\u202e\n\udcff.json").touch()
    assert error_of(kosyak("verify", tmp_path)).endswith("?[2J???.json: the record is empty")


def test_a_path_that_is_no_file(tmp_path):
    assert "No such file" in error_of(kosyak("verify", tmp_path / "absent.json"))
    assert "directory" in error_of(kosyak("replay", tmp_path))


@pytest.mark.parametrize("command", ["replay", "verify"])
def test_a_name_stays_text(command):
    shown = kosyak(command, "-", input=edited(("players.0.name", HOSTILE_NAME))).stdout
    assert "[red]x[/b]:cat:?[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_namesakes_are_told_apart():
    shown = kosyak("replay", "-", input=edited(("players.0.name", "Boris"))).stdout
    assert "Boris (2) resigned" in shown and "Boris (0) won." in shown


@pytest.mark.parametrize(("encoding", "name"), [("ascii", "???"), ("cp1251", "Аня")])
def test_output_that_is_not_utf_8_keeps_the_cards_readable(encoding, name):
    run = kosyak_process("replay", GOLDEN, env={"PYTHONIOENCODING": encoding})
    assert (run.returncode, run.stderr) == (0, b"")
    assert re.search(rf"2  {re.escape(name)} +played 10S", run.stdout.decode(encoding))
