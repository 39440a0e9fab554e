"""A store of each format, with calls and the replies that its own release gave to them."""

import json
import shutil
import sqlite3
from contextlib import aclosing, closing
from pathlib import Path

import asyncpg
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from kosyak.v1 import kosyak_pb2 as pb
from kosyak_service._store.schema import MIGRATIONS
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process

DATA = Path(__file__).parents[1] / "data"


async def copy_to_postgres(file, version, url):
    target = await asyncpg.connect(url)
    await target.execute(
        f"{''.join(MIGRATIONS[:version])} CREATE TABLE kosyak_schema AS SELECT {version} AS version"
    )
    with closing(sqlite3.connect(file)) as source:
        for name in ("tables", "games", "events", "tags", "results"):
            rows = source.execute(f"SELECT * FROM kosyak_{name}").fetchall()
            await target.copy_records_to_table(f"kosyak_{name}", records=rows)
    await target.close()


def holds(reply, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        return all(key in reply and holds(reply[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(reply) == len(expected) and all(map(holds, reply, expected))
    return reply == expected


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_an_earlier_store_opens_whole(kind, version, new_store, tmp_path):
    store = str(shutil.copyfile(DATA / f"store-{version}.sqlite3", tmp_path / "copy.db"))
    if kind == "postgres":
        await copy_to_postgres(store, version, store := new_store(kind))
    calls = (DATA / f"store-{version}.calls.jsonl").read_text(encoding="utf-8").splitlines()
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        for call in map(json.loads, calls):
            request = ParseDict(call["request"], getattr(pb, f"{call['method']}Request")())
            if call["method"].startswith("Stream"):
                async with aclosing(api.stream(request, call["token"])) as stream:
                    reply = await anext(stream)
            else:
                reply = await api.call(request, call["token"])
            assert holds(MessageToDict(reply), call["reply"]), call["method"]
    assert len(calls) == 8
