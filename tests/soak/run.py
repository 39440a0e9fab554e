"""One soak from start to end: load and faults, then quiet, then the check."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY, Refused, eventually
from tests.harness.cluster import running_cluster
from tests.harness.load import Persistent
from tests.soak import faults
from tests.soak.backend import Announcer, PostalTable, follow_results
from tests.soak.checker import Checker
from tests.soak.clocked import CLOCKED_LABELS, ClockedTable, DeletedTable
from tests.soak.ledger import Ledger, Span, now
from tests.soak.links import Link
from tests.soak.players import LiveTable

# Only to end a wait that is in vain.
_PATIENCE_SECONDS = 180
_POSTAL_TABLES = 8
# Each replica's, by the seats that answer. The turns of the others run long through most faults.
_CLOCKED_TABLES = [{0}, {0}, {0}, {0, 1}, {0, 1}]


@dataclass(frozen=True)
class Plan:
    """The soak goes through all its faults in a shuffled round, until both goals are met."""

    seed: int = 1
    seconds: float = 60
    moves: int = 0
    tables: int = 100
    calm_moves: int = 1000
    """How many moves must be acknowledged between two faults."""
    has_clocks: bool = True
    faults: tuple = tuple(faults.ALL)


@dataclass
class Report:
    counts: dict
    faults: Counter
    lost_in_failovers: Counter
    problems: list


async def soak(postgres, plan, tell=lambda line: None):
    flags = "--heartbeat", "5s", "--log-level", "warning"
    async with running_cluster(postgres, *flags, false_clocks=True) as cluster:
        return await _Soak(cluster, plan, tell).run()


class _Soak:
    def __init__(self, cluster, plan, tell):
        self._cluster, self._plan, self._tell = cluster, plan, tell
        self._api = Persistent(*(replica.api for replica in cluster.replicas))
        self._ledger, self._struck = Ledger(), Counter()
        self._began = time.monotonic()

    async def run(self):
        ledger = self._ledger
        try:
            await self._play()
        except* TimeoutError:
            ledger.problems.append(("stuck", f"no progress for {_PATIENCE_SECONDS} s"))
        seconds = round(time.monotonic() - self._began)
        self._tell("checking")
        # With empty caches, every answer comes from the store.
        await asyncio.gather(*(replica.restart() for replica in self._cluster.replicas))
        checker = Checker(self._api, ledger)
        await checker.check()
        counts = {
            "seconds of play": seconds,
            "seconds that failovers could lose": sum(b - a for a, b in ledger.failovers) // 10**6,
            "moves acknowledged": ledger.moves,
            "waiting turns announced": ledger.announced_turns,
            **checker.counts,
        }
        logged = [("fault in a server's log", line) for line in self._cluster.faults()]
        logged += [("deadlock", text) for text in self._cluster.postgres.deadlocks()]
        return Report(counts, self._struck, checker.lost_in_failovers, checker.problems + logged)

    async def _play(self):
        api, ledger, stopping = self._api, self._ledger, asyncio.Event()
        links = [Link(replica.api) for replica in self._cluster.replicas]
        announcer = Announcer(api, ledger)
        tables = [PostalTable(api, announcer, ledger) for _ in range(_POSTAL_TABLES)]
        for replica in self._cluster.replicas:
            tables.append(DeletedTable(replica, ledger))
            for prompt_seats in _CLOCKED_TABLES * self._plan.has_clocks:
                tables.append(ClockedTable(replica, prompt_seats, ledger))
        for number in range(self._plan.tables):
            tables.append(LiveTable(api, links, ledger, Random(f"{self._plan.seed}/{number}")))
        endless = [link.keep_open() for link in links]
        endless += [announcer.poll_forever(), follow_results(api, ledger)]

        async with asyncio.TaskGroup() as group:
            background = [group.create_task(work) for work in endless]
            playing = [group.create_task(table.play_until(stopping)) for table in tables]
            await self._strike_until_done()
            stopping.set()
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await asyncio.wait(playing)
                await self._until_quiet()
            for task in background:
                task.cancel()

    async def _strike_until_done(self):
        plan, ledger, random = self._plan, self._ledger, Random(self._plan.seed)
        await self._calm()
        while True:
            for fault in random.sample(plan.faults, len(plan.faults)):
                self._tell(f"{self._seconds():5.0f} s {ledger.moves:9,} moves  {fault.__name__}")
                replicas, began_at = self._cluster.replicas, now()
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await fault(random.choice(replicas), self._cluster, ledger, random)
                if fault in faults.TROUBLES:
                    ledger.troubles.append(Span.since(began_at))
                self._struck[fault.__name__] += 1
                await self._calm()
                has_had_each = len(self._struck) == len(plan.faults)
                if has_had_each and ledger.moves >= plan.moves and self._seconds() >= plan.seconds:
                    return

    async def _calm(self):
        goal = self._ledger.moves + self._plan.calm_moves
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while self._ledger.moves < goal:
                await asyncio.sleep(0.05)

    async def _until_quiet(self):
        """No game moves by itself any more, and the feed's reader has caught up."""
        request = pb.ListGamesRequest(labels=faults.FLOOD_LABELS, state=pb.GAME_STATE_LIVE)

        async def bots_are_done():
            return not (await self._api.call(request, API_KEY)).games

        async def feed_is_read():
            stored = await self._cluster.sql("SELECT count(*) FROM kosyak_results")
            return len(self._ledger.feed) >= int(stored)

        clocked = pb.ListGamesRequest(labels=CLOCKED_LABELS, state=pb.GAME_STATE_LIVE)
        while left := (await self._api.call(clocked, API_KEY)).games:
            self._tell(f"aborting {len(left)} games whose seats have left them to the clock")
            for game in left:
                with suppress(Refused):  # The clock may end it first.
                    await self._api.call(pb.AbortGameRequest(game_id=game.game_id), API_KEY)
        await eventually(bots_are_done)
        await eventually(feed_is_read)

    def _seconds(self):
        return time.monotonic() - self._began
