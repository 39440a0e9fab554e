CREATE TABLE public.kosyak_events (
    game_id text NOT NULL,
    sequence integer NOT NULL,
    events bytea NOT NULL
);
CREATE TABLE public.kosyak_games (
    id text NOT NULL,
    created_at bigint NOT NULL,
    ended_at bigint,
    setup bytea NOT NULL,
    summary bytea NOT NULL
);
CREATE TABLE public.kosyak_results (
    "position" bigint NOT NULL,
    game_id text NOT NULL,
    summary bytea NOT NULL
);
CREATE TABLE public.kosyak_schema (
    version integer
);
CREATE TABLE public.kosyak_service (
    up_since bigint NOT NULL,
    probe bytea
);
CREATE TABLE public.kosyak_tables (
    id text NOT NULL,
    version bigint NOT NULL,
    game_id text NOT NULL,
    keys bytea NOT NULL,
    due_at bigint,
    active_at bigint
);
CREATE TABLE public.kosyak_tags (
    tag bytea NOT NULL,
    created_at bigint NOT NULL,
    game_id text NOT NULL
);
ALTER TABLE ONLY public.kosyak_events
    ADD CONSTRAINT kosyak_events_pkey PRIMARY KEY (game_id, sequence);
ALTER TABLE ONLY public.kosyak_games
    ADD CONSTRAINT kosyak_games_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_results
    ADD CONSTRAINT kosyak_results_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.kosyak_tables
    ADD CONSTRAINT kosyak_tables_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kosyak_tags
    ADD CONSTRAINT kosyak_tags_pkey PRIMARY KEY (tag, created_at, game_id);
CREATE INDEX kosyak_games_created ON public.kosyak_games USING btree (created_at, id);
CREATE INDEX kosyak_games_ended ON public.kosyak_games USING btree (ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX kosyak_games_live ON public.kosyak_games USING btree (created_at, id) WHERE (ended_at IS NULL);
CREATE INDEX kosyak_tables_due ON public.kosyak_tables USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX kosyak_tables_live ON public.kosyak_tables USING btree (active_at) WHERE (active_at IS NOT NULL);
