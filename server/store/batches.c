/* Adding, reading, ending and deleting batches. Their items are claimed in leases.c. */
#include "store/batches.h"

#include "store/internal.h"
#include "util/timestamp.h"

#include <stdio.h>
#include <string.h>

#define SELECT_BATCHES                                                                   \
    "SELECT seq, id, label, created_ms, started_ms, finished_ms, last_place, cancelled " \
    "FROM batches WHERE "

typedef struct {
    Arena *arena; /* NULL leaves labels out */
    BatchInfo *batches;
    size_t count;
} BatchQuery;

static bool take_batch(void *context, DbRow *row, Error *error) {
    BatchQuery *query = context;
    BatchInfo *batch = &query->batches[query->count++];
    *batch = (BatchInfo){.key = db_int(row, 0),
                         .created_ms = db_int(row, 3),
                         .started_ms = db_int(row, 4),
                         .finished_ms = db_int(row, 5),
                         .last_place = db_int(row, 6)};
    snprintf(batch->id, sizeof batch->id, "%s", db_text(row, 1));
    if (batch->finished_ms)
        batch->state = db_int(row, 7) ? JOB_CANCELLED : JOB_DONE;
    else
        batch->state = batch->started_ms ? JOB_RUNNING : JOB_QUEUED;
    const char *label = query->arena ? db_text(row, 2) : NULL;
    return !label || (batch->label = arena_printf(query->arena, "%s", label)) ||
           out_of_memory(error);
}

static bool find_batch(Db *db, const char *id, Arena *arena, BatchInfo *batch, Error *error) {
    BatchQuery query = {arena, batch, 0};
    return db_query(db, SELECT_BATCHES "id = $1", DB_ARGS(DB_TEXT(id)), take_batch, &query,
                    error) &&
           (query.count || error_set(error, ERROR_NOT_FOUND, "there is no batch '%.64s'", id));
}

typedef struct {
    const char *id;
    Arena *arena;
    BatchInfo *batch;
    int64_t *counts; /* NULL if they are not wanted, or have been found */
} Lookup;

static bool take_count(void *counts, DbRow *row, Error *error) {
    JobState state;
    if (!job_state_parse(db_text(row, 0), &state))
        return error_set(error, ERROR_INTERNAL, "an item has an unknown state");
    ((int64_t *)counts)[state] = db_int(row, 1);
    return true;
}

static bool take_final_counts(void *context, DbRow *row, Error *error) {
    (void)error;
    Lookup *lookup = context;
    static const JobState states[] = {JOB_DONE, JOB_FAILED, JOB_CANCELLED, JOB_TIMED_OUT};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        lookup->counts[states[i]] = db_int(row, (int)i);
    lookup->counts = NULL;
    return true;
}

static bool look_up(void *context, Db *db, Error *error) {
    Lookup *lookup = context;
    return find_batch(db, lookup->id, lookup->arena, lookup->batch, error) &&
           (!lookup->counts ||
            db_query(db,
                     "SELECT n_done, n_failed, n_cancelled, n_timed_out FROM batches "
                     "WHERE seq = $1 AND finished_ms IS NOT NULL AND n_done IS NOT NULL",
                     DB_ARGS(DB_INT(lookup->batch->key)), take_final_counts, lookup, error)) &&
           (!lookup->counts ||
            db_query(db, "SELECT state, count(*) FROM jobs WHERE batch = $1 GROUP BY state",
                     DB_ARGS(DB_INT(lookup->batch->key)), take_count, lookup->counts, error));
}

bool store_get_batch(Store *store, const char *id, Arena *arena, BatchInfo *batch, Error *error) {
    return store_read(store, look_up, &(Lookup){id, arena, batch, NULL}, error);
}

bool store_count_items(Store *store, const char *id, Arena *arena, BatchInfo *batch,
                       int64_t counts[JOB_STATE_COUNT], Error *error) {
    memset(counts, 0, JOB_STATE_COUNT * sizeof *counts);
    return store_read(store, look_up, &(Lookup){id, arena, batch, counts}, error);
}

