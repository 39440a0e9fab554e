"""The image that .ci/container has built, run as an engine would run it.

A chroot shares this machine's network and process ids, so the servers get free ports.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from packaging.utils import canonicalize_name

from kosyak.bots import greedy
from kosyak.records import Record
from kosyak_client import BadToken, Bot, Client
from tests.harness.postgres import Postgres, free_port

IMAGE = "localhost/kosyak"
KEY = "the-key-of-the-image"


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


def image_config():
    return json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]


class Container:
    def __init__(self, volume, **environment):
        self.name = buildah("from", "--pull-never", IMAGE)
        self.config = image_config()
        [data] = self.config["Volumes"]
        # As an engine does, give the volume the owner and mode of the image's folder.
        folder = Path(buildah("mount", self.name) + data).stat()
        os.chown(volume, folder.st_uid, folder.st_gid)
        volume.chmod(folder.st_mode)
        # Or buildah 1.28 would mount a volume of its own in place of ours.
        buildah("config", f"--volume={data}-", self.name)
        settings = [f"--env={name}={value}" for name, value in environment.items()]
        self._run = ["buildah", "run", f"--volume={volume}:{data}", *settings, self.name, "--"]

    def run(self, *command):
        return subprocess.run([*self._run, *command], capture_output=True, text=True, timeout=120)

    def health(self):
        kind, *command = self.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return self.run(*command).returncode

    @contextmanager
    def serving(self):
        """Gives the server's `listening` line, and stops it with SIGTERM."""
        command = [*self._run, *self.config["Entrypoint"], *self.config["Cmd"]]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as engine:
            log = []
            for line in engine.stderr:
                log.append(line)
                if '"listening"' in line:
                    break
            else:
                pytest.fail(f"the server did not start: {log}")
            listening = json.loads(log[-1])
            server = psutil.Process(listening["pid"])
            try:
                # An engine signals only the process that it started.
                assert "buildah" in server.parent().exe()
                assert 0 not in (*server.uids(), *server.gids())
                yield listening
            finally:
                server.terminate()
                engine.communicate()
        assert engine.returncode == 0


def settings(**more):
    listen = f"127.0.0.1:{free_port()}"
    return {"KOSYAK_LISTEN": listen, "KOSYAK_HTTP": "127.0.0.1:0", "KOSYAK_API_KEY": KEY, **more}


def play_to_the_end(seat):
    assert seat.run(greedy) == Record.from_json(seat.export()).verify().result


def test_it_refuses_to_start_without_a_key(tmp_path):
    container = Container(tmp_path)
    refusal = container.run(*container.config["Entrypoint"], *container.config["Cmd"])
    assert refusal.returncode == 1
    assert "KOSYAK_API_KEY" in refusal.stderr


def test_it_serves_games_the_page_and_its_health(tmp_path):
    container = Container(tmp_path, **settings())
    assert container.health() == 1
    with container.serving() as server:
        assert container.health() == 0
        with urlopen(f"http://{server['http']}/") as page:
            assert page.headers.get_content_type() == "text/html"
            assert "Kosyak" in page.read().decode()
        with Client(server["grpc"]) as stranger, pytest.raises(BadToken):
            stranger.create_game(["Anya", "Boris"])
        with Client(server["grpc"], api_key=KEY) as client:
            play_to_the_end(client.create_game(["Anya", Bot("strong")]).seat(0))


def test_its_own_addresses_are_those_of_ipv4_and_ipv6(tmp_path):
    defaults = dict(entry.split("=", 1) for entry in image_config()["Env"])
    hosts = {name: defaults[name].rpartition(":")[0] for name in ("KOSYAK_LISTEN", "KOSYAK_HTTP")}
    addresses = {name: f"{host}:{free_port()}" for name, host in hosts.items()}
    container = Container(tmp_path, **settings(**addresses, KOSYAK_METRICS="[::]:0"))
    with container.serving() as server:
        assert container.health() == 0
        for host in ("127.0.0.1", "[::1]"):
            grpc, http, metrics = (
                f"{host}:{server[transport].rpartition(':')[2]}"
                for transport in ("grpc", "http", "metrics")
            )
            with Client(grpc, api_key=KEY) as client:
                client.create_game(["Anya", "Boris"])
            for url in (f"http://{http}/healthz", f"http://{metrics}/metrics"):
                with urlopen(url) as page:
                    assert page.status == 200


def test_all_that_it_installs_is_pinned(tmp_path):
    lines = Path("deploy/constraints.txt").read_text().splitlines()
    installed = Container(tmp_path).run("pip", "freeze", "--exclude", "kosyak").stdout.split()
    assert installed
    pins = {line.split()[0] for line in lines}
    for name, version in (each.split("==") for each in installed):
        assert f"{canonicalize_name(name)}=={version}" in pins


def test_a_game_outlives_its_container(tmp_path):
    first = Container(tmp_path, **settings())
    with first.serving() as server, Client(server["grpc"], api_key=KEY) as client:
        seat = client.create_game(["Anya", "Boris"], dealer=1).seat(0)
        seat.play(seat.view().legal_moves[0], turn=1)
        before = seat.view()
        assert first.run("kosyak", "backup", "/data/backup.db").returncode == 0
    buildah("rm", first.name)
    assert (tmp_path / "backup.db").exists()

    with Container(tmp_path, **settings()).serving() as server, Client(server["grpc"]) as client:
        seat = client.seat(seat.game_id, seat.token)
        assert seat.view() == before
        seat.resign()
        assert seat.wait().winners == (1,)


def test_two_replicas_share_postgresql(tmp_path):
    with Postgres() as postgres:
        store = postgres.new_database()
        with (
            Container(tmp_path, **settings(KOSYAK_STORE=store)).serving() as first,
            Container(tmp_path, **settings(KOSYAK_STORE=store)).serving() as second,
            Client(first["grpc"], api_key=KEY) as creator,
            Client(second["grpc"]) as player,
        ):
            seat = creator.create_game(["Anya", Bot("greedy")]).seat(0)
            play_to_the_end(player.seat(seat.game_id, seat.token))
    assert not list(tmp_path.iterdir())
