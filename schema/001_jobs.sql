-- Times are milliseconds since 1970. Chains, draws and columns count from 0.
-- Records (error, content, report, checkpoint, records) are little-endian and start with a version.

CREATE TABLE jobs (
    seq             {serial},
    id              TEXT NOT NULL UNIQUE,
    state           TEXT NOT NULL,
    n_chains        BIGINT NOT NULL,
    created_ms      BIGINT NOT NULL,
    started_ms      BIGINT,
    finished_ms     BIGINT,
    ttl_ms          BIGINT,
    expires_ms      BIGINT,
    verdict         TEXT,
    -- 1 while there is work to do: sampling, or the summary of a job that was stopped.
    pending         BIGINT NOT NULL DEFAULT 1,
    -- 1 while a daemon holds the job. Each claim raises the epoch, and each commit names it.
    leased          BIGINT NOT NULL DEFAULT 0,
    epoch           BIGINT NOT NULL DEFAULT 0,
    -- Until when it is held, by the database's clock. Each commit puts this off.
    lease_ms        BIGINT NOT NULL DEFAULT 0,
    -- Worker time, summed over threads, which orders the queue.
    served_ms       BIGINT NOT NULL DEFAULT 0,
    -- Time in which it held any worker, which timeout_s limits.
    held_ms         BIGINT NOT NULL DEFAULT 0,
    crashes         BIGINT NOT NULL DEFAULT 0,
    idempotency_key TEXT,
    fingerprint     TEXT,
    label           TEXT,
    -- For an item of a batch. It is held back, queued but not pending, until its first claim, and
    -- takes its place among the batch's results when no more work is pending.
    batch           BIGINT,
    item_key        TEXT,
    place           BIGINT,
    -- For a prediction, the job whose draws it reads. They are not purged while it is pending.
    parent          BIGINT,
    error           {blob}
);
CREATE INDEX jobs_by_age ON jobs (seq) WHERE batch IS NULL;
CREATE INDEX jobs_by_state ON jobs (state, seq) WHERE batch IS NULL;
CREATE INDEX items_by_state ON jobs (batch, state, seq) WHERE batch IS NOT NULL;
CREATE INDEX items_by_place ON jobs (batch, place) WHERE batch IS NOT NULL;
CREATE INDEX jobs_by_label ON jobs (label, seq) WHERE label IS NOT NULL;
CREATE INDEX jobs_by_turn ON jobs (leased, served_ms, seq) WHERE pending = 1;
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL AND pending = 1;
CREATE INDEX jobs_by_expiry ON jobs (expires_ms) WHERE expires_ms IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_idempotency_key ON jobs (idempotency_key)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE batches (
    seq             {serial},
    id              TEXT NOT NULL UNIQUE,
    created_ms      BIGINT NOT NULL,
    started_ms      BIGINT,
    finished_ms     BIGINT,
    ttl_ms          BIGINT,
    expires_ms      BIGINT,
    cancelled       BIGINT NOT NULL DEFAULT 0,
    last_place      BIGINT NOT NULL DEFAULT 0,
    idempotency_key TEXT UNIQUE,
    fingerprint     TEXT,
    label           TEXT
);
CREATE INDEX open_batches ON batches (seq) WHERE finished_ms IS NULL;
CREATE INDEX batches_by_expiry ON batches (expires_ms) WHERE expires_ms IS NOT NULL;

-- What is too bulky for a job's row: spec, program, data, log, layout and summary. A batch's spec,
-- and the program and data that its items share, stand under the negative of its key.
CREATE TABLE parts (
    job     BIGINT NOT NULL,
    name    TEXT NOT NULL,
    content {blob} NOT NULL,
    PRIMARY KEY (job, name)
);

-- The checkpoint stands exactly after the chain's n_draws draws and n_history rows of history.
CREATE TABLE chains (
    job        BIGINT NOT NULL,
    chain      BIGINT NOT NULL,
    n_draws    BIGINT NOT NULL,
    n_history  BIGINT NOT NULL,
    report     {blob} NOT NULL,
    checkpoint {blob} NOT NULL,
    PRIMARY KEY (job, chain)
);

CREATE TABLE history (
    job       BIGINT NOT NULL,
    chain     BIGINT NOT NULL,
    first_row BIGINT NOT NULL,
    records   {blob} NOT NULL,
    PRIMARY KEY (job, chain, first_row)
);

-- A rectangle of a chain's draws, as little-endian doubles, one column after another.
-- Scratch tiles hold columns that `save` leaves out, until the summary is stored.
CREATE TABLE tiles (
    job          BIGINT NOT NULL,
    chain        BIGINT NOT NULL,
    first_draw   BIGINT NOT NULL,
    first_column BIGINT NOT NULL,
    n_draws      BIGINT NOT NULL,
    scratch      BIGINT NOT NULL,
    doubles      {blob} NOT NULL,
    PRIMARY KEY (job, chain, first_draw, first_column)
);
CREATE INDEX scratch_tiles ON tiles (job, chain, first_draw, first_column) WHERE scratch = 1;

-- Jobs whose rows are still to be removed, a few at a time.
CREATE TABLE purges (
    job          BIGINT NOT NULL PRIMARY KEY,
    scratch_only BIGINT NOT NULL
);

CREATE TABLE models (
    seq        {serial},
    id         TEXT NOT NULL UNIQUE,
    created_ms BIGINT NOT NULL,
    source     TEXT NOT NULL
);
