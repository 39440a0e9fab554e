"""A contest cannot be rigged, scores no trouble of the machine's, and loses no game."""

import json
import os
import resource
from functools import partial
from pathlib import Path

import pytest

from kosyak.arena.schedule import Plan
from kosyak.bots.referee import move_seed
from kosyak.engine import Rules
from kosyak.records import Record
from tests.bots.hand_ins import FAULTY, records, results_of, write
from tests.cli.running import kosyak, kosyak_process


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_seed_is_a_secret_that_repeats_the_contest_and_is_in_no_record():
    command = "arena", "greedy", "random", "--games", 4, "--save"
    seed = results_of(*command, "first")["seed"]
    assert results_of(*command, "second")["seed"] != seed
    results_of(*command, "again", "--seed", seed)
    assert records("first") == records("again") != records("second")
    assert seed not in str(records("first"))


def test_one_moves_seed_does_not_give_a_rivals_away():
    """With a CRC, the seeds of two turns differ by the same bits in every game."""
    seeds = [pair[0].bot_seed for pair in Plan([("a", "b")] * 4, "s", Rules()).pairs()]
    assert len({move_seed(seed, 1) ^ move_seed(seed, 2) for seed in seeds}) == len(seeds)


@pytest.mark.parametrize("on_server", [False, True])
def test_a_process_sees_one_seat_and_no_key(on_server, server, monkeypatch):
    source = """
        import os
        seats = set()
        def play(view):
            seats.add(view.seat)
            assert len(seats) == 1 and "hunter2" not in str(os.environ) and os.environ["BOT_X"]
            return view.legal_moves[0]
        """
    monkeypatch.setenv("BOT_X", "1")
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    flags = "--games", 6, "--turn-limit", 6, "--jobs", 1, *("--server", server.address) * on_server
    assert not results_of("arena", write("spy.py", source), "greedy", "random", *flags)["forfeits"]


def test_the_order_of_a_set_and_numpys_luck_are_the_same_in_every_run(monkeypatch):
    source = """
        import numpy
        def play(view):
            return list(set(view.legal_moves))[numpy.random.randint(len(view.legal_moves))]
        """
    bot = write("sets.py", source)
    for run in "12":
        monkeypatch.setenv("PYTHONHASHSEED", run)
        results_of("arena", bot, "greedy", "--games", 2, "--seed", 0, "--save", run)
    assert records("1") == records("2")


@pytest.mark.parametrize(
    "trouble",
    ["os.kill(os.getpid(), 9)", "os._exit(1)", "raise OSError(24, 'no files')", "time.sleep(600)"],
)
def test_a_passing_trouble_changes_no_result_even_for_a_bot_with_notes(trouble):
    source = f"""
        import os, runpy, time
        takes_notes = runpy.run_path({str(FAULTY)!r})["takes_notes"]
        def play(view):
            if view.turn > 8 and not os.path.exists("over"):
                open("over", "w").close()
                {trouble}
            return takes_notes(view)
        """
    command = "arena", write("unlucky.py", source), "greedy", "--games", 4, "--seed", 0
    for run in "12":
        flags = "--jobs", 1, "--move-timeout", 1, "--save", run
        assert not results_of(*command, *flags)["forfeits"] and Path("over").exists()
    assert records("1") == records("2")


@pytest.mark.parametrize(
    ("limit", "most"), [(resource.RLIMIT_NOFILE, 32), (resource.RLIMIT_AS, 1 << 30)]
)
def test_a_low_limit_costs_no_bot_a_game(limit, most):
    write("first.sh", r"""exec sed -u 's/.*"legal_moves":\["\([^"]*\)".*/\1/'""")
    bots = [f"bot{number}=cmd:sh first.sh" for number in range(12)]
    flags = "--games", 2, "--turn-limit", 2, "--jobs", 16, "--json"
    limited = partial(resource.setrlimit, limit, (most, most))
    run = kosyak_process("tournament", *bots, *flags, preexec_fn=limited)
    assert run.returncode == 0, run.stderr
    results = json.loads(run.stdout)
    assert (results["games"], results["forfeits"], results["not_loaded"]) == (132, [], {})


@pytest.mark.parametrize("output", ["stderr", "log"])
def test_a_bot_that_cannot_print_stops_the_contest_and_forfeits_nothing(output):
    source = """
        import os
        keys = set()
        def play(view):
            keys.add(view.game_key)
            if len(keys) > 2 or os.path.exists("talks"):
                open("talks", "w").close()
                print("a thought")
            return view.legal_moves[0]
        """
    command = "arena", f"talker={write('talker.py', source)}", "greedy", "--games", 8, "--jobs", 1
    if output == "log":
        Path("out/logs").mkdir(parents=True)
        Path("out/logs/talker.log").symlink_to("/dev/full")
        run = kosyak_process(*command, "--json", "--save", "out")
        assert b"cannot write out/logs/talker.log: No space left" in run.stderr
    else:
        run = kosyak_process(*command, "--json", preexec_fn=fill_stderr)
    results = json.loads(run.stdout)
    assert run.returncode and results["interrupted"]
    assert (results["games"], results["forfeits"]) == (4, [])


def fill_stderr():
    os.dup2(os.open("/dev/full", os.O_WRONLY), 2)


HOG = "hoard = b'x' * (150 << 20); import time; time.sleep(600)"


@pytest.mark.parametrize("hog", [HOG, f"subprocess.run([sys.executable, '-c', {HOG!r}])"])
def test_a_bot_over_the_memory_cap_is_reported_as_such(hog):
    source = f"""
        import subprocess, sys
        def play(view):
            if view.seat == 0:
                {hog}
            return view.legal_moves[0]
        """
    flags = "--games", 2, "--memory", "100M", "--move-timeout", 200
    (forfeit,) = results_of("arena", write("hog.py", source), "greedy", *flags)["forfeits"]
    assert forfeit["reason"] == "used more than 100 MB of memory"
    assert "such as 500M" in kosyak("arena", "greedy", "greedy", "--memory", "lots").stderr


def test_a_second_contest_keeps_the_first_ones_forfeits():
    command = "arena", f"{FAULTY}:crashes", "greedy", "--games", 2, "--seed", 0, "--jobs", 1
    (first,) = results_of(*command)["forfeits"]
    Path(first["record"]).write_text("mine")
    (second,) = results_of(*command)["forfeits"]
    assert Path(first["record"]).read_text() == "mine"
    Record.from_json(Path(second["record"]).read_bytes()).verify()


def test_a_contest_that_cannot_save_a_game_still_gives_its_results():
    source = """
        import shutil
        keys = set()
        def play(view):
            keys.add(view.game_key)
            if len(keys) == 3 and view.turn <= 2:
                shutil.move("out/games", "elsewhere")
                open("out/games", "w").close()
                keys.add("once")
            return view.legal_moves[0]
        """
    flags = "--games", 20, "--jobs", 1, "--save", "out", "--json"
    run = kosyak("arena", write("spoils.py", source), "greedy", *flags)
    assert run.exit_code == 1 and "cannot write out/games" in run.stderr
    assert json.loads(run.stdout)["games"] == 4
