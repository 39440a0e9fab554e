"""The database, or one replica's link to it, stalls or breaks in the middle of a commit."""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager

import pytest

from tests.harness.api import moves_in, refused
from tests.harness.cluster import running_cluster
from tests.harness.feeds import read_feed, read_waiting
from tests.harness.probes import is_serving
from tests.harness.proxy import COMMIT, RESULTS_LOCK
from tests.harness.stores import connect

pytestmark = pytest.mark.slow

HANDS = "7H 2C 9D", "8S 3C 4D"
# The 7 of hearts, as it is in a stored event. Beats are commits too, and must pass the proxy.
FIRST_MOVE = b"\x08\x07\x10\x03"
CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name LIKE 'kosyak%'"""


@pytest.fixture
async def cluster(postgres, request):
    heartbeat = getattr(request, "param", "300ms")
    async with running_cluster(postgres, "--heartbeat", heartbeat) as running:
        yield running
    assert running.faults() == []


@asynccontextmanager
async def holding(url, statement):
    connection = await connect(url)
    try:
        await connection.execute(f"BEGIN; {statement}")
        yield
    finally:
        await connection.close()


async def trap(fault):
    """Sets it, and gives a task that ends when it has struck."""
    task = asyncio.create_task(fault)
    await asyncio.sleep(0)
    return task


@pytest.mark.parametrize(("table", "seconds"), [("tables", 40), ("events", 12), ("results", 12)])
async def test_a_table_lock_piles_up_no_connections_and_is_logged_once(table, seconds, postgres):
    async with running_cluster(postgres, replicas=1) as cluster:
        [replica] = cluster.replicas
        games = [await replica.patient.create(*HANDS) for _ in range(12)]
        async with holding(cluster.url, f"LOCK TABLE kosyak_{table}"):
            calls = asyncio.gather(
                *(game.move(0, 1, "7H") for game in games[:4]),
                *(game.ask("Resign", 0) for game in games[4:8]),
                *(game.view() for game in games[8:]),
                *(read_waiting(replica.patient) for _ in range(4)),
            )
            counts, until = [], time.monotonic() + seconds
            while time.monotonic() < until:
                counts.append(int(await cluster.sql(CONNECTIONS)))
                await asyncio.sleep(0.3)
            assert not await is_serving(replica.api)
        await calls
        await replica.until_serving()
    assert 2 <= max(counts) <= 6
    log = replica.server.log
    assert (log.count("store failed"), log.count("store works again")) == (1, 1)


async def test_a_server_that_starts_under_a_table_lock_says_why_it_cannot(cluster):
    async with holding(cluster.url, "LOCK TABLE kosyak_tables"):
        with pytest.raises(
            RuntimeError, match=r"(?s)(statement timeout|no answer within).*the store failed"
        ) as failure:
            await cluster.replicas[0].restart()
    assert "Traceback" not in str(failure.value)


async def test_a_database_that_turns_read_only_is_an_outage_that_ends_by_itself(cluster):
    async def set_read_only(value):
        await cluster.sql(
            f"""BEGIN READ WRITE;
                ALTER DATABASE {cluster.url.rpartition("/")[2]}
                SET default_transaction_read_only = {value}; COMMIT"""
        )

    replica = cluster.replicas[0]
    game = await replica.patient.create(*HANDS)
    await set_read_only("on")
    # Not only those with our name: a pooler's spare session has none, and could still write.
    await cluster.sql(
        """SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
            WHERE datname = current_database() AND pid != pg_backend_pid()"""
    )
    for _ in range(3):
        with refused("TRY_AGAIN"):
            await game.via(replica.api).move(0, 1, "7H")
    assert not await is_serving(replica.api)
    await set_read_only("off")
    assert (await game.move(0, 1, "7H")).turn == 2
    await replica.until_serving()


@pytest.mark.parametrize("where", ["in a statement", "between statements"])
async def test_a_replica_that_freezes_with_the_results_lock_is_cut_off(where, cluster):
    frozen, other = cluster.replicas
    stuck, free = await frozen.patient.create(*HANDS), await other.patient.create(*HANDS)
    freeze = await trap(
        frozen.proxy.freeze_after(RESULTS_LOCK)
        if where == "in a statement"
        else frozen.proxy.hold(COMMIT, after=RESULTS_LOCK)
    )
    resigning = asyncio.create_task(stuck.ask("Resign", 0))
    await freeze
    # The promise is itself a time, and almost all of it is spent waiting.
    async with asyncio.timeout(10):
        await free.ask("Resign", 0)
    # Nor does it keep the lock on its own table's row.
    await stuck.via(other.patient).move(0, 1, "7H")
    frozen.proxy.thaw()
    await resigning
    assert [entry.game.game_id for entry in await read_feed(other.patient)] == [free.id, stuck.id]


@pytest.mark.parametrize(("fault", "stored"), [("lose_request", []), ("lose_reply", ["7H"])])
async def test_a_move_whose_commit_is_cut_is_stored_once(fault, stored, cluster):
    here, there = cluster.replicas
    game = await here.api.create(*HANDS)
    _, cursor = await read_waiting(there.api)
    await trap(getattr(here.proxy, fault)(COMMIT, after=FIRST_MOVE))
    with refused("TRY_AGAIN"):
        await game.move(0, 1, "7H")
    assert moves_in(await game.via(there.api).events()) == stored

    await game.via(here.patient).move(0, 1, "7H")
    assert moves_in(await game.via(there.api).events()) == ["7H"]
    assert (await read_waiting(there.api, cursor))[0][game.id].turn == 2


@pytest.mark.parametrize("stall", ["one replica", "whole database"])
@pytest.mark.parametrize("cluster", ["10s", "10ms"], indirect=True)
async def test_a_stalled_commit_uses_up_none_of_the_next_seats_time(stall, cluster):
    here, there = cluster.replicas
    game = await here.patient.create(*HANDS, turn_timeout={"seconds": 3})
    async with aclosing(game.via(there.patient).stream(1)) as stream:
        message = await anext(stream)
        await game.ask("StartClock", game.host)
        while not message.game.HasField("turn_deadline"):
            message = await anext(stream)
        if stall == "whole database":
            async with holding(cluster.url, "LOCK TABLE kosyak_tables IN SHARE MODE"):
                moving = asyncio.create_task(game.move(0, 1, "7H"))
                await asyncio.sleep(3.5)
        else:
            held = await trap(here.proxy.hold(COMMIT, after=FIRST_MOVE))
            moving = asyncio.create_task(game.move(0, 1, "7H"))
            await held
            await asyncio.sleep(3.5)
            here.proxy.thaw()
        while message.game.turn != 2:
            message = await anext(stream)
        told_at = time.time()
        # The stall outlasted the turn. It is given back as downtime, or else the turn is extended.
        while message.game.turn == 2 and message.game.turn_deadline.seconds < told_at + 1:
            while not (message := await anext(stream)).HasField("game"):
                pass
    await moving
    assert message.game.turn == 2


async def test_nor_does_one_that_is_too_short_for_a_missed_heartbeat(cluster):
    here, _ = cluster.replicas
    game = await here.patient.create(*HANDS, turn_timeout={"seconds": 1})
    await game.ask("StartClock", game.host)
    held = await trap(here.proxy.hold(COMMIT, after=FIRST_MOVE))
    moving = asyncio.create_task(game.move(0, 1, "7H"))
    await held
    await asyncio.sleep(1.1)
    here.proxy.thaw()
    first = (await moving).turn_deadline.seconds
    view = await game.wait_until(
        lambda view: view.turn_deadline.seconds > first + 25 or view.turn > 2
    )
    assert view.turn == 2
