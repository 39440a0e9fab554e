"""The stored format. A migration is never edited once released: add another."""

import re
from collections.abc import Callable

from kosyak_service._base.settings import StartupError
from kosyak_service._observe.logs import logger
from kosyak_service._store.database import Script
from kosyak_service._store.migrations import format_2, format_3, format_4

# Times are microseconds since 1970. BYTEA is a name that both databases take for bytes.
_FORMAT_1 = """
    CREATE TABLE kosyak_tables (
        id TEXT PRIMARY KEY,
        version BIGINT NOT NULL,  -- every change at the table is conditional on it
        game_id TEXT NOT NULL,    -- its latest game
        keys BYTEA NOT NULL,      -- kosyak.stored.Keys
        due_at BIGINT,            -- when a bot or the clock is to move
        active_at BIGINT          -- the last event; NULL once the game is over
    );
    CREATE INDEX kosyak_tables_due ON kosyak_tables (due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX kosyak_tables_live ON kosyak_tables (active_at) WHERE active_at IS NOT NULL;

    CREATE TABLE kosyak_games (
        id TEXT PRIMARY KEY,
        created_at BIGINT NOT NULL,
        ended_at BIGINT,
        setup BYTEA NOT NULL,     -- kosyak.stored.Setup: the only place with names, ids and labels
        summary BYTEA NOT NULL    -- kosyak.v1.GameSummary without them
    );
    CREATE INDEX kosyak_games_created ON kosyak_games (created_at, id);
    CREATE INDEX kosyak_games_live ON kosyak_games (created_at, id) WHERE ended_at IS NULL;
    CREATE INDEX kosyak_games_ended ON kosyak_games (ended_at) WHERE ended_at IS NOT NULL;

    CREATE TABLE kosyak_events (
        game_id TEXT NOT NULL,
        sequence INTEGER NOT NULL,  -- of the last event in the row
        events BYTEA NOT NULL,      -- a kosyak.v1.StreamEventsResponse with one change's events
        PRIMARY KEY (game_id, sequence)
    );

    CREATE TABLE kosyak_tags (
        tag BYTEA NOT NULL,       -- the hash of a label or a player id
        created_at BIGINT NOT NULL,
        game_id TEXT NOT NULL,
        PRIMARY KEY (tag, created_at, game_id)
    );

    CREATE TABLE kosyak_results (
        position BIGINT PRIMARY KEY,  -- 1, 2, 3 ... in commit order
        game_id TEXT NOT NULL,
        summary BYTEA NOT NULL
    );

    CREATE TABLE kosyak_service (  -- one row
        up_since BIGINT NOT NULL,  -- since when some server has been able to take moves
        probe BYTEA                -- rewritten to find out whether writing works again
    );
    INSERT INTO kosyak_service (up_since) VALUES (0);
"""

