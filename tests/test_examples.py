import os
import re
import subprocess
import sys
from pathlib import Path

from kosyak_service.testing import running_server
from tests.harness.tools import require

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(example, *arguments, cwd=None, **environment):
    interpreter = "bash" if example.endswith(".sh") else sys.executable
    command = [interpreter, EXAMPLES / example, *arguments]
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_random_bot(server):
    assert re.fullmatch(r"I (won|lost) \(\w+\)\n", run("random_bot.py", server.address))


def test_many_tables(server):
    output = run("many_tables.py", server.address, "30")
    assert sum(map(int, re.findall(r"won (\d+)", output))) == 30


def test_spectator(server):
    *moves, end = run("spectator.py", server.address).splitlines()
    assert [int(line.partition(":")[0]) for line in moves] == list(range(1, len(moves) + 1))
    assert moves and "won by [" in end


def test_portal_counts_each_game_once_across_its_own_restart(tmp_path):
    with running_server("--api-key", "key") as server:
        for runs in (1, 2):
            board = run("portal.py", server.address, cwd=tmp_path, KOSYAK_API_KEY="key")
            scores = re.findall(r"([\d.]+) of (\d+)", board)
            assert [int(games) for _, games in scores] == [2 * runs] * 3
            assert sum(float(points) for points, _ in scores) == 3 * runs


def test_grpcurl(server):
    require("grpcurl"), require("jq")
    *moves, end = run("grpcurl_game.sh", server.address).splitlines()
    assert moves and re.fullmatch(r'Over {"reason":"END_REASON_\w+","winners":\[[\d,]+\]}', end)
