/* The link from a prediction to the job whose draws it reads. space.c honours it. */
#include "store/internal.h"

/* The lock holds the parent as it is until deletion and extension can see the link. */
bool parent_put(Db *db, int64_t job_key, int64_t parent_key, Error *error) {
    int64_t finished_ms = -1;
    if (!db_query_int(db, "SELECT finished_ms FROM jobs WHERE seq = $1 {for_update}",
                      DB_ARGS(DB_INT(parent_key)), &finished_ms, error))
        return false;
    if (finished_ms < 0)
        return error_set(error, ERROR_NOT_FOUND, "the job to predict from has been deleted");
    if (finished_ms == 0)
        return error_set(error, ERROR_CONFLICT,
                         "the job to predict from has just been extended; wait for it to end");
    return db_execute(db, "UPDATE jobs SET parent = $2 WHERE seq = $1",
                      DB_ARGS(DB_INT(job_key), DB_INT(parent_key)), error);
}

bool store_get_parent(Store *store, int64_t job_key, int64_t *parent_key, Error *error) {
    *parent_key = 0;
    return store_query(store, "SELECT parent FROM jobs WHERE seq = $1", DB_ARGS(DB_INT(job_key)),
                       db_take_int, parent_key, error) &&
           (*parent_key || error_set(error, ERROR_NOT_FOUND, "the prediction has been deleted"));
}
