import re
import signal

import pytest

from kosyak.engine import Deal
from kosyak.records import Record
from tests.cli.running import at_a_keyboard, kosyak, kosyak_process

SEED = next(seed for seed in map(str, range(99)) if Deal.shuffled(2, seed).dealer == 1)
HAND = Deal.shuffled(2, SEED).hands[0]
# Whatever the position, one of these is legal, and the others only earn hints.
TRY_EVERYTHING = "\n".join([*"23456789TВqКТ", *(f"*{rank}" for rank in "23456789tjqka"), "p", ""])


def test_a_whole_game_is_played_and_recorded(tmp_path):
    file = tmp_path / "game.json"
    options = ["--name", "Аня", "--seed", SEED, "--record", file]
    run = kosyak("play", *options, input=TRY_EVERYTHING * 2000)
    record = Record.from_json(file.read_bytes())
    game = record.verify()
    assert run.exit_code == 0
    assert [(player.name, player.bot) for player in record.players] == [("Аня", ""), ("", "greedy")]
    assert len(re.findall(r"\d left$", run.stdout, re.M)) == game.turn - 1
    assert run.stdout.rstrip().endswith("Play again? [y/N]")


def test_every_game_is_recorded_and_no_file_is_replaced(tmp_path):
    (file := tmp_path / "game.json").write_text("mine")
    run = kosyak("play", "--record", file, input="resign\ny\n" * 2 + "resign\n")
    saved = [tmp_path / f"game-{number}.json" for number in (2, 3, 4)]
    assert len({Record.from_json(each.read_bytes()).seed for each in saved}) == 3
    assert file.read_text() == "mine" and all(str(each) in run.stdout for each in saved)


def test_typos_and_help_cost_no_turn():
    run = kosyak("play", "--seed", SEED, input=f"7x\n\nhelp\npass\n\x1b[2J\n{HAND[0].lower()}\n")
    before, after = run.stdout.split("   1  You")
    assert '"7x" is not a card' in before and "A leader cannot pass." in before
    assert "make your only move" in before and "\x1b" not in before
    rules = " ".join(before.split())
    assert "is discarded" in rules and "for 10 turns in a row, that is a deadlock" in rules
    assert re.match(rf" +led +{HAND[0].rank}. +26 left", after)


@pytest.mark.parametrize("typed", ["", "quit\n", "ВЫХОД\r\n", b"\xff\xfe\n"])
def test_quitting_and_the_end_of_input_leave_cleanly(typed):
    run = kosyak("play", input=typed)
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.endswith("You left the table.\n")


def test_ctrl_c_leaves_cleanly():
    with at_a_keyboard("play") as terminal:
        terminal.expect("Your move")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("You left the table.")
        assert terminal.ending() == (0, "")


def test_the_deal_goes_round_and_wins_add_up():
    run = kosyak("play", "--seed", SEED, input="resign\nда\nсдаюсь\nn\n")
    assert re.findall(r"(\w+) dealt", run.stdout) == ["greedy", "You"]
    assert "Wins: You: 0 · greedy: 2" in run.stdout


def test_after_a_resignation_the_bots_play_on_under_the_chosen_rules(tmp_path):
    file = tmp_path / "game.json"
    opponents = ["--against", "random"] * 2
    run = kosyak("play", *opponents, "--joker-optional", "--record", file, input="resign\n")
    record = Record.from_json(file.read_bytes())
    assert record.rules.joker_optional and 0 not in record.verify().result.winners
    assert {made.by for made in record.moves if made.move} == {"bot"}
    assert "Kosyak: You, random (1), random (2)." in run.stdout


def test_an_ascii_terminal_shows_the_help_and_the_hand():
    run = kosyak_process("play", "--seed", SEED, input=b"?\n", env={"PYTHONIOENCODING": "ascii"})
    assert (run.returncode, run.stderr) == (0, b"")
    assert " ".join(HAND[:10]) in run.stdout.decode("ascii")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--against", "greedy"] * 5, "at most five seats"),
        (["--against", "nobody"], "'nobody' is not a bot"),
        (["--pace", "nan"], "not a time from 0 to 1m"),
        (["--seed", ""], "1 to 256"),
        (["--name", "\udcff"], "valid text"),
        (["--record", "no/such/folder.json"], "there is no folder"),
        (["kosyak://127.0.0.1:1/seat/g#t", "--seed", "1"], "--seed does not go with a link"),
    ],
)
def test_bad_options_are_refused_before_the_deal(args, message):
    run = kosyak("play", *args)
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr


def test_any_bot_of_the_arena_is_an_opponent_and_resigns_if_it_fails(tmp_path):
    (tmp_path / "bot.py").write_text("def play(view): return 1 / 0")
    against = "--against", f"mine={tmp_path / 'bot.py'}:play"
    # With this seed, the bot leads.
    run = kosyak("play", *against, "--seed", "c", input="n\n")
    assert "mine raised ZeroDivisionError" in run.stdout and "You won." in run.stdout
