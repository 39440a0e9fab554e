"""Whatever happens to the log, games go on."""

import json
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from kosyak_client import Client
from kosyak_service._observe import logs
from tests.harness.probes import metric

# Lets a few lines wait instead of thousands, so that the test is quick.
PROGRAM = f"import {logs.__name__} as logs, kosyak_cli.main as cli\n"
PROGRAM += "logs._MOST_LINES_WAITING = 20; cli.main()"
DROPPED = "kosyak_log_lines_dropped_total"


@contextmanager
def server_with_a_pipe():
    flags = ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--store", "memory"]
    command = [sys.executable, "-c", PROGRAM, "serve", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as process:
        try:
            addresses = json.loads(process.stderr.readline())
            with Client(addresses["grpc"], retry_for=0) as client:
                yield process, client, SimpleNamespace(metrics_address=addresses["metrics"])
        finally:
            process.kill()


def create_games(client):
    for _ in range(100):
        client.create_game(["Аня", "Борис"])


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_log_that_nobody_reads_stops_neither_games_nor_the_exit(is_closed):
    with server_with_a_pipe() as (process, client, server):
        if is_closed:
            process.stderr.close()
        create_games(client)
        assert metric(server, DROPPED) > 0
        process.terminate()
        assert process.wait(60) == 0


def test_a_reader_who_comes_back_learns_how_many_lines_are_missing():
    with server_with_a_pipe() as (process, client, server):
        create_games(client)
        read = 0
        while "count" not in (entry := json.loads(process.stderr.readline())):
            read += entry["event"] == "game started"
        assert entry["event"] == "log lines were dropped"
        assert entry["count"] == metric(server, DROPPED) >= 100 - read > 0
