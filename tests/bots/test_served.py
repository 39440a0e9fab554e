"""An operator's bots, on a real server."""

import json
import re
import shlex
import sys
import time
from datetime import timedelta
from pathlib import Path
from urllib.request import Request, urlopen

import psutil
import pytest

from kosyak.bots import BUILT_IN, greedy
from kosyak.records import Record
from kosyak_client import Bot, Client, InvalidRequest
from kosyak_service.testing import running_server
from tests.cli.running import kosyak, kosyak_process

FAULTY = Path(__file__).with_name("faulty.py")
KEY = "the-secret-key"
BOTS = """
import atexit, json, os, pathlib, sys, time
from kosyak.bots import greedy

here = pathlib.Path(__file__).parent

def spies(view):
    print("I hold", view.hand)
    seen = {"environment": dict(os.environ), "arguments": sys.orig_argv, "pid": os.getpid()}
    (here / "seen").write_text(json.dumps(seen))
    atexit.register((here / "hook").touch)
    return greedy(view)

def crashes(view):
    raise ValueError(f"I hold {view.hand}")

def hangs_on_a_queen(view):
    if "QH" in view.hand:
        (here / "hung").touch()
        time.sleep(600)
    return greedy(view)

def dies_on_a_queen(view):
    if "QH" in view.hand and not (here / "mended").exists():
        os._exit(1)
    return greedy(view)
"""
COMMAND = """
import json, sys
for line in sys.stdin:
    print(json.loads(line)["legal_moves"][0])
"""
# The bot, in seat 0, has a choice on its first turn.
DEAL = {"hands": ["QH 2C 5D", "8S 9S"], "dealer": 1}


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


def wait_for(condition):
    while not condition():
        time.sleep(0.05)


def test_an_operators_bot_is_listed_and_plays_and_gets_no_secret(bots, tmp_path, monkeypatch):
    (tmp_path / "command.py").write_text(COMMAND)
    command = f"line=cmd:{sys.executable} {tmp_path / 'command.py'}"
    for name, value in {"PGPASSWORD": KEY, "KOSYAK_API_KEY": KEY, "BOT_DEPTH": "3"}.items():
        monkeypatch.setenv(name, value)
    flags = "--bot", f"Аня={bots}:spies", "--bot", command, "--http", "127.0.0.1:0"
    with running_server(*flags, "--api-key", KEY) as server:
        with Client(server.address, api_key=KEY) as client:
            assert client.list_bots() == [*map(Bot, BUILT_IN), Bot("Аня"), Bot("line")]
            table = client.create_game([Bot("Аня"), Bot("line")], **DEAL)
            assert table.wait().winners
            assert Record.from_json(table.export()).players[0].bot == "Аня"
            client.create_game(["a", "b"]).change_seat(1, Bot("line"))
            with pytest.raises(InvalidRequest, match=r"greedy, .*, Аня, line"):
                client.create_game(["a", Bot("Боря")])
        url = f"http://{server.http_address}/kosyak.v1.KosyakService/ListBots"
        listed = json.load(urlopen(Request(url, b"{}", {"content-type": "application/json"})))
        assert listed["bots"][0] == {"name": "random", "builtIn": True}
        assert not listed["bots"][-1].get("builtIn")
        seen = json.loads((tmp_path / "seen").read_text())
        assert KEY not in str(seen) and seen["environment"]["BOT_DEPTH"] == "3"
        assert server.stop() == 0
    assert "I hold" not in server.log and not psutil.pid_exists(seen["pid"])
    assert (tmp_path / "hook").exists()


def test_a_bug_ends_its_own_game_and_a_dead_process_only_delays_it(bots, tmp_path):
    flags = "--bot", f"crashes={bots}:crashes", "--bot", f"dies={bots}:dies_on_a_queen"
    with running_server(*flags) as server, Client(server.address) as client:
        buggy = client.create_game([Bot("crashes"), Bot("greedy")], **DEAL)
        delayed = client.create_game([Bot("dies"), Bot("greedy")], **DEAL)
        wait_for(lambda: "a bot has to wait" in server.log)
        other = client.create_game([Bot("dies"), Bot("greedy")], hands=["3H 9C", "6S"], dealer=1)
        assert other.wait().winners and delayed.view().turn == 1
        (tmp_path / "mended").touch()
        assert delayed.wait().winners
        assert not buggy.wait().winners and buggy.view().abort_cause == "fault"
        (record := tmp_path / "game.json").write_text(buggy.export())
    assert "raised ValueError (bots.py, line 15)" in server.log and "QH" not in server.log
    hint = re.search("kosyak (ask .*)", kosyak("ask", f"crashes={bots}:crashes", record).stdout)
    assert "raised ValueError: I hold" in kosyak(*shlex.split(hint[1])).stderr


