import json
import random
import sys
from collections import Counter
from pathlib import Path

import pytest

from kosyak.arena.intervals import interval, paired_interval
from kosyak.arena.schedule import Plan
from kosyak.bots.programs.loading import BotError, load_bot
from kosyak.engine import Rules
from kosyak.records import Record
from tests.cli.running import error_of, kosyak, kosyak_process

FAULTY = Path(__file__).with_name("faulty.py")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def results(*args):
    run = kosyak("arena", "--json", "--jobs", 1, "--seed", 0, *args)
    assert run.exit_code == 0, run.output
    return json.loads(run.stdout)


def scores(*args):
    return [(bot["win_rate"], bot["interval"]) for bot in results(*args)["bots"]]


def test_every_bot_plays_every_hand_and_meets_every_neighbour():
    fixtures = [f for pair in Plan([("a", "b", "c")] * 10, "seed", Rules()).pairs() for f in pair]
    hands = Counter(
        (bot, hand) for f in fixtures for bot, hand in zip(f.bots, f.start().hands, strict=True)
    )
    assert len(hands) == 90 and len({hand for _, hand in hands}) == 30
    assert len({fixture.bots for fixture in fixtures}) == 6


def test_a_seed_fixes_the_results_however_the_games_are_run(server):
    table = "greedy", "random", "strong", "--games", 3, "--turn-limit", 30
    alone = scores(*table)
    assert scores(*table, "--server", server.address) == alone
    assert sum(rate for rate, _ in alone) == pytest.approx(1)

    table = "greedy", "random", "--games", 30
    assert scores(*table) == scores(*table, "--jobs", 2) != scores(*table, "--seed", "other")


def test_json_stays_clean_when_a_bot_prints():
    bot = f"{FAULTY}:chatters"
    run = kosyak_process("arena", bot, "random", "random", "--games", 4, "--jobs", 1, "--json")
    report = json.loads(run.stdout)
    assert b"thinking" in run.stderr
    assert list(report)[:6] == ["seed", "games", "deals", "rules", "bots", "forfeits"]
    assert (report["games"], report["deals"], report["forfeits"]) == (6, 2, [])
    assert [(row["bot"], row["seats"]) for row in report["bots"]] == [(bot, 1), ("random", 2)]


@pytest.mark.parametrize(
    ("bot", "others", "on_server", "reason"),
    [
        ("crashes", 1, False, "raised ValueError: [red]no\x1b[2J (faulty.py, line 16)"),
        ("cheats", 2, False, "answered '1X', but the legal moves were "),
        ("dies", 2, False, "ended its process with code 3"),
        ("hangs", 1, False, "did not answer in 1 s (faulty.py, line 22)"),
        ("dies", 2, True, "ended its process with code 3"),
    ],
)
def test_a_failing_bot_forfeits_that_game_only(bot, others, on_server, reason, server):
    options = ["--move-timeout", 1] if bot == "hangs" else []
    options += ["--server", server.address] if on_server else []
    report = results(f"{FAULTY}:{bot}", *["greedy"] * others, "--games", 2, *options)
    (forfeit,) = report["forfeits"]
    assert forfeit["reason"].startswith(reason)
    assert [row["forfeits"] for row in report["bots"]] == [1, 0]

    record = Record.from_json(Path(forfeit["record"]).read_bytes())
    (resignation,) = (move for move in record.moves if move.move is None)
    assert (resignation.seat, resignation.turn) == (forfeit["seat"], forfeit["turn"])
    assert forfeit["seat"] == 0 and 0 not in record.verify().result.winners


def test_the_table_counts_seats_only_if_a_bot_has_several():
    assert "seats" not in kosyak("arena", "greedy", "random", "--games", 2).stdout
    assert "seats" in kosyak("arena", "greedy", "random", "random", "--games", 3).stdout


