"""A bot is asked once a turn, whatever happens while it thinks."""

import asyncio

import pytest

from kosyak_service.testing import running_server
from tests.harness.api import GrpcApi, eventually
from tests.harness.clock import ManualClock
from tests.harness.cluster import running_cluster
from tests.harness.servers import server_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.timeout(120)]

HANDS = "7H 2C 9D", "8S 3C 4D"
SLOW = {"bot": "slow"}
BOT = """
import pathlib, time

def play(view):
    with pathlib.Path(__file__).with_name("asked").open("a") as asked:
        print(view.turn, file=asked)
    time.sleep(6)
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
        game = await first.create(*HANDS, players=[SLOW, {}], turn_timeout={"seconds": 600})
        await eventually(bot.turns)
        for api in (second, first):
            await game.via(api).view(1)
        await game.via(third).wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1]


async def test_by_one_of_the_replicas_that_outlive_its_own(postgres, bot):
    async with running_cluster(postgres, *bot.flags, replicas=3) as cluster:
        dying, other, _ = cluster.replicas
        game = await dying.patient.create(*HANDS, players=[SLOW, {}])
        await eventually(bot.turns)
        await asyncio.to_thread(dying.server.kill)
        await game.via(other.patient).wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1, 1]


async def test_and_by_another_replica_if_its_process_keeps_failing(postgres, bot, tmp_path):
    (tmp_path / "broken.py").write_text("import os\ndef play(view): os._exit(1)")
    store, broken = ("--store", postgres.new_database()), f"slow={tmp_path}/broken.py:play"
    with running_server(*store, "--bot", broken) as ill, running_server(*store, *bot.flags):
        async with GrpcApi(ill.address) as api:
            game = await api.create(*HANDS, players=[SLOW, {}])
            await game.wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1]


async def test_during_its_pace_and_not_after_it(bot):
    clock = ManualClock()
    async with server_in_this_process("memory", "grpc", clock, *bot.flags) as api:
        game = await api.create(*HANDS, players=[SLOW, {}], bot_pace={"seconds": 60})
        # No time passes on the server's clock while the bot is asked.
        await eventually(bot.turns)
        await game.ask("ReplaceToken", game.host, seat=1)
        await clock.advance(60)
        await game.wait_until(lambda view: view.turn == 2)
    assert await bot.turns() == [1]