bool store_list_batches(Store *store, int64_t before, size_t limit, Arena *arena,
                        BatchInfo **batches, size_t *count, Error *error) {
    BatchQuery query = {arena, ARENA_NEW(arena, BatchInfo, limit), 0};
    bool ok = query.batches
                  ? store_query(store, SELECT_BATCHES "seq < $1 ORDER BY seq DESC LIMIT $2",
                                DB_ARGS(DB_INT(before), DB_INT(limit)), take_batch, &query, error)
                  : out_of_memory(error);
    *batches = query.batches;
    *count = query.count;
    return ok;
}

bool store_find_batches(Store *store, BatchInfo *batches, size_t *count, Error *error) {
    BatchQuery query = {.batches = batches};
    bool ok =
        store_query(store,
                    SELECT_BATCHES "finished_ms IS NULL AND EXISTS (SELECT 1 FROM jobs WHERE "
                                   "batch = batches.seq AND " HELD_BACK ") ORDER BY seq LIMIT $1",
                    DB_ARGS(DB_INT(*count)), take_batch, &query, error);
    *count = query.count;
    return ok;
}

bool store_list_results(Store *store, int64_t batch_key, int64_t after, int64_t last, size_t limit,
                        Arena *arena, JobInfo **items, size_t *count, Error *error) {
    JobQuery query = {.arena = arena, .jobs = ARENA_NEW(arena, JobInfo, limit + 1)};
    bool ok =
        query.jobs
            ? store_query(store,
                          SELECT_JOBS "batch = $1 AND place > $2 AND place <= $3 "
                                      "ORDER BY place LIMIT $4",
                          DB_ARGS(DB_INT(batch_key), DB_INT(after), DB_INT(last), DB_INT(limit)),
                          job_take, &query, error)
            : out_of_memory(error);
    *items = query.jobs;
    *count = query.count;
    return ok;
}

#define COUNT_ITEMS(state) \
    ", n_" state " = (SELECT count(*) FROM jobs WHERE batch = $1 AND state = '" state "')"
#define COUNT_ENDED \
    COUNT_ITEMS("done") COUNT_ITEMS("failed") COUNT_ITEMS("cancelled") COUNT_ITEMS("timed_out")

bool batch_end_if_due(Db *db, int64_t batch_key, Error *error) {
    return db_execute(db,
                      "UPDATE batches SET finished_ms = $2, expires_ms = $2 + ttl_ms" COUNT_ENDED
                      " WHERE seq = $1 AND finished_ms IS NULL AND NOT EXISTS "
                      "(SELECT 1 FROM jobs WHERE batch = $1 AND place IS NULL)",
                      DB_ARGS(DB_INT(batch_key), DB_INT(timestamp_now())), error);
}

/* The update locks the batch's row, so places become visible in their order. */
bool batch_place_item(Db *db, int64_t batch_key, int64_t job_key, Error *error) {
    int64_t place = 0;
    return db_query_int(db,
                        "UPDATE batches SET last_place = last_place + 1 WHERE seq = $1 "
                        "RETURNING last_place",
                        DB_ARGS(DB_INT(batch_key)), &place, error) &&
           db_execute(db, "UPDATE jobs SET place = $2 WHERE seq = $1",
                      DB_ARGS(DB_INT(job_key), DB_INT(place)), error) &&
           batch_end_if_due(db, batch_key, error);
}

static bool fail_item(Db *db, int64_t batch_key, const char *id, const Error *cause, Error *error) {
    int64_t key = 0;
    return db_query_int(db, "SELECT seq FROM jobs WHERE id = $1", DB_ARGS(DB_TEXT(id)), &key,
                        error) &&
           job_mark_ended(db, key, JOB_FAILED, cause, error) &&
           batch_place_item(db, batch_key, key, error);
}

/* Plain inserts: for RETURNING or ON CONFLICT, SQLite first copies each page that it will change.
 */
