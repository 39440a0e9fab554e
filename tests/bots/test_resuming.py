"""A contest that is stopped keeps its games, and goes on only with the same bots."""

import fcntl
import json
import os
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from tests.bots.hand_ins import records, results_of, write
from tests.cli.running import KOSYAK, at_a_keyboard, error_of, kosyak


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rates(results):
    return [(row["bot"], row["win_rate"], row["forfeits"]) for row in results["bots"]]


PAUSES = """
    import os, pathlib, time
    from kosyak.bots import greedy
    keys = set()
    def play(view):
        keys.add(view.game_key)
        if len(keys) == 3 and os.path.exists("pause"):
            pathlib.Path("pause").write_text("now")
            time.sleep(600)
        return greedy(view)
    """


@pytest.mark.parametrize("way", [signal.SIGTERM, signal.SIGKILL])
def test_a_saved_contest_has_its_folder_to_itself_and_is_resumed(way):
    command = "arena", write("pauses.py", PAUSES), "greedy", "--games", 8, "--jobs", 1
    command += "--turn-limit", 6, "--move-timeout", 600, "--save"
    os.mkfifo("pause")
    with at_a_keyboard(*command, "out") as arena:
        Path("pause").read_text()
        assert "add --resume" in error_of(kosyak(*command, "out"))
        assert "another contest is running" in error_of(kosyak(*command, "out", "--resume"))
        arena.process.send_signal(way)
        arena.ending()
    Path("pause").unlink()
    assert len(records("out")) == 4 and Path("out/.unfinished").stat().st_mode & 0o77 == 0
    next(Path("out/games").iterdir()).write_text("")  # as after a power cut
    changed = kosyak(*command, "out", "--resume", "--joker-optional")
    assert "differs in its rules" in error_of(changed)

    resumed = results_of(*command, "out", "--resume")
    whole = results_of(*command, "whole", "--seed", resumed["seed"])
    assert rates(resumed) == rates(whole) and records("out") == records("whole")
    assert json.loads(Path("out/results.json").read_text()) == resumed
    assert "no unfinished contest" in error_of(kosyak(*command, "out", "--resume"))


@pytest.mark.parametrize("nohup", [False, True])
def test_a_closed_terminal_ends_a_contest_with_its_results(nohup):
    def start():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY)
        signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else signal.SIG_DFL)

    bot = write("pauses.py", PAUSES.replace("time.sleep(600)", "open('go').read(); keys.add(0)"))
    command = [*KOSYAK, "arena", bot, "greedy", "--games", "6", "--jobs", "1", "--save", "out"]
    os.mkfifo("pause")
    os.mkfifo("go")
    window, terminal = os.openpty()
    output = subprocess.DEVNULL if nohup else terminal
    streams = {"stdin": terminal, "stdout": output, "stderr": output}
    with subprocess.Popen(
        [*command, "--move-timeout", "10m"], **streams, preexec_fn=start
    ) as arena:
        os.close(terminal)
        Path("pause").read_text()
        Path("pause").unlink()
        os.close(window)
        arena.send_signal(signal.SIGHUP)  # as the shell does too
        if nohup:
            Path("go").write_text("")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["games"], results["interrupted"]) == ((6, False) if nohup else (4, True))
    assert Path("out/index.html").exists()


STOPS = """
    import os, pathlib, signal
    from helpers.moves import first
    keys = set()
    def play(view):
        keys.add(view.game_key)
        if len(keys) == 3 and not os.path.exists("stopped"):
            pathlib.Path("stopped").touch()
            os.kill(os.getppid(), signal.SIGTERM)
        return first(view)
    """
IMPORTS_BY_NAME = f"""
    import importlib
    WEIGHTS, NAME = {[0.123] * 30_000}, "helpers.moves"
    play = importlib.import_module(NAME).first
    """
FLAGS = "--games", 12, "--turn-limit", 6, "--jobs", 1, "--seed", 0, "--json", "--save"


@pytest.mark.parametrize("command", ["tournament", "arena"])
def test_a_bot_is_known_by_its_source_files_however_it_is_typed(command):
    for file in ("anya/bot.py", "mine.py"):
        write(file, STOPS if file == "anya/bot.py" else IMPORTS_BY_NAME)
        write(Path(file).with_name("helpers") / "moves.py", "first = lambda v: v.legal_moves[0]")
    bots = "anya/", "mine.py:play", "greedy"
    assert kosyak(command, *bots, *FLAGS, "out").exit_code == 130

    def refusal(*bots):
        return error_of(kosyak(command, *bots, *FLAGS, "out", "--resume"))

    for file, complaint in (
        ("anya/bot.py", "anya has changed in bot.py"),
        ("anya/helpers/moves.py", "anya has changed in helpers/moves.py"),
        ("helpers/moves.py", "mine.py:play has changed in helpers/moves.py"),
    ):
        source = Path(file).read_text()
        Path(file).write_text(f"{source}\n# better")
        assert refusal(*bots).endswith(complaint)
        Path(file).write_text(source)
    assert "greedy is missing" in refusal("anya", "mine.py", "random")
    assert "greedy is now another bot" in refusal("anya", "mine.py", "greedy=random")
    assert "random was not in it" in refusal(*bots, "random")

    write("unrelated.py", "")
    write("anya/cache.py", "")
    retyped = "greedy", Path("mine.py").absolute(), "./anya"
    resumed = results_of(command, *retyped, *FLAGS, "out", "--resume")
    assert rates(resumed) == rates(results_of(command, *bots, *FLAGS, "whole"))
    assert records("out") == records("whole")


def test_a_bot_that_is_edited_meanwhile_stops_the_contest():
    source = """
        import os
        keys = set()
        def play(view):
            keys.add(view.game_key)
            if len(keys) == 3:
                open(__file__, "a").write("# better")
                os._exit(1)
            return view.legal_moves[0]
        """
    run = kosyak("arena", f"me={write('edited.py', source)}", "greedy", *FLAGS, "out")
    assert run.exit_code == 1 and "me has changed in edited.py" in run.stderr
    assert (json.loads(run.stdout)["games"], json.loads(run.stdout)["forfeits"]) == (4, [])


def test_a_hand_in_that_writes_source_files_does_not_stop_the_class():
    plays = "play = lambda view: view.legal_moves[0]"
    write("caches/bot.py", f"open('table.py', 'w').write('T = 1'); {plays}")
    write("learns/bot.py", f"open('learned.py', 'a').write('T = 1\\n'); {plays}")
    write("learns/learned.py", "")
    results = results_of("tournament", "caches", "learns", "greedy", "--games", 2)
    assert {row["bot"] for row in results["bots"]} == {"caches", "greedy"}
    assert "has changed in learned.py by itself" in results["not_loaded"]["learns"]
