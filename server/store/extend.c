/* Putting a job that has ended back in the queue. */
#include "store/internal.h"

static bool extend_job(void *context, Db *db, Error *error) {
    const Extension *extension = context;
    int64_t key = extension->key, batch = -1, is_respecified = 0;
    /* Locked first, so that the update sees a prediction that another daemon was adding. */
    if (!db_execute(db, "SELECT 1 FROM jobs WHERE seq = $1 {for_update}", DB_ARGS(DB_INT(key)),
                    error) ||
        !db_query_int(
            db,
            "UPDATE jobs SET state = 'queued', pending = 1, served_ms = 0, held_ms = 0, "
            "finished_ms = NULL, expires_ms = NULL, verdict = NULL, error = NULL, "
            "place = NULL "
            "WHERE seq = $1 AND pending = 0 AND finished_ms = $2 AND NOT EXISTS "
            "(SELECT 1 FROM jobs p WHERE p.parent = $1 AND p.pending = 1) RETURNING batch",
            DB_ARGS(DB_INT(key), DB_INT(extension->finished_ms)), &batch, error) ||
        !db_query_int(db,
                      "UPDATE parts SET content = $3 "
                      "WHERE job = $1 AND name = 'spec' AND content = $2 RETURNING 1",
                      DB_ARGS(DB_INT(key), DB_BLOB(extension->before.data, extension->before.size),
                              DB_BLOB(extension->after.data, extension->after.size)),
                      &is_respecified, error))
        return false;
    if (batch < 0 || !is_respecified)
        return error_set(
            error, ERROR_CONFLICT,
            "the job is still being summarised, a prediction is reading it, or another "
            "request has just changed it; try again");
    return (!batch || batch_reopen(db, batch, error)) &&
           db_execute(db, "DELETE FROM parts WHERE job = $1 AND name LIKE 'summary%'",
                      DB_ARGS(DB_INT(key)), error);
}

bool store_extend(Store *store, const Extension *extension, Error *error) {
    Extension copy = *extension;
    return store_write(store, extend_job, &copy, error);
}
