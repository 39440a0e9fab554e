import json
import random
import re
import shlex
import sys
from functools import cache
from itertools import chain, count, repeat
from pathlib import Path
from types import SimpleNamespace

import pytest

from kosyak.bots import greedy
from kosyak.engine import Deal, Game
from kosyak.records import Record, RecordedPlayer
from kosyak_cli.table.cards import face
from tests.cli.running import error_of, kosyak, kosyak_process

FAULTY = Path(__file__).parents[1] / "bots" / "faulty.py"
LUCKY = """
import random, numpy.random

turns = {}

def play(view):
    turns[view.game_key] = turns.get(view.game_key, 0) + 1
    luck = random.randrange(99) + numpy.random.randint(99) + turns[view.game_key]
    return list(set(view.legal_moves))[luck % len(view.legal_moves)]
"""
LUCKY_COMMAND = """
import json, sys
for view in map(json.loads, sys.stdin):
    print(view["legal_moves"][view["seed"] % len(view["legal_moves"])])
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path[:])


@pytest.fixture
def short_game():
    game = Game.start(Deal(["7H KC", "QS"], dealer=1)).play("KC").play("QS")
    players = [RecordedPlayer("mine"), RecordedPlayer("theirs")]
    Path("lost.json").write_text(Record.of(game, players=players).to_json())
    return "lost.json"


@pytest.mark.parametrize(
    ("source", "bot"),
    [(LUCKY, "lucky.py:play"), (LUCKY_COMMAND, f"cmd:{shlex.quote(sys.executable)} lucky.py")],
    ids=["python", "command"],
)
def test_a_bot_has_the_luck_that_it_had_in_the_arena(source, bot):
    Path("lucky.py").write_text(source)
    kosyak("arena", f"me={bot}", "greedy", "random", "--games", 3, "--seed", 0, "--save", "out")
    (file,) = Path("out/games").glob("0002-*")
    record = Record.from_json(file.read_bytes())
    rich_in_choice = [
        game.turn
        for game in record.replay()
        if len(game.legal_moves) > 8 and record.players[game.seat_to_move].name == "me"
    ]
    assert len(rich_in_choice) >= 3
    for turn in rich_in_choice[:3]:
        shown = kosyak("ask", bot, file, "--turn", turn).stdout
        now, then = re.findall(r"(?:The bot plays|In the game) +(\S+)", shown)
        assert now == then


@cache
def a_win_thrown_away():
    """Both seats have two cards, and only one of the leader's can be followed. It leads that."""
    for seed in range(500):
        random.seed(seed)
        game = Game.start(Deal.shuffled(2, str(seed)))
        while not game.result:
            if not game.pile and len(game.legal_moves) == 2 == len(game.hands[0]) == len(
                game.hands[1]
            ):
                traps = {
                    game.play(move).legal_moves == ("pass",): move for move in game.legal_moves
                }
                if len(traps) == 2:
                    end = game.play(traps[False])
                    while not end.result:
                        end = end.play(end.legal_moves[0])
                    return game, traps[True], traps[False], end
            game = game.play(greedy(game.view(game.seat_to_move)))
    raise AssertionError("no game came to such an end")


def test_the_move_that_lost_is_listed_with_the_better_one():
    before, good, bad, end = a_win_thrown_away()
    Path("lost.json").write_text(Record.of(end).to_json())
    first, _, _, worst, *_ = kosyak("ask", "strong", "lost.json").stdout.splitlines()
    assert f"in seat {before.seat_to_move}, did not win." in first
    played, better = face(bad).plain, face(good).plain
    assert worst.split()[:6] == [str(before.turn), played, "0%", better, "100%", better]


def test_a_bot_that_plays_as_it_did_gets_no_column_for_that_and_prints_nothing():
    kosyak("arena", f"me={FAULTY}:chatters", "casual", "--games", 2, "--seed", 0, "--save", "out")
    file = next(Path("out/games").iterdir())
    run = kosyak_process("ask", f"me={FAULTY}:chatters", file, text=True)
    assert run.stdout.splitlines()[2].split() == [
        "turn",
        "played",
        "chance",
        "better",
        "chance",
        "kind",
    ]
    assert "thinking" not in run.stdout + run.stderr


