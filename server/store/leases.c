/* The queue: claiming a job, committing under its lease, and ending it. */
#include "db/shared.h"
#include "store/batches.h"
#include "store/internal.h"
#include "util/timestamp.h"

#include <stdio.h>
#include <stdlib.h>

#define NEXT_IN_TURN "FROM jobs WHERE pending = 1 AND leased = 0 ORDER BY served_ms, seq LIMIT 1"

bool store_next_turn(Store *store, int64_t *served_ms, Error *error) {
    *served_ms = -1;
    return db_query_int(store->writer, "SELECT served_ms " NEXT_IN_TURN, NULL, served_ms, error);
}

/* Leases the jobs that a query of keys chooses; unless that is materialised, a planner may run it
 * twice. $1 is the time, and $2 the length of the lease. */
#define CLAIM(keys)                                                                       \
    "WITH chosen AS MATERIALIZED (" keys " {skip_locked}) "                               \
    "UPDATE jobs SET pending = 1, leased = 1, epoch = epoch + 1, lease_ms = {now} + $2, " \
    "started_ms = coalesce(started_ms, $1), "                                             \
    "state = CASE state WHEN 'queued' THEN 'running' ELSE state END "                     \
    "WHERE seq IN (SELECT seq FROM chosen) "                                              \
    "RETURNING seq, epoch, id, state, n_chains, served_ms, held_ms, batch, "              \
    "(SELECT id FROM batches WHERE batches.seq = jobs.batch)"

typedef struct {
    Claim *claims;
    size_t count, wanted;
    int64_t batch_key, lease_ms;
} Claiming;

static bool take_claim(void *context, DbRow *row, Error *error) {
    Claiming *claiming = context;
    Claim *claim = &claiming->claims[claiming->count++];
    *claim = (Claim){.lease = {db_int(row, 0), db_int(row, 1)},
                     .n_chains = (size_t)db_int(row, 4),
                     .served_ms = db_int(row, 5),
                     .held_ms = db_int(row, 6),
                     .batch = db_int(row, 7)};
    snprintf(claim->batch_id, sizeof claim->batch_id, "%s", claim->batch ? db_text(row, 8) : "");
    snprintf(claim->id, sizeof claim->id, "%s", db_text(row, 2));
    return job_state_parse(db_text(row, 3), &claim->state) ||
           error_set(error, ERROR_INTERNAL, "job %s has an unknown state", claim->id);
}

static bool claim_job(void *context, Db *db, Error *error) {
    Claiming *claiming = context;
    claiming->count = 0;
    *claiming->claims = (Claim){0};
    return db_query(db, CLAIM("SELECT seq " NEXT_IN_TURN),
                    DB_ARGS(DB_INT(timestamp_now()), DB_INT(claiming->lease_ms)), take_claim,
                    claiming, error);
}

bool store_claim(Store *store, Claim *claim, Error *error) {
    return store_write(store, claim_job, &(Claiming){.claims = claim, .lease_ms = store->lease_ms},
                       error);
}

static bool claim_items(void *context, Db *db, Error *error) {
    Claiming *claiming = context;
    DbValue now = DB_INT(timestamp_now()), batch = DB_INT(claiming->batch_key);
    claiming->count = 0;
    return db_execute(db, "UPDATE batches SET started_ms = coalesce(started_ms, $1) WHERE seq = $2",
                      DB_ARGS(now, batch), error) &&
           db_query(db,
                    CLAIM("SELECT seq FROM jobs WHERE batch = $3 AND " HELD_BACK
                          " ORDER BY seq LIMIT $4"),
                    DB_ARGS(now, DB_INT(claiming->lease_ms), batch, DB_INT(claiming->wanted)),
                    take_claim, claiming, error);
}

bool store_claim_items(Store *store, int64_t batch_key, Claim *claims, size_t *count,
                       Error *error) {
    Claiming claiming = {
        .claims = claims, .wanted = *count, .batch_key = batch_key, .lease_ms = store->lease_ms};
    bool ok = store_write(store, claim_items, &claiming, error);
    *count = claiming.count;
    return ok;
}

bool job_mark_ended(Db *db, int64_t key, JobState state, const Error *failure, Error *error) {
    Codec record = {0};
    if (failure) {
        Error copy = *failure;
        record = codec_saver(ERROR_RECORD_VERSION);
        record_error(&record, &copy);
        if (!codec_finish(&record, "a job's error", error))
            return false;
    }
    bool ok = db_execute(db,
                         "UPDATE jobs SET state = $2, error = $3, finished_ms = $4 "
                         "WHERE seq = $1 AND finished_ms IS NULL",
                         DB_ARGS(DB_INT(key), DB_TEXT(job_state_name(state)),
                                 DB_BLOB(record.bytes, record.size), DB_INT(timestamp_now())),
                         error);
    free(record.bytes);
    return ok;
}

