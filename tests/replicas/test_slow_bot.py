"""A bot is asked once a turn, whatever happens while it thinks."""

import asyncio
from contextlib import aclosing

import pytest

from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi, eventually
from tests.harness.cluster import running_cluster
from tests.harness.stores import query

pytestmark = [pytest.mark.slow, pytest.mark.timeout(120)]

HANDS = "7H 2C 9D", "8S 3C 4D"
SLOW = {"bot": "slow"}
BOT = """
import pathlib, time

def play(view):
    with pathlib.Path(__file__).with_name("asked").open("a") as asked:
        print(view.turn, file=asked)
    time.sleep(4)
    return view.legal_moves[0]
"""


class SlowBot:
    def __init__(self, folder):
        (folder / "bot.py").write_text(BOT)
        self.flags = "--bot", f"slow={folder}/bot.py:play"
        self._asked = folder / "asked"
        self._asked.touch()

    async def turns(self):
        return [int(turn) for turn in self._asked.read_text().split()]


@pytest.fixture
def bot(tmp_path):
    return SlowBot(tmp_path)


async def test_while_the_host_starts_and_stops_the_clock(bot):
    with running_server(*bot.flags) as server:
        async with GrpcApi(server.address) as api:
            game = await api.create(*HANDS, players=[SLOW, {}], turn_timeout={"seconds": 600})
            await eventually(bot.turns)
            for call in ("StartClock", "StopClock", "StartClock"):
                await game.ask(call, game.host)
            await game.wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1]


async def test_however_many_replicas_there_are_and_whoever_connects(postgres, bot):
    async with running_cluster(postgres, *bot.flags, replicas=3) as cluster:
        first, second, third = (replica.patient for replica in cluster.replicas)
        game = await first.create(*HANDS, players=[SLOW, {}])
        await eventually(bot.turns)
        for api in (first, second):
            await game.via(api).view(1)
        await game.via(third).wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1]


async def test_just_after_a_replica_has_taken_its_lane_back(postgres, bot):
    async with running_cluster(postgres, *bot.flags) as cluster:
        returning, stand_in = cluster.replicas
        game = await returning.patient.create(*HANDS, players=[{}, SLOW])

        async def has_taken_over():
            keepers = await query(cluster.url, "SELECT DISTINCT keeper FROM kosyak_lanes")
            return len(keepers) == 1 and keepers != [(0,)]

        # With a stream, the stand-in hears of the bot's turn before its next beat.
        async with aclosing(game.via(stand_in.api).stream()) as stream:
            await anext(stream)
            await asyncio.to_thread(returning.server.stop)
            await eventually(has_taken_over)
            await returning.restart()
            await game.move(0, 1, "7H")
            await game.wait_until(lambda view: view.turn > 2)
    assert (await bot.turns()).count(2) == 1
