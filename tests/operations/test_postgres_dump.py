"""The PostgreSQL backup and restore of docs/operations.md."""

import subprocess
from dataclasses import replace

from kosyak.bots import greedy
from kosyak.records import Record
from kosyak_client import Bot, Client
from kosyak_service.testing import running_server
from tests.harness.postgres import search_path
from tests.harness.tools import require


def test_a_game_goes_on_from_a_dump_of_a_live_database(new_store, tmp_path):
    pg_dump, pg_restore = (require(tool, search_path()) for tool in ("pg_dump", "pg_restore"))
    live, empty, dump = new_store("postgres"), new_store("postgres"), tmp_path / "kosyak.dump"
    with running_server("--store", live) as server, Client(server.address) as client:
        seat = client.create_game(["Anya", Bot("greedy")], dealer=1).seat(0)
        before = seat.view()
        subprocess.run([pg_dump, "--format=custom", f"--file={dump}", live], check=True)
        seat.run(greedy)

    restore = [pg_restore, "--single-transaction", "--no-owner", f"--dbname={empty}", dump]
    subprocess.run(restore, check=True)

    with running_server("--store", empty) as server, Client(server.address) as client:
        seat = client.seat(seat.game_id, seat.token)
        assert replace(seat.view(), connected=before.connected) == before
        assert seat.run(greedy) == Record.from_json(seat.export()).verify().result