static bool add_item(Db *db, int64_t batch_key, const NewBatch *batch, const NewItem *item,
                     int64_t now, Error *error) {
    char id[JOB_ID_SIZE];
    return store_new_id(id, error) &&
           db_execute(db,
                      "INSERT INTO jobs (id, state, pending, n_chains, created_ms, batch, "
                      "item_key) VALUES ($1, 'queued', 0, $2, $3, $4, $5)",
                      DB_ARGS(DB_TEXT(id), DB_INT(batch->shared.n_chains), DB_INT(now),
                              DB_INT(batch_key), DB_TEXT(item->key)),
                      error) &&
           part_add(db, id, PART_SPEC, item->spec, error) &&
           (item->error ? fail_item(db, batch_key, id, item->error, error)
                        : part_add(db, id, PART_DATA, item->data, error));
}

static bool take_repeat(void *context, DbRow *row, Error *error) {
    NewBatch *batch = context;
    if (strcmp(db_text(row, 1), batch->shared.fingerprint))
        return error_set(error, ERROR_CONFLICT,
                         "this Idempotency-Key was used for a different request, which made "
                         "batch %s",
                         db_text(row, 0));
    batch->existed = true;
    snprintf(batch->id, sizeof batch->id, "%s", db_text(row, 0));
    return true;
}

static bool add_batch(void *context, Db *db, Error *error) {
    NewBatch *batch = context;
    const NewJob *shared = &batch->shared;
    if (shared->idempotency_key &&
        !db_query(db, "SELECT id, fingerprint FROM batches WHERE idempotency_key = $1",
                  DB_ARGS(DB_TEXT(shared->idempotency_key)), take_repeat, batch, error))
        return false;
    if (batch->existed)
        return true;
    if (shared->refusal) {
        *error = *shared->refusal;
        return false;
    }
    /* It counts as ended while its items go in, so that a failed one does not end it early. */
    int64_t key = 0, now = timestamp_now();
    bool ok = db_query_int(db,
                           "INSERT INTO batches (id, created_ms, finished_ms, ttl_ms, label, "
                           "idempotency_key, fingerprint) VALUES ($1, $2, $2, $3, $4, $5, $6) "
                           "RETURNING seq",
                           DB_ARGS(DB_TEXT(batch->id), DB_INT(now),
                                   shared->ttl_ms < 0 ? DB_NULL : DB_INT(shared->ttl_ms),
                                   DB_TEXT(shared->label), DB_TEXT(shared->idempotency_key),
                                   DB_TEXT(shared->fingerprint)),
                           &key, error) &&
              part_put(db, batch_parts_key(key), PART_SPEC, shared->spec, error) &&
              part_put(db, batch_parts_key(key), PART_PROGRAM, shared->program, error) &&
              part_put(db, batch_parts_key(key), PART_DATA, shared->data, error);
    for (size_t i = 0; ok && i < batch->n_items; i++)
        ok = add_item(db, key, batch, &batch->items[i], now, error);
    return ok && batch_reopen(db, key, error) && batch_end_if_due(db, key, error);
}

bool batch_reopen(Db *db, int64_t batch_key, Error *error) {
    return db_execute(db, "UPDATE batches SET finished_ms = NULL, expires_ms = NULL WHERE seq = $1",
                      DB_ARGS(DB_INT(batch_key)), error);
}

bool store_add_batch(Store *store, NewBatch *batch, Error *error) {
    return store_write(store, add_batch, batch, error);
}

typedef struct {
    const char *id;
    JobQuery pending;
} Cancellation;

static bool count_pending(Db *db, int64_t batch_key, int64_t *count, Error *error) {
    return db_query_int(db, "SELECT count(*) FROM jobs WHERE batch = $1 AND pending = 1",
                        DB_ARGS(DB_INT(batch_key)), count, error);
}

