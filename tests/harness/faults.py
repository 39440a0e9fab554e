"""Faults and delays, planted in a store behind the server's back."""

from contextlib import asynccontextmanager

from tests.harness.api import eventually
from tests.harness.stores import connect, query

WAITING = """FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'"""
"""The rest of a query for the PostgreSQL sessions that wait for a lock."""


async def tables_in(url):
    return [name for (name,) in await query(url, "SELECT relname FROM pg_stat_user_tables")]


@asynccontextmanager
async def locked(url, table, mode="SHARE"):
    """In the default mode it can still be read."""
    async with await connect(url) as connection, connection.transaction():
        await connection.execute(f"LOCK TABLE {table} IN {mode} MODE")
        yield


async def until_waiting(url, sessions=1):
    await eventually(lambda: query(url, f"SELECT {WAITING} HAVING count(*) >= {sessions}"))


@asynccontextmanager
async def refusing_events(store, game_id, cause):
    """The database takes this game's new events for a breach of a constraint named `cause`."""
    if store.startswith("postgresql://"):
        check = f"CHECK (game_id != '{game_id}') NOT VALID"
        plant = f"ALTER TABLE kosyak_tables ADD CONSTRAINT {cause} {check}"
        remove = f"ALTER TABLE kosyak_tables DROP CONSTRAINT {cause}"
    else:
        plant = f"""CREATE TRIGGER {cause} BEFORE UPDATE ON kosyak_tables
            WHEN NEW.game_id = '{game_id}' BEGIN SELECT RAISE(ABORT, '{cause}'); END"""
        remove = f"DROP TRIGGER {cause}"
    await query(store, plant)
    yield
    await query(store, remove)


async def hold_rows_longer(url):
    """A race that takes weeks to show then comes about in a few tries."""
    body = "BEGIN PERFORM pg_sleep(0.01); RETURN coalesce(NEW, OLD); END"
    await query(url, f"CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    for table in await tables_in(url):
        when = f"BEFORE UPDATE OR DELETE ON {table} FOR EACH ROW"
        await query(url, f"CREATE TRIGGER dawdle {when} EXECUTE FUNCTION dawdle()")


async def reverse_on_disk(url, table):
    """A scan then meets the rows in the opposite order to an index of the first column."""
    taken = f"WITH taken AS (DELETE FROM {table} RETURNING *)"
    await query(url, f"{taken} INSERT INTO {table} SELECT * FROM taken ORDER BY 1 DESC")