# Release 0.1.0 looks at the format only when it starts. The three renamed columns, and the one
# that is dropped, fail each of its statements, which fences off a replica that is still running.
_FORMAT_2 = """
    ALTER TABLE kosyak_tables RENAME COLUMN keys TO access;
    ALTER TABLE kosyak_games RENAME COLUMN summary TO facts;
    ALTER TABLE kosyak_results RENAME COLUMN summary TO facts;

    -- Random, and new with each version.
    ALTER TABLE kosyak_tables ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0;
    -- The rest is NULL once the game is over.
    ALTER TABLE kosyak_tables ADD COLUMN turn INTEGER;
    ALTER TABLE kosyak_tables ADD COLUMN seat INTEGER;        -- the one to move
    ALTER TABLE kosyak_tables ADD COLUMN has_people INTEGER;  -- 0 if bots play every seat
    -- These are set only while a client's seat is to move.
    ALTER TABLE kosyak_tables ADD COLUMN clock_from BIGINT;   -- when its clock began to run
    ALTER TABLE kosyak_tables ADD COLUMN waiting_for BYTEA;   -- the tag of its player id
    ALTER TABLE kosyak_tables ADD COLUMN lane INTEGER;        -- where its turn began
    ALTER TABLE kosyak_tables ADD COLUMN position BIGINT;
    CREATE INDEX kosyak_tables_waiting ON kosyak_tables (lane, position) WHERE lane IS NOT NULL;

    CREATE INDEX kosyak_games_table ON kosyak_games (substr(id, 1, 24), created_at, id);

    -- The table's stamp at the game's end. `facts` has no hands here.
    ALTER TABLE kosyak_results ADD COLUMN stamp BIGINT;

    CREATE TABLE kosyak_lanes (
        lane INTEGER PRIMARY KEY,
        run BIGINT NOT NULL,
        position BIGINT NOT NULL,
        server BIGINT NOT NULL,
        live_games BIGINT NOT NULL,
        alive_at BIGINT NOT NULL
    );
    -- The last event is all that format 1 knows of when a server was up.
    INSERT INTO kosyak_lanes SELECT 0, 0, 0, 0, 0, coalesce(max(at), 0) FROM (
        SELECT max(active_at) AS at FROM kosyak_tables UNION SELECT up_since FROM kosyak_service
    ) AS times;
    CREATE TABLE kosyak_runs (run BIGINT PRIMARY KEY, position BIGINT NOT NULL);  -- ended ones

    CREATE TABLE kosyak_pauses (
        began_at BIGINT NOT NULL,
        ended_at BIGINT NOT NULL,
        PRIMARY KEY (ended_at, began_at)
    );
    -- In format 1, every clock started afresh at `up_since`.
    INSERT INTO kosyak_pauses SELECT 0, up_since FROM kosyak_service WHERE up_since > 0;

    CREATE TABLE kosyak_lingering (  -- deleted games whose events are kept for their watchers
        game_id TEXT PRIMARY KEY,
        erase_at BIGINT NOT NULL
    );

    DROP TABLE kosyak_service;
    CREATE TABLE kosyak_service (
        id INTEGER PRIMARY KEY,  -- one row, whose lock orders the feed
        probe BYTEA              -- rewritten to find out whether writing works again
    );
    INSERT INTO kosyak_service (id) VALUES (1);
"""

_FORMAT_3 = """
    CREATE TABLE kosyak_access (  -- apart from the table's row, which every move rewrites
        id TEXT PRIMARY KEY,
        access BYTEA NOT NULL     -- kosyak.stored.Keys
    );
    INSERT INTO kosyak_access SELECT id, access FROM kosyak_tables;
    ALTER TABLE kosyak_tables DROP COLUMN access;

    ALTER TABLE kosyak_tables ADD COLUMN present BYTEA;   -- kosyak.stored.Present
    ALTER TABLE kosyak_tables ADD COLUMN keeper INTEGER;  -- due_at and active_at are on its clock
    DROP INDEX kosyak_tables_due;
    DROP INDEX kosyak_tables_live;

    ALTER TABLE kosyak_lanes ADD COLUMN keeper BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE kosyak_lanes ADD COLUMN clock BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE kosyak_lanes ADD COLUMN shift BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE kosyak_lanes ADD COLUMN resumed_at BIGINT NOT NULL DEFAULT 0;
    UPDATE kosyak_lanes SET clock = (SELECT max(alive_at) FROM kosyak_lanes);
    UPDATE kosyak_lanes SET alive_at = 0;

    ALTER TABLE kosyak_runs ADD COLUMN ended_at BIGINT NOT NULL DEFAULT 0;
"""
_FORMAT_3_ONCE_FILLED_IN = """
    ALTER TABLE kosyak_tables DROP COLUMN clock_from;
    DROP TABLE kosyak_pauses;
    CREATE INDEX kosyak_tables_due ON kosyak_tables (keeper, due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX kosyak_tables_idle ON kosyak_tables (keeper, active_at)
        WHERE active_at IS NOT NULL AND due_at IS NULL;
"""

