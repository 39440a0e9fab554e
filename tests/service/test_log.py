"""Whatever happens to the log, games go on."""

import json
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from kosyak_client import Client
from tests.cli.running import KOSYAK
from tests.harness.probes import metric

DROPPED = "kosyak_log_lines_dropped_total"


@contextmanager
def server_with_a_pipe():
    flags = ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--store", "memory"]
    command = [*KOSYAK, "serve", *flags, "--new-games-burst", "100000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            addresses = json.loads(process.stderr.readline())
            with Client(addresses["grpc"], retry_for=0) as client:
                yield process, client, SimpleNamespace(metrics_address=addresses["metrics"])
        finally:
            process.kill()


def create_games_until_lines_are_dropped(client, server):
    for games in range(100, 20_000, 100):
        for _ in range(100):
            client.create_game(["Аня", "Борис"])
        if metric(server, DROPPED):
            return games
    pytest.fail("no line was dropped")


@pytest.mark.parametrize("is_closed", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_log_that_nobody_reads_stops_neither_games_nor_the_exit(is_closed):
    with server_with_a_pipe() as (process, client, server):
        if is_closed:
            process.stderr.close()
        create_games_until_lines_are_dropped(client, server)
        process.terminate()
        assert process.wait(60) == 0


@pytest.mark.slow
def test_a_reader_who_comes_back_learns_how_many_lines_are_missing():
    with server_with_a_pipe() as (process, client, server):
        games = create_games_until_lines_are_dropped(client, server)
        read = 0
        while "count" not in (entry := json.loads(process.stderr.readline())):
            read += entry["event"] == "game started"
        assert entry["event"] == "log lines were dropped"
        assert entry["count"] == metric(server, DROPPED) >= games - read > 0
