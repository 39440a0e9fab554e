"""A store with a game of every kind, as a release left it, and what that release showed of them.

To pin one, start the release on a new store with the tests' API key and `--heartbeat 200ms`. Stop
it for a minute, so that the store has had an outage, and start it again. Then run
`python -m tests.data.every_kind ADDRESS STORE`. Never redo a pinned one.
"""

import asyncio
import json
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from google.protobuf.json_format import MessageToDict, ParseDict

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Game, GrpcApi
from tests.harness.feeds import read_feed
from tests.harness.stores import DAMAGE_IN_ANY_FORMAT, copy_to_postgres

HANDS = "7H 2C 9D", "8S 3C 4D"
HOUR, DAY = {"seconds": 3600}, {"seconds": 86_400}


class Pinned:
    def __init__(self, version):
        self.file = Path(__file__).with_name(f"every-kind-{version}.sqlite3")
        self.notes = json.loads(self.file.with_suffix(".json").read_text(encoding="utf-8"))

    async def copy_to(self, store):
        if store.startswith("postgresql://"):
            await copy_to_postgres(self.file, store)
        else:
            shutil.copyfile(self.file, store)
        return store

    def game(self, name, api=None):
        game_id, tokens = self.notes["games"][name]
        return Game(api, game_id, ParseDict(tokens, pb.CreateGameResponse()))


async def games_of_every_kind(api):
    three, ids = (*HANDS, "5H 6H KD"), {"player_ids": ["ann", "bob"], "labels": {"cup": "1"}}
    games = {
        "fresh": await api.create(host_data=ids),
        "live": await api.create(*HANDS, host_data=ids),
        "pile discarded": await api.create(*HANDS),
        "pile taken": await api.create("KH 2C", "8S 3C"),
        "open seat": await api.create(*HANDS, players=[{"open": True}, {"name": "Боря"}]),
        "clock not started": await api.create(*HANDS, turn_timeout=DAY),
        "clock started": await api.create(*HANDS, turn_timeout=DAY),
        "clocked move": await api.create(*HANDS, turn_timeout=DAY),
        "clock stopped": await api.create(*HANDS, turn_timeout=DAY),
        "waits for latecomers": await api.create(*HANDS, turn_timeout=DAY, show_up_timeout=HOUR),
        "wait stopped": await api.create(*HANDS, turn_timeout=DAY, show_up_timeout=HOUR),
        "bot to move": await api.create(
            *HANDS, players=[{"bot": "greedy"}, {}], bot_pace={"seconds": 60}
        ),
        "one of three resigned": await api.create(*three),
        "resigned": await api.create(*HANDS, host_data=ids),
        "aborted": await api.create(seed="a seed", rules={"joker_optional": True}),
        "played out": await api.create(rules={"turn_limit": 12}),
    }
    await games["live"].play("7H")
    await games["pile discarded"].play("7H 8S")
    await games["pile taken"].play("KH pass")
    for name in ("clock started", "clocked move", "clock stopped"):
        await games[name].ask("StartClock", API_KEY)
    for name in ("clock stopped", "wait stopped"):
        await games[name].ask("StopClock", API_KEY)
    await games["clocked move"].play("7H")
    await games["clocked move"].ask("ReplaceToken", API_KEY, seat=0)
    await games["one of three resigned"].ask("Resign", 2)
    await games["resigned"].play("7H")
    await games["resigned"].ask("Resign", 0)
    await games["aborted"].ask("AbortGame", API_KEY)
    await games["played out"].play_out()
    games["second at its table"] = await games["played out"].next(0)
    return games


async def all_shown_of(game):
    reply = await game.ask("GetGame", API_KEY, after_sequence=0)
    record = (await game.ask("ExportGame", API_KEY)).record if reply.game.result.reason else None
    return MessageToDict(reply), record


async def pin(address, store):
    async with GrpcApi(address) as api:
        games, notes = await games_of_every_kind(api), {"secret": str(uuid4())}
        notes["shown"] = {name: await all_shown_of(game) for name, game in games.items()}
        games["deleted"] = await api.create(*HANDS, idempotency_secret=notes["secret"])
        await games["deleted"].ask("DeleteGame", API_KEY)
        for damage in DAMAGE_IN_ANY_FORMAT:
            games[damage] = await api.create(*HANDS)
            await games[damage].play("7H 8S")
        notes["feed"] = [entry.cursor for entry in await read_feed(api)]
        notes["page"] = (await api.call(pb.ListGamesRequest(page_size=3), API_KEY)).next_page_token
    for game in games.values():
        game.created.ClearField("game")
    notes["games"] = {name: (game.id, MessageToDict(game.created)) for name, game in games.items()}
    with closing(sqlite3.connect(store)) as source:
        [(version,)] = source.execute("PRAGMA user_version")
        file = Path(__file__).with_name(f"every-kind-{version}.sqlite3")
        source.execute("VACUUM INTO ?", [str(file)])
    text = json.dumps(notes | {"time": time.time()}, ensure_ascii=False)
    file.with_suffix(".json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(pin(*sys.argv[1:]))
