"""A minute of the soak, and proof that its checker can fail."""

import asyncio

import pytest

from tests.harness.api import eventually
from tests.harness.postgres import Postgres, search_path
from tests.harness.tools import require
from tests.soak import faults
from tests.soak.ledger import Ledger
from tests.soak.run import Plan, soak

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture
def own_postgres():
    require("initdb", search_path())
    with Postgres() as server:
        yield server


async def test_a_minute_of_faults_loses_only_what_a_failover_may(own_postgres):
    report = await soak(own_postgres, Plan(seconds=60))
    assert report.problems == []
    assert len(report.faults) == len(faults.ALL)
    assert report.counts["waiting turns announced"] and report.counts["results fed"]
    assert report.counts["turns timed out"] and report.counts["games deleted"]


async def go_back_unannounced(victim, cluster, ledger, random):
    """The store loses commits, and the ledger has no failover to excuse it."""
    await faults.fail_over(victim, cluster, Ledger(), random)


async def damage_finished_games(victim, cluster, ledger, random):
    sql = """DELETE FROM kosyak_events WHERE sequence = 32
        AND game_id IN (SELECT id FROM kosyak_games WHERE ended_at IS NOT NULL) RETURNING game_id"""
    await eventually(lambda: cluster.sql(sql))


def triggered(table, when, instead="RETURN NULL", on="INSERT OR UPDATE"):
    async def plant(victim, cluster, ledger, random):
        await cluster.sql(
            f"""CREATE FUNCTION bug() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN {instead}; END $$;
                CREATE TRIGGER bug BEFORE {on} ON {table}
                FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION bug()"""
        )

    return plant


async def hurry_the_clocks(victim, cluster, ledger, random):
    """Each prompt seat's deadline is set to long ago, with no extension left."""
    for _ in range(40):
        await cluster.sql(
            r"""UPDATE kosyak_tables SET present = '\x18014803',
                due_at = (SELECT beat_at - downtime - 5000000 FROM kosyak_uptime),
                version = version + 1, stamp = stamp # 1 WHERE due_at > 1 AND seat = 0"""
        )
        await asyncio.sleep(0.2)


async def stop_the_clocks(victim, cluster, ledger, random):
    """The time between any two heartbeats counts as downtime, though all is well."""
    count_all = "NEW.downtime = NEW.downtime + NEW.beat_at - OLD.beat_at; RETURN NEW"
    plant = triggered("kosyak_uptime", "true", count_all, on="UPDATE")
    await plant(victim, cluster, ledger, random)
    await asyncio.sleep(15)
    await cluster.sql("DROP TRIGGER bug ON kosyak_uptime")


async def cross_two_locks(victim, cluster, ledger, random):
    sql = "SELECT pg_advisory_lock({}); SELECT pg_sleep(3); SELECT pg_advisory_lock({})"
    crossing = cluster.sql(sql.format(1, 2)), cluster.sql(sql.format(2, 1))
    await asyncio.gather(*crossing, return_exceptions=True)


PLANTED = {
    "deadlock": cross_two_locks,
    "stolen turn": hurry_the_clocks,
    "clock that stood": stop_the_clocks,
    "lost move": go_back_unannounced,
    "wrong feed": triggered("kosyak_results", "NEW.stamp % 2 = 0"),
    "missed turn": triggered("kosyak_tables", "true", "NEW.writer = NULL; RETURN NEW"),
    "damaged game": damage_finished_games,
}


@pytest.mark.parametrize("problem", PLANTED)
async def test_the_checker_catches_a_planted_fault(problem, own_postgres):
    has_clocks = problem in ("stolen turn", "clock that stood")
    plan = Plan(
        seconds=0, tables=20, calm_moves=600, has_clocks=has_clocks, faults=(PLANTED[problem],)
    )
    report = await soak(own_postgres, plan)
    assert problem in {kind for kind, _ in report.problems}