def test_forfeits_come_first_and_are_not_blamed_on_moves():
    source = "def play(view):\n    return view.legal_moves[99 * (view.turn > 12)]\n"
    Path("buggy.py").write_text(source)
    kosyak("arena", "buggy.py", "greedy", "--games", 4, "--seed", 0, "--save", "out")
    won, why, hint = kosyak("ask", "buggy.py", "out").stdout.splitlines()
    assert won == "buggy.py won 0 of 4 games."
    assert re.fullmatch(r"It forfeited 4 games .* raised IndexError.* \(buggy.py, line 2\)", why)
    assert "raised IndexError" in kosyak(*shlex.split(hint)[1:]).stderr
    file = Path(shlex.split(hint)[3])
    assert "raised IndexError" in kosyak("ask", "buggy.py", file).stdout.splitlines()[1]

    file.write_text(re.sub(', "forfeit": "[^"]*"', "", file.read_text()))
    assert "1 game like this: resigned" in kosyak("ask", "buggy.py", "out").stdout


def test_the_hint_for_a_bot_that_hangs_says_where():
    command = "arena", f"{FAULTY}:hangs", "greedy", "--games", 2, "--move-timeout", "500ms"
    hint = re.search("kosyak (ask .*)", kosyak(*command).stdout)[1]
    for flags in ((), ("--json",)):
        run = kosyak(*shlex.split(hint), *flags)
        assert run.stderr.endswith("did not answer in 0.5 s (faulty.py, line 22)\n")


def test_a_loop_in_compiled_code_is_stopped_too(short_game):
    Path("sums.py").write_text("import itertools\ndef play(view):\n    sum(itertools.repeat(0))\n")
    run = kosyak_process("ask", "sums.py", short_game, "--turn", 1, "--move-timeout", "100ms")
    assert run.returncode == 1 and b'sums.py", line 3 in play' in run.stderr


def test_two_bugs_are_counted_apart_and_a_leagues_player_is_found():
    reasons = [f"raised KeyError: ({n}) (bot.py, line {line})" for n, line in enumerate((2, 3, 3))]
    Path("out").mkdir()
    for number, reason in enumerate(reasons):
        game = Game.start(Deal(["7H KC", "QS"], dealer=1)).resign(0)
        players = [RecordedPlayer("@anya", forfeit=reason), RecordedPlayer("@boris")]
        Path(f"out/{number}.json").write_text(Record.of(game, players=players).to_json())
    forfeits = json.loads(kosyak("ask", "anya=greedy", "out", "--json").stdout)["forfeits"]
    assert [(row["reason"], row["games"]) for row in forfeits] == [(reasons[1], 2), (reasons[0], 1)]


def test_a_breakpoint_may_outlast_the_time_for_a_move(short_game):
    Path("stops.py").write_text("def play(view):\n    breakpoint()\n    return '7H'\n")
    command = "ask", "stops.py", short_game, "--turn", 1, "--move-timeout", "300ms"
    run = kosyak_process(*command, input="import time; time.sleep(1.5)\nc\n", text=True)
    assert run.returncode == 0 and "The bot plays" in run.stdout


def test_a_folder_of_games_is_summed_up_by_kind():
    before, good, bad, end = a_win_thrown_away()
    players = [RecordedPlayer("me" if seat == before.seat_to_move else "you") for seat in (0, 1)]
    Path("out/games").mkdir(parents=True)
    for name in "ab":
        Path(f"out/games/{name}.json").write_text(Record.of(end, players=players).to_json())
    Path("out/games/notes.json").write_text("{}")
    run = kosyak("ask", "me=strong", "out", "--json")
    report = json.loads(run.stdout)
    assert (report["games"], report["won"]) == (2, 0) and "Skipped" in run.stderr
    assert [(m["record"], m["played"], m["better"], m["now"]) for m in report["moves"][:2]] == [
        (f"out/games/{name}.json", bad, good, good) for name in "ab"
    ]
    assert report["kinds"] == [{"kind": "missed a sure win", "games": 2}]
    assert "The names: me, you" in kosyak("ask", "greedy", "out").stderr


