"""Each bot runs as it would alone."""

import json
import os
import shlex
import signal
import sys
from dataclasses import fields
from pathlib import Path

import psutil
import pytest

from kosyak.bots import greedy
from kosyak.bots.programs.json_view import json_line
from kosyak.bots.programs.loading import BotError, named
from kosyak.bots.programs.program import Program
from kosyak.bots.programs.python_host import VIEWS_A_PICKLER
from kosyak.engine import Deal, Game, View
from tests.bots.hand_ins import write
from tests.bots.positions import standard_game
from tests.cli.running import at_a_keyboard, error_of, kosyak
from tests.harness.tools import require

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(source):
    write("command.py", source)
    return f"cmd:{shlex.quote(sys.executable)} command.py"


def rows(*args):
    run = kosyak("arena", "--json", "--jobs", 1, "--seed", 0, *args)
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)["bots"]


def is_gone(pid):
    """Waits for it. A wait that never ends is left to pytest-timeout."""
    try:
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([process], timeout=0.05)
    except psutil.NoSuchProcess:
        pass
    return True


def test_two_bots_each_import_their_own_module_of_one_name():
    for team, bot in (("red", "random"), ("blue", "greedy")):
        write(f"{team}/utils.py", f"from kosyak.bots import {bot} as choose")
        write(f"{team}/bot.py", "from utils import choose as play")
    teams = rows("red/bot.py:play", "blue/bot.py:play", "--games", 40)
    alone = rows("random", "greedy", "--games", 40)
    assert [row["win_rate"] for row in teams] == [row["win_rate"] for row in alone]
    assert teams[0]["win_rate"] != 0.5


def test_a_bot_has_its_own_children_and_an_orderly_exit():
    bot = write(
        "tidy.py",
        """
        import atexit, functools, multiprocessing, pathlib, subprocess, sys

        def first(moves):
            return moves[0]

        @functools.cache
        def belongings():
            atexit.register(pathlib.Path("hook").touch)
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            notes = open("notes", "w")
            notes.write(str(child.pid))
            return multiprocessing.get_context("spawn").Pool(1), notes

        def play(view):
            assert sys.stdin.read() == ""
            return belongings()[0].apply(first, [list(map(str, view.legal_moves))])
        """,
    )
    assert rows(bot, "greedy", "--games", 2, "--move-timeout", 120)[0]["forfeits"] == 0
    assert Path("hook").exists()
    assert is_gone(int(Path("notes").read_text()))


def test_a_bots_thread_is_charged_to_it_and_its_sleep_to_the_wall_clock():
    spinner = write(
        "spinner.py",
        """
        import threading, time

        def spin():
            until = time.thread_time() + 0.005
            while time.thread_time() < until:
                pass

        def play(view):
            threading.Thread(target=spin).start()  # it runs on into the other's turn
            return view.legal_moves[0]
        """,
    )
    sleeper = write(
        "sleeper.py",
        """
        import time

        def play(view):
            time.sleep(0.02)
            return view.legal_moves[0]
        """,
    )
    _, slept = rows(spinner, sleeper, "--games", 2, "--turn-limit", 10)
    assert slept["cpu_ms_per_move"] < 1 and slept["wall_ms_per_move"] >= 20


def test_a_bot_gets_the_very_view_for_as_long_as_it_runs():
    bot = write(
        "witness.py",
        """
        seen = open("seen", "w")

        def play(view):
            print(view, view.history[-3:], len(view.history), file=seen)
            return view.legal_moves[0]
        """,
    )
    program, sent = Program.of(bot, 60), []
    while len(sent) < VIEWS_A_PICKLER + 10:
        game = standard_game(len(sent), 3)
        while not game.result:
            view = game.view(game.seat_to_move)
            assert program(view) == view.legal_moves[0]
            sent.append(f"{view} {view.history[-3:]} {len(view.history)}")
            game = game.play(greedy(view))
    program.close()
    assert Path("seen").read_text().splitlines() == sent


def test_the_json_view_is_the_one_on_the_bots_page():
    game = Game.start(Deal(["7H 2C 9D", "KC KD"], dealer=1)).play("7H").play("pass").play("9D")
    page = (ROOT / "docs/bots.md").read_text("utf-8")
    shown = page.partition("```json\n")[2].partition("```")[0]
    assert json.loads(json_line(game.view(1, "5f0c/1"), 1234567)) == json.loads(shown)
    assert set(json.loads(shown)) >= {field.name for field in fields(View)}


def test_the_node_example_beats_random():
    require("node")
    bot = f"js=cmd:node {shlex.quote(str(ROOT / 'examples/any_language/bot.js'))}"
    row = rows(bot, "random", "--games", 60)[0]
    assert (row["bot"], row["forfeits"], row["cpu_ms_per_move"]) == ("js", 0, None)
    assert row["win_rate"] > 0.5


def test_a_stray_line_costs_a_command_one_game():
    bot = command(
        """
        import json, os, sys
        for number, line in enumerate(sys.stdin):
            if number == 3 and not os.path.exists("said"):
                open("said", "w").close()
                print("thinking")
            print(json.loads(line)["legal_moves"][0], end="\\r\\n")
        """
    )
    assert rows(bot, "greedy", "--games", 4)[0]["forfeits"] == 1


@pytest.mark.parametrize(
    ("bot", "complaint"),
    [
        ("cmd:", "needs a command"),
        ("cmd:node 'bot.js", "no closing quotation"),
        ("cmd:./absent", "cannot start './absent'"),
        ("raise SystemExit(4)", "ended its process with code 4"),
        ("print('Hello'); input()", "answered 'Hello'.* stderr"),
    ],
)
def test_a_command_that_is_no_bot_is_explained(bot, complaint):
    with pytest.raises(BotError, match=complaint):
        Program.of(bot if bot.startswith("cmd:") else command(bot), 60).start()


def test_a_bot_that_ends_while_it_loads_is_named():
    bot = write("leaves.py", "import os; os._exit(7)")
    assert f"'{bot}' ended its process with code 7" in error_of(kosyak("arena", bot, "greedy"))


def test_an_equals_sign_names_a_bot_unless_it_is_part_of_one():
    in_a_folder = write("lr=0.1/bot.py", "")
    for bot in (in_a_folder, "cmd:node bot.js --depth=3"):
        assert named(bot) == (bot, bot)
        assert named(f"Аня К.={bot}") == ("Аня К.", bot)


STUCK = """
    import os, pathlib, time
    from kosyak.bots import greedy

    games = 0

    def play(view):
        global games
        games += view.turn <= 2
        if games == 3:
            pathlib.Path("pid").write_text(str(os.getpid()))
            time.sleep(600)
        return greedy(view)
    """


@pytest.mark.parametrize("way", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_prints_the_finished_deals_and_no_bot_outlives_the_arena(way):
    os.mkfifo("pid")
    flags = "--jobs", 1, "--move-timeout", 600, "--save", "out"
    with at_a_keyboard("arena", write("stuck.py", STUCK), "greedy", *flags) as arena:
        pid = int(Path("pid").read_text())
        arena.process.send_signal(way)
        if way == signal.SIGINT:
            arena.expect("Games: 4   Deals: 2   Seed: secret")
            arena.expect("greedy")
            assert arena.ending()[0] == 130
            saved = json.loads(Path("out/results.json").read_text())
            assert saved["interrupted"] and not saved["forfeits"]
        assert is_gone(pid)
