/* The part of the seam that is the same over every driver. */
#include "db/db.h"

bool db_execute(Db *db, const char *sql, const DbValue *arguments, Error *error) {
    return db_query(db, sql, arguments, NULL, NULL, error);
}

static bool take_int(void *value, DbRow *row, Error *error) {
    (void)error;
    *(int64_t *)value = db_int(row, 0);
    return true;
}

bool db_query_int(Db *db, const char *sql, const DbValue *arguments, int64_t *value, Error *error) {
    return db_query(db, sql, arguments, take_int, value, error);
}