static bool release_job(Db *db, int64_t key, Error *error) {
    return db_execute(db, "UPDATE jobs SET leased = 0 WHERE seq = $1", DB_ARGS(DB_INT(key)), error);
}

static bool complete_job(Db *db, int64_t key, const char *verdict, Error *error) {
    int64_t batch = 0;
    return db_query_int(db,
                        "UPDATE jobs SET pending = 0, leased = 0, verdict = $2, "
                        "expires_ms = finished_ms + ttl_ms WHERE seq = $1 RETURNING batch",
                        DB_ARGS(DB_INT(key), DB_TEXT(verdict)), &batch, error) &&
           (!batch || batch_place_item(db, batch, key, error));
}

typedef struct {
    const Lease *leases;
    const Commit *commits;
    size_t count;
    int64_t lease_ms;
} Committing;

static bool commit_chains(Db *db, int64_t key, const Commit *commit, Error *error) {
    for (size_t i = 0; i < commit->n_chains; i++) {
        const ChainCommit *chain = &commit->chains[i];
        if (!chain_put(db, key, chain, error))
            return false;
        for (size_t b = 0; b < chain->n_blocks; b++)
            if (!tiles_put(db, key, chain->chain, commit->layout, &chain->blocks[b],
                           commit->outcome != LEASE_COMPLETE, error))
                return false;
    }
    return true;
}

static bool leaves_scratch(const Commit *commit) {
    return commit->outcome == LEASE_COMPLETE && commit->layout && !layout_saves_all(commit->layout);
}

static bool commit_job(Db *db, Lease lease, int64_t lease_ms, const Commit *commit, Error *error) {
    int64_t key = lease.key;
    if (!db_execute(db,
                    "UPDATE jobs SET served_ms = $3, held_ms = $4, leased = $5, "
                    "lease_ms = {now} + $6 "
                    "WHERE seq = $1 AND epoch = $2 AND leased = 1",
                    DB_ARGS(DB_INT(key), DB_INT(lease.epoch), DB_INT(commit->served_ms),
                            DB_INT(commit->held_ms), DB_INT(commit->outcome == LEASE_KEEP),
                            DB_INT(lease_ms)),
                    error))
        return false;
    if (db_changes(db) == 0)
        return error_set(error, ERROR_CONFLICT, "the job's lease has been lost");
    const JobSummary *summary = commit->summary;
    return (!commit->layout_is_new || layout_put(db, key, commit->layout, error)) &&
           commit_chains(db, key, commit, error) &&
           (!commit->log.data || part_put(db, key, PART_LOG, commit->log, error)) &&
           (!summary || summary_put(db, key, summary, error)) &&
           (!job_has_ended(commit->state) ||
            job_mark_ended(db, key, commit->state, commit->error, error)) &&
           (!leaves_scratch(commit) || purge_add(db, key, true, error));
}

static bool commit_all(void *context, Db *db, Error *error) {
    const Committing *all = context;
    for (size_t i = 0; i < all->count; i++)
        if (!commit_job(db, all->leases[i], all->lease_ms, &all->commits[i], error))
            return false;
    /* Last, because an item's end locks its batch's row, which other daemons then wait for. */
    for (size_t i = 0; i < all->count; i++) {
        const JobSummary *summary = all->commits[i].summary;
        const char *verdict = !summary ? NULL : summary->n_warnings ? "warning" : "ok";
        if (all->commits[i].outcome == LEASE_COMPLETE &&
            !complete_job(db, all->leases[i].key, verdict, error))
            return false;
    }
    return true;
}

bool store_commit(Store *store, Lease lease, const Commit *commit, Error *error) {
    return store_commit_all(store, &lease, commit, 1, error);
}

bool store_commit_all(Store *store, const Lease *leases, const Commit *commits, size_t count,
                      Error *error) {
    if (!store_write(store, commit_all, &(Committing){leases, commits, count, store->lease_ms},
                     error))
        return false;
    for (const Commit *commit = commits; commit < commits + count; commit++)
        store->may_purge |=
            leaves_scratch(commit) || (store->purge_waits && commit->outcome == LEASE_COMPLETE);
    return true;
}

typedef struct {
    const char *id;
    JobChange *change;
    int64_t key;
    bool has_begun;
} Cancellation;