_FORMAT_4 = """
    CREATE TABLE kosyak_uptime (  -- one row: see heartbeat.py
        id INTEGER PRIMARY KEY,
        beat_at BIGINT,              -- the latest heartbeat of any server
        downtime BIGINT NOT NULL,
        trouble_at BIGINT NOT NULL   -- in uptime, as are due_at and active_at in kosyak_tables
    );
    INSERT INTO kosyak_uptime SELECT 1, nullif(max(clock + shift), 0), 0, 0 FROM kosyak_lanes;

    DROP INDEX kosyak_tables_due;
    DROP INDEX kosyak_tables_idle;
    ALTER TABLE kosyak_tables DROP COLUMN keeper;

    DELETE FROM kosyak_events WHERE game_id IN (SELECT game_id FROM kosyak_lingering);
    DROP TABLE kosyak_lingering;
    DROP TABLE IF EXISTS kosyak_checkpoint;  -- only SQLite had it
"""
_FORMAT_4_ONCE_FILLED_IN = """
    CREATE INDEX kosyak_tables_due ON kosyak_tables (due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX kosyak_tables_idle ON kosyak_tables (active_at)
        WHERE active_at IS NOT NULL AND due_at IS NULL;

    -- A kosyak.stored.Events with the live game's latest events. The others are in kosyak_events,
    -- which has such messages too, and may repeat some.
    ALTER TABLE kosyak_tables ADD COLUMN tail BYTEA;
    ALTER TABLE kosyak_tables RENAME COLUMN lane TO writer;

    CREATE TABLE kosyak_writers (  -- see writer_log.py
        writer INTEGER PRIMARY KEY,
        epoch BIGINT NOT NULL,
        server BIGINT NOT NULL,
        alive_at BIGINT NOT NULL
    );
    CREATE TABLE kosyak_epochs (   -- one row for each
        epoch BIGINT NOT NULL,
        position BIGINT NOT NULL,
        live_games BIGINT NOT NULL,
        ended_at BIGINT,
        PRIMARY KEY (epoch, position)
    );
    INSERT INTO kosyak_writers SELECT lane, run, server, alive_at FROM kosyak_lanes;
    INSERT INTO kosyak_epochs SELECT run, position, 0, ended_at FROM kosyak_runs;
    INSERT INTO kosyak_epochs (epoch, position, live_games)
        SELECT run, position, live_games FROM kosyak_lanes;
    DROP TABLE kosyak_lanes;
    DROP TABLE kosyak_runs;

    CREATE TABLE kosyak_revocations (  -- see revocations.py
        player BYTEA PRIMARY KEY,      -- a hash of the id
        revoked_at BIGINT NOT NULL
    );
    CREATE INDEX kosyak_revocations_time ON kosyak_revocations (revoked_at);
"""


def _format_2() -> Script[None]:
    yield from _statements_in(_FORMAT_2)
    yield from format_2.fill_in()


def _format_3() -> Script[None]:
    yield from _statements_in(_FORMAT_3)
    yield from format_3.fill_in()
    yield from _statements_in(_FORMAT_3_ONCE_FILLED_IN)


def _format_4() -> Script[None]:
    yield from _statements_in(_FORMAT_4)
    yield from format_4.fill_in()
    yield from _statements_in(_FORMAT_4_ONCE_FILLED_IN)


MIGRATIONS: list[str | Callable[[], Script[None]]] = [_FORMAT_1, _format_2, _format_3, _format_4]
"""SQL or code. Entry n makes format n + 1."""


def refuse_if_newer(version: int) -> None:
    if version > len(MIGRATIONS):
        raise StartupError(
            f"the store has format {version}, from a newer Kosyak; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade Kosyak. The store was not changed"
        )


def migration_from(version: int) -> Script[None]:
    if version:
        logger.info("migrating the store", from_format=version, to_format=len(MIGRATIONS))
    for migration in MIGRATIONS[version:]:
        yield from _statements_in(migration) if isinstance(migration, str) else migration()


def _statements_in(script: str) -> Script[None]:
    for sql in re.sub(r"--.*", "", script).split(";"):
        if sql.strip():
            yield sql, ()
