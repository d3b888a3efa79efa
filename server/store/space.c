/* Space: deleting jobs, and giving their pages back.
 * Deleting removes a job's row and notes its key in `purges`. The bulk goes later, in steps that
 * are short, and small enough to commit when the disk has no room. */
#include "store/internal.h"

#include <stdio.h>

enum { PURGE_ROWS = 256, PURGE_ROWS_IF_FULL = 64, ROWS_AT_ONCE = 32, EXPIRE_JOBS = 64 };

bool purge_add(Db *db, int64_t job_key, bool scratch_only, Error *error) {
    return db_execute(db,
                      "INSERT INTO purges (job, scratch_only) VALUES ($1, $2) "
                      "ON CONFLICT (job) DO UPDATE SET scratch_only = $2",
                      DB_ARGS(DB_INT(job_key), DB_INT(scratch_only)), error);
}

typedef struct {
    const char *id;
    int64_t key, batch;
    JobChange *change;
} Deletion;

static bool take_deleted(void *context, DbRow *row, Error *error) {
    (void)error;
    Deletion *deletion = context;
    deletion->key = db_int(row, 0);
    deletion->batch = db_int(row, 2);
    *deletion->change = (JobChange){.changed = true, .completed = db_int(row, 1)};
    snprintf(deletion->change->batch_id, JOB_ID_SIZE, "%s", db_text(row, 3));
    return true;
}

/* The update also locks the batch, so that of two daemons that end its last items one sees both
 * gone. */
static bool leave_batch(Db *db, int64_t batch, Error *error) {
    return db_execute(db, "UPDATE batches SET n_done = NULL WHERE seq = $1", DB_ARGS(DB_INT(batch)),
                      error) &&
           batch_end_if_due(db, batch, error);
}

static bool delete_job(void *context, Db *db, Error *error) {
    Deletion *deletion = context;
    deletion->key = 0;
    return db_query(db,
                    "DELETE FROM jobs WHERE id = $1 RETURNING seq, pending, batch, " WAITING_BATCH,
                    DB_ARGS(DB_TEXT(deletion->id)), take_deleted, deletion, error) &&
           (deletion->key || store_no_job(deletion->id, error)) &&
           (!deletion->batch || leave_batch(db, deletion->batch, error)) &&
           purge_add(db, deletion->key, false, error);
}

bool store_delete(Store *store, const char *id, JobChange *change, Error *error) {
    if (!store_write(store, delete_job, &(Deletion){.id = id, .change = change}, error))
        return false;
    store->may_purge = true;
    return true;
}

typedef struct {
    int64_t now_ms;
    size_t count;
} Expiry;

static bool expire_jobs(void *context, Db *db, Error *error) {
    Expiry *expiry = context;
    for (expiry->count = 0; expiry->count < EXPIRE_JOBS; expiry->count++) {
        int64_t key = 0;
        if (!db_query_int(db,
                          "DELETE FROM jobs WHERE seq = "
                          "(SELECT seq FROM jobs WHERE expires_ms <= $1 LIMIT 1 {skip_locked}) "
                          "RETURNING seq",
                          DB_ARGS(DB_INT(expiry->now_ms)), &key, error))
            return false;
        if (!key)
            break;
        if (!purge_add(db, key, false, error))
            return false;
    }
    return true;
}

bool store_expire(Store *store, int64_t now_ms, bool *more, Error *error) {
    Expiry expiry = {.now_ms = now_ms};
    bool ok = store_write(store, expire_jobs, &expiry, error);
    *more = ok && expiry.count == EXPIRE_JOBS;
    store->may_purge |= expiry.count > 0;
    return ok;
}

#define PURGE(table, key, condition)                                                           \
    "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table " WHERE " condition \
    " LIMIT $2)"
/* The latest draws go first. They tend to lie last in the file, which can then shrink without
 * moving draws that are about to go. */
