import re
import signal

import psutil
import pytest

from tests.cli.running import at_a_keyboard, kosyak_process


def test_it_shows_a_whole_game_from_any_folder_and_leaves_nothing(tmp_path):
    elsewhere = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONIOENCODING": "cp1252"}
    run = kosyak_process("demo", cwd=tmp_path, env=elsewhere)
    assert (run.returncode, run.stderr) == (0, b"")
    shown = run.stdout.decode("cp1252")
    turns = len(re.findall(r"\d left$", shown, re.M))
    assert turns >= 15 and f"checks out: the deal, {turns} moves" in shown
    assert "Game over" in shown
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_it_stops_its_server(stop):
    with at_a_keyboard("demo", "--players", 2, "--pace", 30) as terminal:
        terminal.expect("dealt.")
        (server,) = psutil.Process(terminal.process.pid).children()
        terminal.process.send_signal(stop)
        assert terminal.ending() == (1, "\nAborted!\n")
    assert not server.is_running()