static bool cancel_batch(void *context, Db *db, Error *error) {
    Cancellation *cancellation = context;
    JobQuery *pending = &cancellation->pending;
    BatchInfo batch;
    int64_t last_place = -1, n_pending = 0;
    pending->count = 0;
    if (!find_batch(db, cancellation->id, NULL, &batch, error) ||
        !db_query_int(db,
                      "UPDATE batches SET cancelled = 1 WHERE seq = $1 AND finished_ms IS NULL "
                      "RETURNING last_place",
                      DB_ARGS(DB_INT(batch.key)), &last_place, error))
        return false;
    if (last_place < 0)
        return true;
    /* Places need only rise, so keys can number them. */
    return db_execute(db,
                      "UPDATE jobs SET state = 'cancelled', finished_ms = $3, place = $2 + seq "
                      "WHERE batch = $1 AND " HELD_BACK,
                      DB_ARGS(DB_INT(batch.key), DB_INT(last_place), DB_INT(timestamp_now())),
                      error) &&
           db_execute(db,
                      "UPDATE batches SET last_place = coalesce((SELECT max(place) FROM jobs "
                      "WHERE batch = $1 AND place > $2), $2) WHERE seq = $1",
                      DB_ARGS(DB_INT(batch.key), DB_INT(last_place)), error) &&
           batch_end_if_due(db, batch.key, error) &&
           count_pending(db, batch.key, &n_pending, error) &&
           ((pending->jobs = ARENA_NEW(pending->arena, JobInfo, (size_t)n_pending + 1)) ||
            out_of_memory(error)) &&
           db_query(db, SELECT_JOBS "batch = $1 AND pending = 1 LIMIT $2",
                    DB_ARGS(DB_INT(batch.key), DB_INT(n_pending)), job_take, pending, error);
}

bool store_cancel_batch(Store *store, const char *id, Arena *arena, JobInfo **pending,
                        size_t *n_pending, Error *error) {
    Cancellation cancellation = {id, {.arena = arena}};
    bool ok = store_write(store, cancel_batch, &cancellation, error);
    *pending = cancellation.pending.jobs;
    *n_pending = cancellation.pending.count;
    return ok;
}

static bool remove_batch(Db *db, int64_t key, Error *error) {
    const DbValue *arguments = DB_ARGS(DB_INT(key));
    return db_execute(db,
                      "INSERT INTO purges (job, scratch_only) SELECT seq, 0 FROM jobs "
                      "WHERE batch = $1 ON CONFLICT (job) DO UPDATE SET scratch_only = 0",
                      arguments, error) &&
           db_execute(db, "DELETE FROM jobs WHERE batch = $1", arguments, error) &&
           db_execute(db, "DELETE FROM batches WHERE seq = $1", arguments, error) &&
           purge_add(db, batch_parts_key(key), false, error);
}

typedef struct {
    const char *id;
    BatchInfo batch;
    int64_t n_pending;
} Deletion;

static bool delete_batch(void *context, Db *db, Error *error) {
    Deletion *deletion = context;
    return find_batch(db, deletion->id, NULL, &deletion->batch, error) &&
           count_pending(db, deletion->batch.key, &deletion->n_pending, error) &&
           remove_batch(db, deletion->batch.key, error);
}

bool store_delete_batch(Store *store, const char *id, int64_t *key, int64_t *n_pending,
                        Error *error) {
    Deletion deletion = {.id = id};
    if (!store_write(store, delete_batch, &deletion, error))
        return false;
    *key = deletion.batch.key;
    *n_pending = deletion.n_pending;
    store->may_purge = true;
    return true;
}

typedef struct {
    int64_t now_ms, key;
} Expiry;

static bool expire_batch(void *context, Db *db, Error *error) {
    Expiry *expiry = context;
    expiry->key = 0;
    return db_query_int(db, "SELECT seq FROM batches WHERE expires_ms <= $1 LIMIT 1 {skip_locked}",
                        DB_ARGS(DB_INT(expiry->now_ms)), &expiry->key, error) &&
           (!expiry->key || remove_batch(db, expiry->key, error));
}

bool store_expire_batch(Store *store, int64_t now_ms, bool *found, Error *error) {
    Expiry expiry = {.now_ms = now_ms};
    bool ok = store_write(store, expire_batch, &expiry, error);
    *found = ok && expiry.key;
    store->may_purge |= *found;
    return ok;
}
