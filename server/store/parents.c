/* The link from a prediction to the job whose draws it reads. space.c honours it. */
#include "store/internal.h"

bool parent_put(Db *db, int64_t job_key, int64_t parent_key, Error *error) {
    if (!db_execute(db,
                    "UPDATE jobs SET parent = $2 WHERE seq = $1 "
                    "AND EXISTS (SELECT 1 FROM jobs WHERE seq = $2 {for_update})",
                    DB_ARGS(DB_INT(job_key), DB_INT(parent_key)), error))
        return false;
    return db_changes(db) > 0 ||
           error_set(error, ERROR_NOT_FOUND, "the job to predict from has been deleted");
}

static bool take_parent(void *parent_key, DbRow *row, Error *error) {
    (void)error;
    *(int64_t *)parent_key = db_int(row, 0);
    return true;
}

bool store_get_parent(Store *store, int64_t job_key, int64_t *parent_key, Error *error) {
    *parent_key = 0;
    return store_query(store, "SELECT parent FROM jobs WHERE seq = $1", DB_ARGS(DB_INT(job_key)),
                       take_parent, parent_key, error) &&
           (*parent_key || error_set(error, ERROR_NOT_FOUND, "the prediction has been deleted"));
}
