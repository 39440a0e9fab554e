"""A store of each format, with calls and the replies that its own release gave to them."""

import json
import shutil
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from kosyak.v1 import kosyak_pb2 as pb
from tests.data.make_store import first_reply
from tests.harness.clock import ManualClock
from tests.harness.servers import server_in_this_process
from tests.harness.stores import copy_to_postgres, query

DATA = Path(__file__).parents[1] / "data"
PINNED = range(1, len([*DATA.glob("store-*.sqlite3")]) + 1)


def corrected(reply):
    """Release 0.1.0 wrongly kept a deleted game's hands in the feed."""
    for entry in reply.get("entries", ()):
        if entry["game"].get("deleted"):
            entry["game"]["result"].pop("hands", None)
    return reply


def holds(reply, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        return all(key in reply and holds(reply[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(reply) == len(expected) and all(map(holds, reply, expected))
    if isinstance(expected, str) and '"kosyak-record"' in expected:
        return holds(json.loads(reply), json.loads(expected))
    return reply == expected


@pytest.mark.parametrize("version", PINNED)
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_an_earlier_store_opens_whole(kind, version, new_store, tmp_path):
    store = str(shutil.copyfile(DATA / f"store-{version}.sqlite3", tmp_path / "copy.db"))
    if kind == "postgres":
        await copy_to_postgres(Path(store), store := new_store(kind))
    calls = (DATA / f"store-{version}.calls.jsonl").read_text(encoding="utf-8").splitlines()
    async with server_in_this_process(store, "grpc", ManualClock()) as api:
        for call in map(json.loads, calls):
            request = ParseDict(call["request"], getattr(pb, f"{call['method']}Request")())
            reply = MessageToDict(await first_reply(api, request, call["token"]))
            assert holds(reply, corrected(call["reply"])), call["method"]
    assert len(calls) >= 8


async def test_todays_format_is_pinned(new_store):
    async with server_in_this_process(store := new_store("sqlite"), "grpc", ManualClock()):
        assert await query(store, "PRAGMA user_version") == [(PINNED[-1],)]
