"""A minute of the soak, and proof that its checker can fail."""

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


async def go_back_unannounced(cluster, ledger, random):
    """The store loses commits, and the ledger has no failover to excuse it."""
    await faults.fail_over(cluster, Ledger(), random)


async def damage_finished_games(cluster, ledger, random):
    sql = """DELETE FROM kosyak_events WHERE sequence = 2
        AND game_id IN (SELECT id FROM kosyak_games WHERE ended_at IS NOT NULL) RETURNING game_id"""
    await eventually(lambda: cluster.sql(sql))


def triggered(table, when, instead="RETURN NULL"):
    async def plant(cluster, ledger, random):
        await cluster.sql(
            f"""CREATE FUNCTION bug() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN {instead}; END $$;
                CREATE TRIGGER bug BEFORE INSERT OR UPDATE ON {table}
                FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION bug()"""
        )

    return plant


PLANTED = {
    "lost move": go_back_unannounced,
    "wrong feed": triggered("kosyak_results", "NEW.stamp % 2 = 0"),
    "missed turn": triggered("kosyak_tables", "true", "NEW.lane = NULL; RETURN NEW"),
    "damaged game": damage_finished_games,
}


@pytest.mark.parametrize("problem", PLANTED)
async def test_the_checker_catches_a_planted_fault(problem, own_postgres):
    plan = Plan(seconds=0, tables=20, calm_moves=600, faults=(PLANTED[problem],))
    report = await soak(own_postgres, plan)
    assert problem in {kind for kind, _ in report.problems}
