"""examples/chat_bot: two instances, a fake chat, and two replicas on one PostgreSQL."""

import json
import os
import queue
import random
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest

from kosyak.records import Record
from kosyak_client import Client
from kosyak_service.testing import running_server
from tests.harness.postgres import free_port
from tests.harness.tools import require
from tests.web.programs import ROOT, npm_install

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/chat_bot"
KEY = "the-bots-key"
USERS = ["Аня", "boris/2", "v e%ra", "grisha"]
TABLES = [USERS[:2], USERS[2:], USERS[1:3], USERS[::3], USERS[:3], USERS[1:]]


class Instance:
    def __init__(self, folder, **environment):
        folder.mkdir()
        self.folder, self.log, self.port = folder, folder.with_suffix(".log"), free_port()
        self._environment = os.environ | environment | {"PORT": str(self.port)}
        self.start()

    def start(self):
        command = [require("node"), EXAMPLE / "dist/bot.js"]
        with self.log.open("a") as log:
            options = {"cwd": self.folder, "env": self._environment, "stderr": log}
            self._process = subprocess.Popen(command, **options)

    def kill(self):
        self._process.kill()
        self._process.wait()


class Chat:
    """Shows each message once, and delivers each event twice."""

    def __init__(self):
        self.shown, self.instances = {}, []
        self._unread = queue.SimpleQueue()
        self._lock = threading.Lock()

    @contextmanager
    def serving(chat):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                chat._show(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()

    def _show(self, message):
        with self._lock:
            if self.shown.setdefault((message["user"], message["key"]), message) is message:
                self._unread.put(message)

    def next_message(self):
        """A turn that nobody announces stops its game, and pytest's timeout ends the wait."""
        return self._unread.get()

    def deliver(self, **event):
        """One copy goes to each instance, or to the other one if that does not take it."""
        for attempt in (0, 1):
            while not self._post(self.instances[attempt % 2], event):
                attempt += 1
                time.sleep(0.02)

    def _post(self, instance, event):
        with suppress(OSError, HTTPException):
            urlopen(f"http://127.0.0.1:{instance.port}", json.dumps(event).encode()).close()
            return True
        return False


def test_every_turn_is_announced_and_every_game_ends(postgres, tmp_path):
    subprocess.run([require("npm"), "run", "build"], cwd=npm_install(EXAMPLE), check=True)
    chat, choices = Chat(), random.Random(1)
    with ExitStack() as stack:
        flags = ("--store", postgres.new_database(), "--api-key", KEY)
        replicas = [stack.enter_context(running_server(*flags)) for _ in range(2)]
        environment = {
            "KOSYAK_SERVER": "ipv4:" + ",".join(replica.address for replica in replicas),
            "KOSYAK_API_KEY": KEY,
            "BOT_SECRET": "the-bots-secret",
            "CHAT_URL": stack.enter_context(chat.serving()),
        }
        for name in ("one", "other"):
            chat.instances.append(Instance(tmp_path / name, **environment))
            stack.callback(chat.instances[-1].kill)

        def move_while_no_instance_runs():
            """So only a cursor that was saved can lead to the next turn."""
            for instance in chat.instances:
                instance.kill()
            with Client(replicas[1].address, api_key=KEY) as client:
                game = client.poll_waiting_games().games[0]
                seat = client.seat_of(game.game_id, game.player_id_to_move)
                seat.play(seat.view().legal_moves[0], turn=game.turn)
            unannounced.add((game.player_id_to_move, f"{game.game_id}/{game.turn}"))
            for instance in chat.instances:
                instance.start()

        def the_service_config_hid_that():
            """It retries a poll on the other replica, but leaves streams and CreateGame to us."""
            failures = (one.log.read_text() + other.log.read_text()).splitlines()
            lost = [line for line in failures if "UNAVAILABLE" in line]
            assert not [line for line in lost if "Stream" not in line and "CreateGame" not in line]

        one, other = chat.instances
        mishaps = [replicas[0].kill, the_service_config_hid_that, one.kill, replicas[0].restart]
        mishaps += [replicas[1].kill, one.start, other.kill, replicas[1].restart]
        mishaps += [move_while_no_instance_runs]
        unannounced, results, presses = set(), {}, 0

        for number, (user, *others) in enumerate(TABLES):
            chat.deliver(id=f"challenge-{number}", user=user, challenge=others)
        chat.deliver(id="lonely", user=USERS[0], challenge=[])
        while len(results) < sum(map(len, TABLES)):
            message = chat.next_message()
            if message["key"].endswith("/result"):
                results[message["user"], message["key"]] = message["text"]
            elif message["buttons"]:
                presses += 1
                press = choices.choice(message["buttons"])["press"]
                if presses == 1:
                    chat.deliver(id="forged", user="a stranger", press=press)
                chat.deliver(id=f"press-{presses}", user=message["user"], press=press)
                if mishaps and presses % 10 == 0:
                    mishaps.pop(0)()

        with Client(replicas[0].address, api_key=KEY) as client:
            games = list(client.list_games())
            records = [Record.from_json(client.host(game.game_id).export()) for game in games]

    assert not mishaps
    assert sorted(list(game.player_ids) for game in games) == sorted(TABLES)
    turns = set()
    for game, record in zip(games, records, strict=True):
        assert record.verify().result.winners and {made.by for made in record.moves} == {"client"}
        turns |= {(game.player_ids[m.seat], f"{game.game_id}/{m.turn}") for m in record.moves}
        for seat, user in enumerate(game.player_ids):
            has_won = results[user, f"{game.game_id}/result"] == "You won!"
            assert has_won == (seat in game.result.winners)
    announced = {sent for sent, message in chat.shown.items() if message["buttons"]}
    assert announced | unannounced == turns
    assert "players" in chat.shown[USERS[0], "lonely"]["text"]
    assert ("a stranger", "forged") in chat.shown
    # A second copy of a press is no error. Only the press that the test overtook may be refused.
    assert sum(key.startswith("press-") for _, key in chat.shown) <= 1
    for instance in chat.instances:
        stored = {file.name.removesuffix(".new") for file in instance.folder.iterdir()}
        assert stored == {"waiting.cursor", "results.cursor"}