def test_the_table_says_why_in_plain_text_and_the_game_replays():
    shown = kosyak("arena", f"{FAULTY}:crashes", "greedy", "--games", 2, "--jobs", 1).stdout
    assert "raised ValueError: [red]no?[2J" in shown
    command = shown.splitlines()[-1].split()
    assert command[:2] == ["kosyak", "replay"]
    assert "resign" in kosyak(*command[1:]).stdout


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("clever", "is not a bot: name one of random, greedy, "),
        ("absent.py:play", "there is no file 'absent.py'"),
        ("absent:play", "No module named 'absent'"),
        (f"{FAULTY}:play", "has no function 'play'"),
        (f"{FAULTY}:waits", "is async"),
        ("broken.py:play", "raised SyntaxError"),
    ],
)
def test_a_bot_that_cannot_be_loaded_is_explained(name, complaint, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path[:])
    Path("broken.py").write_text("def play(")
    with pytest.raises(BotError, match=complaint):
        load_bot(name)


def test_bad_input_gets_one_line():
    assert "'clever' is not a bot" in error_of(kosyak("arena", "clever", "greedy", "--jobs", 1))
    assert "2 to 5 bots" in kosyak("arena", "greedy").stderr


@pytest.mark.parametrize("deals", [5, 100])
@pytest.mark.parametrize("rate", [0.3, 0.5, 0.95])
@pytest.mark.parametrize("games_alike", [False, True])
def test_the_interval_holds_the_true_rate_19_times_in_20(deals, rate, games_alike):
    """With `games_alike`, a deal's games all end one way, so counting games would be too bold."""

    def deal():
        games = 1 if games_alike else 4
        return sum(random.random() < rate for _ in range(games)) / games

    intervals = [interval([deal() for _ in range(deals)]) for _ in range(500)]
    assert sum(low <= rate <= high for low, high in intervals) >= 0.93 * 500


def test_the_interval_narrows_when_rotation_cancels_luck():
    assert interval([0, 1] * 50) == pytest.approx((0.403, 0.597), abs=0.002)  # Wilson's, 50 in 100
    assert interval([0.5] * 100) == pytest.approx((0.486, 0.514), abs=0.002)
    assert interval([1] * 100) == pytest.approx((0.963, 1), abs=0.002)


def paired_coverage(deals, new, old, alike, runs):
    """How often the interval holds `new - old`. A share `alike` of games has the same luck."""

    def game():
        luck = random.random()
        return (luck < new) - ((luck if random.random() < alike else random.random()) < old)

    runs_ = ([(game() + game()) / 2 for _ in range(deals)] for _ in range(runs))
    return sum(low <= new - old <= high for low, high in map(paired_interval, runs_)) / runs


@pytest.mark.parametrize("deals", [5, 100])
@pytest.mark.parametrize(("new", "old"), [(0.5, 0.5), (0.52, 0.5), (0.7, 0.4), (0.98, 0.05)])
@pytest.mark.parametrize("alike", [0, 1])
def test_the_paired_interval_holds_the_true_gain_19_times_in_20(deals, new, old, alike):
    assert paired_coverage(deals, new, old, alike, 400) >= 0.93


def test_the_paired_interval_is_not_needlessly_wide():
    assert paired_coverage(300, 0.6, 0.5, 0, 300) <= 0.985


def test_a_baseline_plays_the_same_games_with_the_same_luck():
    report = results("new=greedy", "random", "--baseline", "greedy", "--games", 20)
    new, _, old = report["bots"]
    assert (new["gain"], new["win_rate"], old["bot"]) == (0, old["win_rate"], "greedy")
    assert report["games"] == old["games"] == 20

    shown = kosyak(
        "arena", "casual", "random", "--baseline", "random", "--games", 40, "--seed", 0
    ).stdout
    assert "Against random (baseline) on the same deals, casual gains +" in shown
    assert "It is better." in shown
    assert "own name" in kosyak("arena", "greedy", "greedy", "--baseline", "random").stderr