def test_a_slow_machine_judges_a_sample_and_says_so(monkeypatch):
    flags = "--games", 12, "--turn-limit", 60, "--seed", 0, "--save", "out"
    kosyak("arena", "random", "greedy", "casual", *flags)
    whole = json.loads(kosyak("ask", "random", "out", "--json").stdout)
    assert sum(row["games"] for row in whole["kinds"]) == 12 - whole["won"] > 2

    for seconds_a_game, words in ((2, "games, which are a random sample"), (9, "of 1 game,")):
        clock = SimpleNamespace(monotonic=count(step=seconds_a_game).__next__)
        monkeypatch.setattr("kosyak_cli.review.games.time", clock)
        assert words in kosyak("ask", "random", "out").stdout
    assert json.loads(kosyak("ask", "random", "out", "--json", "--all").stdout) == whole

    clock = SimpleNamespace(monotonic=chain([0] * 14, repeat(99)).__next__)
    monkeypatch.setattr("kosyak_cli.review.games.time", clock)
    shown = kosyak("ask", "random", "out").stdout
    assert "a random sample of 1 of them" in shown and "100%" in shown


def test_a_name_says_whose_moves_to_list(short_game):
    assert "theirs, in seat 1, won." in kosyak("ask", "theirs=greedy", short_game).stdout


def test_the_arenas_hint_brings_a_forfeit_back_with_its_traceback():
    shown = kosyak("arena", f"{FAULTY}:crashes", "greedy", "greedy", "--games", 3).stdout
    run = kosyak(*shlex.split(re.search("kosyak (ask .*)", shown)[1]))
    assert run.exit_code == 1 and "in _refuse" in run.stderr and "\x1b" not in run.stderr


def test_the_debugger_stops_in_the_bot_and_again_where_it_raises(short_game):
    Path("buggy.py").write_text("def play(view):\n    clue = 40\n    return view.hand[clue]\n")
    command = "ask", "buggy.py:play", short_game, "--turn", 1, "--pdb"
    run = kosyak_process(*command, input="p view.hand\nc\np clue + 2\nq\n", text=True)
    assert "Card('7H'), Card('KC')" in run.stdout and "42" in run.stdout.split("(Pdb)")[-2]
    assert run.returncode == 1 and "IndexError" in run.stderr
    left = kosyak_process(*command, input="q\n", text=True)
    assert left.stderr.strip() == "Aborted!"


def test_what_cannot_be_asked_is_explained(short_game):
    def complaint(*args):
        return error_of(kosyak("ask", *args))

    assert "the last such turn is 2" in complaint("greedy", short_game, "--turn", 3)
    assert "that of seat 1" in complaint("greedy", short_game, "--turn", 2, "--seat", 0)
    assert "seats 0 to 1" in complaint("greedy", short_game, "--seat", 2)
    assert "no file 'x.py'" in complaint("x.py:play", short_game)
    assert "needs --turn" in kosyak("ask", "greedy", short_game, "--pdb").stderr
    aborted = Game.start(Deal(["7H", "QS"], dealer=1)).abort()
    Path("aborted.json").write_text(Record.of(aborted).to_json())
    assert "--seat: 0 for Seat 0, 1 for Seat 1" in complaint("greedy", "aborted.json")
    assert "no move" in kosyak("ask", "greedy", "aborted.json", "--turn", 1).stdout


def test_a_field_of_ones_own_called_bot_seed_still_opens(short_game):
    fields = json.loads(Path(short_game).read_text()) | {"bot_seed": 7}
    assert Record.from_json(json.dumps(fields)).bot_seed is None
