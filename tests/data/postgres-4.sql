CREATE TABLE public.kosyak_access (
    id text NOT NULL,
    access bytea NOT NULL
);
CREATE TABLE public.kosyak_epochs (
    epoch bigint NOT NULL,
    "position" bigint NOT NULL,
    live_games bigint NOT NULL,
    ended_at bigint
);
CREATE TABLE public.kosyak_events (
    game_id text NOT NULL,
    sequence integer NOT NULL,
    events bytea NOT NULL
);
ALTER TABLE ONLY public.kosyak_events ALTER COLUMN events SET STATISTICS 0;
CREATE TABLE public.kosyak_games (
    id text NOT NULL,
    created_at bigint NOT NULL,
    ended_at bigint,
    setup bytea NOT NULL,
    facts bytea NOT NULL
);
ALTER TABLE ONLY public.kosyak_games ALTER COLUMN setup SET STATISTICS 0;
ALTER TABLE ONLY public.kosyak_games ALTER COLUMN facts SET STATISTICS 0;
CREATE TABLE public.kosyak_results (
    "position" bigint NOT NULL,
    game_id text NOT NULL,
    facts bytea NOT NULL,
    stamp bigint
);
CREATE TABLE public.kosyak_revocations (
    player bytea NOT NULL,
    revoked_at bigint NOT NULL
);
CREATE TABLE public.kosyak_schema (
    version integer NOT NULL
);
CREATE TABLE public.kosyak_service (
    id integer NOT NULL,
    probe bytea
);
CREATE TABLE public.kosyak_tables (
    id text NOT NULL,
    version bigint NOT NULL,
    game_id text NOT NULL,
    due_at bigint,
    active_at bigint,
    stamp bigint DEFAULT 0 NOT NULL,
    turn integer,
    seat integer,
    has_people integer,
    waiting_for bytea,
    writer integer,
    "position" bigint,
    present bytea,
    tail bytea
);
ALTER TABLE ONLY public.kosyak_tables ALTER COLUMN waiting_for SET STATISTICS 0;
ALTER TABLE ONLY public.kosyak_tables ALTER COLUMN tail SET STATISTICS 0;
CREATE TABLE public.kosyak_tags (
    tag bytea NOT NULL,
    created_at bigint NOT NULL,
    game_id text NOT NULL
);
ALTER TABLE ONLY public.kosyak_tags ALTER COLUMN tag SET STATISTICS 0;
CREATE TABLE public.kosyak_uptime (
    id integer NOT NULL,
    beat_at bigint,
    downtime bigint NOT NULL,
    trouble_at bigint NOT NULL
);
CREATE TABLE public.kosyak_writers (
    writer integer NOT NULL,
    epoch bigint NOT NULL,
    server bigint NOT NULL,
    alive_at bigint NOT NULL
);
ALTER TABLE ONLY public.kosyak_access
    ADD CONSTRAINT kosyak_access_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_epochs
    ADD CONSTRAINT kosyak_epochs_pkey PRIMARY KEY (epoch, "position");
ALTER TABLE ONLY public.kosyak_events
    ADD CONSTRAINT kosyak_events_pkey PRIMARY KEY (game_id, sequence);
ALTER TABLE ONLY public.kosyak_games
    ADD CONSTRAINT kosyak_games_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_results
    ADD CONSTRAINT kosyak_results_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.kosyak_revocations
    ADD CONSTRAINT kosyak_revocations_pkey PRIMARY KEY (player);
ALTER TABLE ONLY public.kosyak_schema
    ADD CONSTRAINT kosyak_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.kosyak_service
    ADD CONSTRAINT kosyak_service_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_tables
    ADD CONSTRAINT kosyak_tables_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_tags
    ADD CONSTRAINT kosyak_tags_pkey PRIMARY KEY (tag, created_at, game_id);
ALTER TABLE ONLY public.kosyak_uptime
    ADD CONSTRAINT kosyak_uptime_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_writers
    ADD CONSTRAINT kosyak_writers_pkey PRIMARY KEY (writer);
CREATE INDEX kosyak_games_created ON public.kosyak_games USING btree (created_at, id);
CREATE INDEX kosyak_games_ended ON public.kosyak_games USING btree (ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX kosyak_games_live ON public.kosyak_games USING btree (created_at, id) WHERE (ended_at IS NULL);
CREATE INDEX kosyak_games_table ON public.kosyak_games USING btree (substr(id, 1, 24), created_at, id);
CREATE INDEX kosyak_revocations_time ON public.kosyak_revocations USING btree (revoked_at);
CREATE INDEX kosyak_tables_due ON public.kosyak_tables USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX kosyak_tables_idle ON public.kosyak_tables USING btree (active_at) WHERE ((active_at IS NOT NULL) AND (due_at IS NULL));
CREATE INDEX kosyak_tables_waiting ON public.kosyak_tables USING btree (writer, "position") WHERE (writer IS NOT NULL);