def test_a_game_that_hangs_the_bot_is_set_apart_from_its_others(bots, tmp_path):
    flags = "--bot", f"hangs={bots}:hangs_on_a_queen"
    with running_server(*flags) as server, Client(server.address) as client:
        client.create_game([Bot("hangs"), Bot("greedy")], **DEAL)
        wait_for((tmp_path / "hung").exists)
        (tmp_path / "hung").unlink()
        players, deal = [Bot("hangs"), Bot("greedy")], {"hands": ["3H", "6S"], "dealer": 1}
        assert client.create_game(players, **deal).wait().winners
        wait_for((tmp_path / "hung").exists)  # It is asked again, in the spare process.
        assert client.create_game(players, **deal).wait().winners
        assert server.log.count("a bot has to wait") == 1
    assert "held up its other games" in server.log


def test_a_bot_that_keeps_notes_sees_each_turn_once_even_across_a_restart(tmp_path):
    flags = "--store", str(tmp_path / "games.db"), "--bot", f"own={FAULTY}:takes_notes"
    with running_server(*flags) as server, Client(server.address) as client:
        tables = [client.create_game([Bot("own"), Bot("own"), Bot("greedy")]) for _ in range(3)]
        seat = client.create_game(["Аня", Bot("own")], seed="notes").seat(0)
        for view in (update.view for update in seat.updates()):
            if view.turn > 12:
                break
            if view.legal_moves:
                seat.play(greedy(view), turn=view.turn)
        assert all(table.wait().winners for table in tables)
    with running_server(*flags) as server, Client(server.address) as client:
        assert client.seat(seat.game_id, seat.token).run(greedy).winners


def test_a_game_waits_through_a_restart_without_its_bot(tmp_path):
    store, bot = ("--store", str(tmp_path / "games.db")), ("--bot", "own=greedy")
    with running_server(*store, *bot) as server, Client(server.address) as client:
        seat = client.create_game(["Аня", Bot("own")], **DEAL).seat(0)
    with running_server(*store) as server, Client(server.address) as client:
        seat = client.seat(seat.game_id, seat.token)
        seat.play("QH", turn=1)
        wait_for(lambda: "a bot that this server lacks" in server.log)
        assert (seat.view().turn, seat.view().result) == (2, None)
    with running_server(*store, *bot) as server, Client(server.address) as client:
        seat = client.seat(seat.game_id, seat.token)
        assert seat.run(greedy).winners
        Record.from_json(seat.export()).verify()


def test_a_game_whose_bot_never_comes_back_expires(tmp_path):
    store = "--store", str(tmp_path / "games.db")
    with running_server(*store, "--bot", "own=greedy") as server, Client(server.address) as client:
        seat = client.create_game(["Аня", Bot("own")], **DEAL).seat(0)
    with running_server(*store) as server, Client(server.address) as client:
        seat = client.seat(seat.game_id, seat.token)
        seat.play("QH", turn=1)
        server.advance(timedelta(days=7))
        assert not seat.wait().winners and seat.view().abort_cause == "idle"


def test_a_replica_that_has_the_bot_moves_for_one_that_lacks_it(postgres):
    store = "--store", postgres.new_database()
    with (
        running_server(*store, "--bot", "own=greedy") as having,
        running_server(*store) as lacking,
        Client(having.address) as one,
        Client(lacking.address) as other,
    ):
        seat = one.create_game(["Аня", Bot("own")], hands=["7H 2C", "KS"], dealer=1).seat(0)
        assert other.seat(seat.game_id, seat.token).run(greedy).winners == (0,)
        assert "a bot that this server lacks" in lacking.log


@pytest.mark.parametrize(
    ("bot", "complaint"),
    [
        ("bot.py:play", "needs a name"),
        ("strong=greedy", "has that name already"),
        ("mine=absent.py:play", "--bot mine: there is no file 'absent.py'"),
    ],
)
def test_a_server_with_a_wrong_bot_does_not_start(bot, complaint):
    flags = "--listen", "127.0.0.1:0", "--store", "memory"
    run = kosyak_process("serve", *flags, env={"KOSYAK_BOT": f"ok=greedy\n{bot}\n"}, text=True)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert complaint in line