static bool take_cancelled(void *context, DbRow *row, Error *error) {
    (void)error;
    Cancellation *cancellation = context;
    cancellation->key = db_int(row, 0);
    bool is_open = !db_int(row, 1);
    cancellation->has_begun = db_int(row, 2);
    *cancellation->change = (JobChange){
        .changed = is_open, .completed = is_open && !cancellation->has_begun && db_int(row, 3)};
    snprintf(cancellation->change->batch_id, JOB_ID_SIZE, "%s", db_text(row, 4));
    return true;
}

static bool cancel_job(void *context, Db *db, Error *error) {
    Cancellation *cancellation = context;
    const JobChange *change = cancellation->change;
    cancellation->key = 0;
    return db_query(db,
                    "SELECT seq, finished_ms, started_ms, pending, " WAITING_BATCH
                    " FROM jobs WHERE id = $1 {for_update}",
                    DB_ARGS(DB_TEXT(cancellation->id)), take_cancelled, cancellation, error) &&
           (cancellation->key || store_no_job(cancellation->id, error)) &&
           (!change->changed ||
            (job_mark_ended(db, cancellation->key, JOB_CANCELLED, NULL, error) &&
             release_job(db, cancellation->key, error) &&
             (cancellation->has_begun || complete_job(db, cancellation->key, NULL, error))));
}

bool store_cancel(Store *store, const char *id, JobChange *change, Error *error) {
    store->may_purge |= store->purge_waits;
    return store_write(store, cancel_job, &(Cancellation){.id = id, .change = change}, error);
}

static bool count_crash(void *context, Db *db, Error *error) {
    const Lease *crashed = context;
    int64_t key = crashed->key, crashes = 0;
    /* Releasing the lease makes this count once. */
    if (!db_query_int(db,
                      "UPDATE jobs SET crashes = crashes + 1, leased = 0 "
                      "WHERE seq = $1 AND epoch = $2 AND leased = 1 RETURNING crashes",
                      DB_ARGS(DB_INT(key), DB_INT(crashed->epoch)), &crashes, error))
        return false;
    if (crashes < STORE_MAX_CRASHES)
        return true;
    Error failure;
    error_set(&failure, ERROR_INTERNAL,
              "this job crashed the daemon %d times, and is not tried again; please report it",
              STORE_MAX_CRASHES);
    return job_mark_ended(db, key, JOB_FAILED, &failure, error) &&
           complete_job(db, key, NULL, error) && purge_add(db, key, true, error);
}

bool store_note_crash(Store *store, Lease crashed, Error *error) {
    return store_write(store, count_crash, &crashed, error);
}

static bool recover(void *crashed, Db *db, Error *error) {
    return count_crash(crashed, db, error) &&
           db_execute(db, "UPDATE jobs SET leased = 0 WHERE pending = 1 AND leased = 1", NULL,
                      error);
}

bool store_recover(Store *store, Lease crashed, size_t *n_pending, Error *error) {
    store->may_purge = true;
    return store_write(store, recover, &crashed, error) &&
           store_count_pending(store, n_pending, error);
}

bool store_count_pending(Store *store, size_t *n_pending, Error *error) {
    int64_t count = 0;
    if (!db_query_int(store->writer, "SELECT count(*) FROM jobs WHERE pending = 1", NULL, &count,
                      error))
        return false;
    *n_pending = (size_t)count;
    return true;
}

void store_set_lease(Store *store, double seconds) {
    store->lease_ms = (int64_t)(seconds * 1e3);
}

static bool reap(void *n_released, Db *db, Error *error) {
    bool ok = db_execute(db,
                         "UPDATE jobs SET leased = 0 WHERE seq IN (SELECT seq FROM jobs "
                         "WHERE pending = 1 AND leased = 1 AND lease_ms < {now} {skip_locked})",
                         NULL, error);
    *(size_t *)n_released = ok ? (size_t)db_changes(db) : 0;
    return ok;
}

bool store_reap(Store *store, size_t *n_released, Error *error) {
    store->may_purge = true; /* another daemon may have left that too */
    if (store->is_shared)
        db_evict_stalled(store->writer);
    return store_write(store, reap, n_released, error);
}

bool store_get_holder(Store *store, const char *id, int64_t *epoch, Error *error) {
    *epoch = 0;
    return db_query_int(store->writer,
                        "SELECT epoch FROM jobs WHERE id = $1 AND leased = 1 "
                        "AND finished_ms IS NULL AND lease_ms >= {now}",
                        DB_ARGS(DB_TEXT(id)), epoch, error);
}