#define PURGE_TILES(condition)                                                    \
    PURGE("tiles", "job, chain, first_draw, first_column",                        \
          condition                                                               \
          " AND chain = (SELECT c.chain FROM chains c WHERE c.job = $1 ORDER BY " \
          "coalesce((SELECT max(first_draw) FROM tiles WHERE " condition          \
          " AND chain = c.chain), -1) DESC LIMIT 1) ORDER BY first_draw DESC, first_column DESC")

typedef struct {
    int64_t most_rows, rows_left;
    int64_t key; /* of the job in hand, or 0 if there is none to do */
    bool scratch_only;
    int64_t n_waiting; /* if there is none to do: those that wait for a prediction */
} Purge;

static bool take_purge(void *context, DbRow *row, Error *error) {
    (void)error;
    Purge *purge = context;
    purge->key = db_int(row, 0);
    purge->scratch_only = db_int(row, 1);
    return true;
}

/* Repeats the statement while it removes any. */
static bool purge_rows(Db *db, const char *sql, Purge *purge, Error *error) {
    for (int64_t removed = 1; removed > 0 && purge->rows_left > 0; purge->rows_left -= removed) {
        DbValue limit = DB_INT(MIN(purge->rows_left, ROWS_AT_ONCE));
        if (!db_execute(db, sql, DB_ARGS(DB_INT(purge->key), limit), error))
            return false;
        removed = db_changes(db);
    }
    return true;
}

static bool purge_job(Db *db, Purge *purge, Error *error) {
    static const char *const others[] = {
        PURGE("history", "job, chain, first_row", "job = $1"),
        PURGE("chains", "job, chain", "job = $1"),
        PURGE("parts", "job, name", "job = $1"),
    };
    const char *tiles =
        purge->scratch_only ? PURGE_TILES("job = $1 AND scratch = 1") : PURGE_TILES("job = $1");
    if (!purge_rows(db, tiles, purge, error))
        return false;
    for (size_t i = 0; !purge->scratch_only && i < COUNT_OF(others); i++)
        if (!purge_rows(db, others[i], purge, error))
            return false;
    if (purge->rows_left == 0)
        return true;
    purge->rows_left--;
    return db_execute(db, "DELETE FROM purges WHERE job = $1", DB_ARGS(DB_INT(purge->key)), error);
}

static bool purge_some(void *context, Db *db, Error *error) {
    Purge *purge = context;
    for (purge->rows_left = purge->most_rows; purge->rows_left > 0;) {
        purge->key = 0;
        if (!db_query(db,
                      "SELECT job, scratch_only FROM purges WHERE scratch_only = 1 OR NOT EXISTS "
                      "(SELECT 1 FROM jobs WHERE parent = purges.job AND pending = 1) "
                      "ORDER BY job DESC LIMIT 1 {skip_locked}",
                      NULL, take_purge, purge, error))
            return false;
        if (!purge->key)
            return db_query_int(db, "SELECT count(*) FROM purges", NULL, &purge->n_waiting, error);
        if (!purge_job(db, purge, error))
            return false;
    }
    return true;
}

bool store_is_untidy(const Store *store) {
    return store->may_purge || store->may_shrink;
}

static bool tidy_once(Store *store, int64_t most_rows, Error *error) {
    if (store->may_shrink || !store->may_purge)
        return db_shrink(store->writer, false, &store->may_shrink, error);
    Purge purge = {.most_rows = most_rows};
    if (!db_transact(store->writer, purge_some, &purge, error))
        return false;
    store->may_purge = purge.key != 0;
    store->purge_waits = purge.n_waiting > 0;
    store->may_shrink = true;
    return db_shrink(store->writer, store->may_purge, &store->may_shrink, error);
}

bool store_tidy(Store *store, Error *error) {
    return tidy_once(store, PURGE_ROWS, error) ||
           (error->kind == ERROR_DISK_FULL && db_settle(store->writer, DB_SETTLE_NOW, error) &&
            tidy_once(store, PURGE_ROWS_IF_FULL, error));
}
