"""What goes wrong. Each fault gets one replica as its victim, and is over when it returns."""

import asyncio
from contextlib import suppress

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused
from tests.harness.proxy import COMMIT, RESULTS_LOCK
from tests.soak.ledger import Span, now

FLOOD_LABELS = {"played": "by bots"}


async def kill(victim, cluster, ledger, random):
    await victim.restart()


async def pause(victim, cluster, ledger, random):
    async with victim.stopped():
        await asyncio.sleep(random.uniform(0.5, 7))


async def cut_commit(victim, cluster, ledger, random):
    await victim.proxy.lose_request(COMMIT)


async def cut_reply_to_commit(victim, cluster, ledger, random):
    await victim.proxy.lose_reply(COMMIT)


async def freeze_with_the_results_lock(victim, cluster, ledger, random):
    seconds = random.uniform(1, 8)
    freezing = asyncio.create_task(victim.proxy.freeze_after(RESULTS_LOCK))
    # The players may all be at the other replica, so this one gets a game to end.
    ending = asyncio.create_task(_bot_game(victim.patient, ledger))
    await freezing
    await asyncio.sleep(seconds)
    victim.proxy.thaw()
    await ending


async def slow_link(victim, cluster, ledger, random):
    victim.proxy.delay = 0.08
    await asyncio.sleep(random.uniform(3, 8))
    victim.proxy.delay = 0


async def false_clock(victim, cluster, ledger, random):
    victim.server.set_system_clock(random.choice([-3600, -60, -6, 6, 300, 3600]))
    await asyncio.sleep(random.uniform(2, 5))


async def crash_the_database(victim, cluster, ledger, random):
    await asyncio.to_thread(cluster.postgres.stop)
    await asyncio.to_thread(cluster.postgres.start)


async def fail_over(victim, cluster, ledger, random):
    began_at = now()
    backup = await cluster.back_up()
    await asyncio.sleep(random.uniform(0.2, 1.5))
    await asyncio.to_thread(cluster.postgres.stop)
    ledger.failovers.append(Span.since(began_at))
    await cluster.fail_over(backup)


async def flood(victim, cluster, ledger, random):
    api, game_ids = victim.api, list(ledger.games)[-200:]

    async def ignoring_refusals(call):
        with suppress(Refused):
            await call

    calls = [
        *(_bot_game(api, ledger) for _ in range(200)),
        *(api.call(pb.GetGameRequest(game_id=each), "a wrong token") for each in game_ids),
        *(api.call(pb.ListGamesRequest(), API_KEY) for _ in range(50)),
    ]
    await asyncio.gather(*map(ignoring_refusals, calls))


async def _bot_game(api, ledger):
    asked_at = now()
    game = await api.create(
        players=[{"bot": "random"}] * 2, rules={"turn_limit": 4}, host_data={"labels": FLOOD_LABELS}
    )
    ledger.games[game.id].dealt = Span.since(asked_at)


ALL = [
    kill,
    pause,
    cut_commit,
    cut_reply_to_commit,
    freeze_with_the_results_lock,
    slow_link,
    false_clock,
    crash_the_database,
    fail_over,
    flood,
]
TROUBLES = set(ALL) - {false_clock}
"""The faults after which a turn may run long."""
