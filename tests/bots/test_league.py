"""Bots that stay on their authors' laptops."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from kosyak.records import Record
from kosyak_client import Client
from kosyak_service.testing import running_server
from tests.bots.hand_ins import FAULTY, results_of, write
from tests.cli.running import at_a_keyboard, kosyak

KEY = "the-key-of-the-league"


@pytest.fixture(scope="module")
def league():
    with running_server("--api-key", KEY) as server:
        yield server.address


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def laptop(league, player, bot):
    with Client(league, api_key=KEY) as client:
        token = client.issue_token(player).token
    with at_a_keyboard("bot", bot, "--server", league, "--token", token) as running:
        running.expect("is online")
        yield running


def tournament(league, *args):
    variables = {"KOSYAK_SERVER": league, "KOSYAK_API_KEY": KEY}
    return results_of("tournament", *args, "--turn-limit", 10, env=variables)


def test_remote_players_are_ranked_beside_local_bots_on_deals_of_their_own(league):
    with (
        laptop(league, "anya", f"{FAULTY}:takes_notes"),
        laptop(league, "boris", f"{FAULTY}:crashes") as boris,
    ):
        flags = "--players", 3, "--games", 6, "--move-timeout", 100, "--save", "out"
        results = tournament(league, "Аня=@anya", "@boris", "greedy", *flags)
        boris.expect("(faulty.py, line 16), and resigned")
    rows = {row["bot"]: (row["games"], row["forfeits"]) for row in results["bots"]}
    assert rows == {"Аня": (6, 0), "@boris": (6, 2), "greedy": (6, 0)} and not results["absent"]
    records = [Record.from_json(file.read_bytes()) for file in Path("out/games").iterdir()]
    assert len({record.verify().deal for record in records}) == 6


def test_an_offline_player_is_absent_and_can_play_the_rest_later(league):
    command = "@vera", "greedy", "random", "--games", 2, "--move-timeout", 5, "--save", "out"
    results = tournament(league, *command)
    assert (results["absent"], results["games"], results["forfeits"]) == (["@vera"], 2, [])
    assert {row["bot"] for row in results["bots"]} == {"greedy", "random"}
    with laptop(league, "vera", "greedy"):
        results = tournament(league, *command, "--resume")
    assert (results["absent"], results["games"]) == ([], 6)


def test_a_player_who_is_online_but_late_forfeits(league):
    source = """
        import time
        def play(view):
            time.sleep(3 * (view.seat == 0))
            return view.legal_moves[0]
        """
    with laptop(league, "grisha", write("slow.py", source)):
        results = tournament(league, "@grisha", "greedy", "--games", 2, "--move-timeout", 0.5)
    reasons = {(forfeit["bot"], forfeit["reason"]) for forfeit in results["forfeits"]}
    assert reasons == {("@grisha", "did not answer in 0.5 s")} and not results["absent"]


def test_a_league_needs_the_key():
    assert "needs the server's KOSYAK_API_KEY" in kosyak("tournament", "@anya", "greedy").stderr
