"""Bots run as they are handed in, and meet the same conditions everywhere."""

import sysconfig
import venv
from pathlib import Path

import pytest

from kosyak.bots.programs.catching_up import missed_views
from tests.bots.hand_ins import FAULTY, results_of, write
from tests.bots.positions import course_of, odd_game
from tests.cli.running import error_of, kosyak
from tests.harness.tools import require

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_baseline_reads_its_own_weights(monkeypatch):
    for version, weights in (("old", "nonsense"), ("new", "0")):
        write(f"{version}/weights.txt", weights)
        source = "w = open('weights.txt').read(); play = lambda view: view.legal_moves[int(w)]"
        write(f"{version}/bot.py", source)
    monkeypatch.chdir("new")
    flags = "--baseline", "../old/bot.py:play", "--games", 2
    new, _, old = results_of("arena", "bot.py:play", "greedy", *flags)["bots"]
    assert (new["forfeits"], old["forfeits"]) == (0, 2)


def test_a_folder_is_a_bot_with_its_own_python_and_its_own_imports():
    write("class/Аня/bot.py", "from .brain.core import play")
    write("class/Аня/brain/core.py", "from ..helper import play")
    write("class/Аня/helper.py", "from kosyak.bots import greedy as play")
    write("class/boris/bot.py", "from only_his import play")
    venv.create("class/boris/.venv", symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": "class/boris/.venv"})
    source = """
        import importlib.util
        from kosyak.bots import strong as play
        assert not importlib.util.find_spec("click")
        """
    write(f"{packages}/only_his.py", source)
    write("class/empty/notes.txt", "")
    write("class/moved/bot.py", "")
    Path("class/moved/.venv").mkdir()
    folders = sorted(f"{folder}/" for folder in Path("class").iterdir())
    flags = "--games", 2, "--turn-limit", 4, "--save", "out"
    results = results_of("tournament", *folders, *flags)
    assert {row["bot"]: row["forfeits"] for row in results["bots"]} == {"Аня": 0, "boris": 0}
    assert "has no bot.py" in results["not_loaded"]["empty"]
    assert "make it again" in results["not_loaded"]["moved"]
    record = next(Path("out/games").iterdir())
    assert "The bot plays" in kosyak("ask", "class/boris", record, "--turn", 1).stdout


PLAYS = "def play(view):\n    return view.legal_moves[0]\n"


def test_a_folder_is_taken_if_it_holds_one_bot_and_otherwise_told_what_it_holds():
    require("node")
    taken = {
        "nested": {
            "repo-main/src/bot.py": "from helper import play",
            "repo-main/src/helper.py": PLAYS,
        },
        "renamed": {"My_Bot.py": f"\ufeff{PLAYS}", "test_it.py": "from My_Bot import play"},
        "zipped": {
            "a/bot.py": PLAYS,
            "__MACOSX/a/bot.py": "",
            "env/pyvenv.cfg": "",
            "env/bot.py": "",
        },
        "node": {"hw/bot.js": (ROOT / "examples/any_language/bot.js").read_text()},
    }
    refused = {
        "two": {"old/bot.py": PLAYS, "new.py": PLAYS},
        "packed": {"hw.zip": "", "main.py": "def choose(view): ..."},
        "__MACOSX": {"._two": ""},
    }
    for student, files in (taken | refused).items():
        for name, source in files.items():
            write(f"class/{student}/{name}", source)
    folders = [f"{folder}/" for folder in Path("class").iterdir()]
    results = results_of("tournament", *folders, "--games", 2, "--turn-limit", 4)
    assert {row["bot"]: row["forfeits"] for row in results["bots"]} == dict.fromkeys(taken, 0)
    endings = {bot: why.partition("/' has ")[2] for bot, why in results["not_loaded"].items()}
    assert endings == {
        "two": "several bots, so keep only one: new.py, old/bot.py",
        "packed": "no bot.py, no bot.js and no file with a function play. It holds hw.zip, main.py",
    }


def test_a_bot_that_lacks_a_module_is_told_so_at_loading():
    write("late/bot.py", PLAYS.replace("return", "if view.turn > 9: import absent\n    return"))
    write("other/src/bot.py", "from kosyak.bots import strong as play")
    venv.create("other/.venv", symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": "other/.venv"})
    write(f"{packages}/other_version.pth", "import sys; sys.implementation.cache_tag = 'other'")
    write("buggy/bot.py", "def play(view): return 1 / 0")
    results = results_of("tournament", "late", "other", "buggy", "greedy", "--games", 2)
    assert {forfeit["bot"] for forfeit in results["forfeits"]} == {"buggy"}
    assert results["not_loaded"]["late"].endswith("No module named 'absent' (bot.py, line 2)")
    assert results["not_loaded"]["other"].endswith("No module named 'numpy'")
    assert "cannot run on its Python" in error_of(kosyak("bot", "late", "--token", "any"))


def test_the_arena_interleaves_games_as_a_server_does():
    source = """
        last = 0
        def play(view):
            global last
            assert view.turn <= 2 or view.turn > last
            last = view.turn
            return view.legal_moves[0]
        """
    bots = write("one_game.py", source), f"{FAULTY}:takes_notes"
    naive, keyed = results_of("arena", *bots, "--games", 4, "--jobs", 1)["bots"]
    assert naive["forfeits"] > 0 == keyed["forfeits"]


def test_the_turns_that_a_process_missed_are_those_that_the_seat_saw():
    for seed in range(40):
        course = list(course_of(odd_game(seed)))[:-1]
        seat = course[-1].seat_to_move
        *earlier, view = (game.view(seat) for game in course if game.seat_to_move == seat)
        if not view.resigned:  # These games resign a seat before its first view is taken.
            assert list(missed_views(view, 0)) == earlier
        for number, seen in enumerate(earlier[-2:], max(len(earlier) - 2, 0)):
            assert list(missed_views(view, seen.turn)) == earlier[number + 1 :]
