"""Tournaments, by the command and by the function."""

import json
import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

from kosyak import bots
from kosyak.arena import contest
from kosyak.arena.schedule import tables_for
from kosyak.records import Record
from kosyak_cli.contest.names import for_files, shortened
from tests.cli.running import error_of, kosyak

FAULTY = Path(__file__).with_name("faulty.py")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("entrants", "players", "games"),
    [(2, 2, 1), (7, 2, 9), (5, 5, 20), (6, 3, 100), (7, 4, 20), (13, 5, 60), (30, 3, 30)],
)
def test_all_bots_play_equally_often_and_meet_about_as_often_as_asked(entrants, players, games):
    names = [f"bot{number}" for number in range(entrants)]
    tables = tables_for(names, players, games)
    assert {len(set(table)) for table in tables} == {players}
    played = Counter(bot for table in tables for bot in table)
    assert set(played) == set(names) and len(set(played.values())) == 1
    met = Counter(pair for table in tables for pair in combinations(sorted(table), 2))
    meetings = [players * met[pair] for pair in combinations(sorted(names), 2)]
    assert games <= sum(meetings) / len(meetings) <= games + 3 * players
    assert max(meetings) - min(meetings) <= (0 if players == 2 else 4 * players)


def test_a_tournament_ranks_a_class_and_saves_all_that_it_played():
    Path("<i>.py").write_text("raise ValueError('<script>')")
    entrants = "<i>.py:play", f"crash={FAULTY}:crashes", f"Аня={FAULTY}:chatters", "random"
    run = kosyak("tournament", *entrants, "--games", 20, "--seed", 0, "--save", "out")
    assert run.exit_code == 0
    lines = run.stdout.splitlines()
    assert [line.split()[:3] for line in lines[2:5]] == [
        ["1", "Аня", "40"],
        ["2", "random", "40"],
        ["3", "crash", "40"],
    ]
    assert (
        lines[5].startswith("<i>.py:play is last, because it did not load")
        and "<script>" in lines[5]
    )

    wins = Counter()
    for file in Path("out/games").iterdir():
        record = Record.from_json(file.read_bytes())
        (seat,) = record.verify().result.winners
        winner, loser = record.players[seat].name, record.players[1 - seat].name
        assert file.name.endswith(f"-{winner}-beat-{loser}.json")
        wins[winner, loser] += 1
    assert wins.total() == 60
    for row in json.loads(Path("out/results.json").read_text())["bots"]:
        assert row["against"] == {name: wins[row["bot"], name] / 20 for name in row["against"]}
        assert len(row["against"]) == 2

    logs = {log.stem: log.read_text() for log in Path("out/logs").iterdir()}
    assert set(logs["Аня"].split()) == {"thinking"} and "random" not in logs
    assert "Traceback" in logs["crash"] and "thinking" not in logs["crash"]
    page = Path("out/index.html").read_text("utf-8")
    assert page.count("<circle") == 3 and "&lt;script&gt;" in page
    assert "<script" not in page and "<i>" not in page

    again = kosyak("tournament", "random", "greedy", "--save", "out")
    assert "is there already" in error_of(again)
    assert not Path("out/.unfinished").exists()


def test_a_tournament_explains_what_it_cannot_play():
    assert "named twice" in kosyak("tournament", "greedy", "greedy").stderr
    assert "have the name 'a'" in kosyak("tournament", "a=greedy", "a=random").stderr
    assert "needs 3 bots" in kosyak("tournament", "greedy", "random", "--players", 3).stderr
    assert "no file 'x.py'" in error_of(kosyak("tournament", "greedy", "x.py:play"))


def test_long_names_keep_what_tells_them_apart():
    names = [f"/home/teacher/class/submissions/{who}/final/src/bot.py:play" for who in "AB"]
    names += [f"experiments/a_very_long_module_name.py:play_{how}" for how in ("fast", "slow")]
    short = list(shortened(names, 20).values())
    assert all(len(name) <= 20 for name in short)
    assert all(
        part in name for part, name in zip(["/A/", "/B/", "fast", "slow"], short, strict=True)
    )
    assert list(for_files(["Bot", "bot", "../bot", ".."]).values()) == [
        "Bot",
        "bot_2",
        "bot_3",
        "bot_4",
    ]


@pytest.mark.parametrize(
    "form",
    ["{}_1234_assignsubmission_file", "Submission to exercise 3 by {}", "{}/final/bot.py:play"],
)
def test_a_students_name_stays_wherever_it_stands(form):
    students = "Anna Ivanova", "Anna Petrova", "Константин Боря"
    names = [form.format(student) + "_a_second_attempt" * 2 for student in students]
    for short in (shortened(names, 28), for_files(names)):
        for student, name in zip(students, short.values(), strict=True):
            assert student.split()[1] in name and len(name) <= 28


def test_the_function_plays_the_games_of_the_command():
    flags = "--players", 3, "--games", 12, "--seed", "x", "--json"
    run = kosyak("tournament", "a=greedy", "b=random", "c=greedy", "d=random", *flags)
    state = random.getstate()
    callables = {"a": bots.greedy, "b": bots.random, "c": bots.greedy, "d": bots.random}
    standings = contest(callables, players=3, games=12, seed="x")
    assert random.getstate() == state
    assert [(name, row.win_rate, row.against) for name, row in standings.items()] == [
        (row["bot"], row["win_rate"], row["against"]) for row in json.loads(run.stdout)["bots"]
    ]


def test_the_function_compares_with_a_baseline_and_warns_of_a_forfeit():
    with pytest.warns(UserWarning, match="baseline forfeits a game: it raised ZeroDiv") as warned:
        rows = contest({"new": bots.greedy, "x": bots.random}, games=10, baseline=lambda _: 1 / 0)
    assert len(warned) == 1 and rows["baseline"].forfeits == 10
    assert rows["new"].gain == pytest.approx(rows["new"].win_rate) and rows["x"].gain is None
    with pytest.raises(TypeError, match="maps names to functions"):
        contest([bots.greedy, bots.random])
    with pytest.raises(ValueError, match="needs 2 bots"):
        contest({"alone": bots.greedy})
