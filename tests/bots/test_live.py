"""Bots in games on a real server."""

import subprocess
import sys
from pathlib import Path

from kosyak_client import Bot, Client
from tests.cli.running import error_of, kosyak

FAULTY = Path(__file__).with_name("faulty.py")
COUNTING_BOT = Path(__file__).parents[2] / "examples" / "counting_bot.py"


def test_kosyak_bot_leaves_the_seat_after_a_crash_and_plays_on_when_run_again(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with Client(server.address) as client:
        seat = client.create_game(["Аня", Bot("strong"), Bot("random")], seed="live").seat(0)
        assert "raised ValueError" in error_of(kosyak("bot", f"{FAULTY}:crashes", seat.link))
        assert seat.view().seat_to_move == 0

        run = kosyak("bot", f"{COUNTING_BOT}:play", env={"KOSYAK_SEAT": seat.link})
        assert run.exit_code == 0
        assert f"won by seat {seat.view().result.winners[0]}" in run.stdout


def test_kosyak_bot_explains_a_wrong_link(server):
    with Client(server.address) as client:
        table = client.create_game(["Аня", "Боря"])
    assert "not a whole Kosyak link" in error_of(kosyak("bot", "greedy", "nonsense"))
    assert "spectator" in error_of(kosyak("bot", "greedy", table.spectator().link))
    assert "token" in error_of(kosyak("bot", "greedy", table.seat(0).link + "x"))


def test_the_counting_bot_example_plays_a_game(server):
    said = subprocess.check_output([sys.executable, COUNTING_BOT, server.address], text=True)
    assert said.strip() in ("The counting bot won.", "The counting bot lost.")
