"""The stored format. A migration is never edited once released: add another."""

from kosyak_service._settings import StartupError

# Times are microseconds since 1970. BYTEA is a name that both databases take for bytes.
MIGRATIONS = [
    """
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
    """,
]


def pending_migrations(version: int) -> str:
    """The script that brings a store of this version up to date."""
    if version > len(MIGRATIONS):
        raise StartupError(
            f"the store has format {version}, from a newer Kosyak; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade Kosyak. The store was not changed"
        )
    return "".join(MIGRATIONS[version:])
