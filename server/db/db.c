/* The part of the seam that is the same over every driver. */
#include "db/driver.h"

#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

bool db_is_shared(const char *location) {
    return starts_with(location, "postgres://") || starts_with(location, "postgresql://");
}

const char *db_name(const char *location) {
    return db_is_shared(location) ? "PostgreSQL" : location;
}

Db *db_open(const char *location, DbRole role, Error *error) {
    return (db_is_shared(location) ? &postgres_driver : &sqlite_driver)
        ->open(location, role, error);
}

void db_close(Db *db) {
    if (db)
        db->driver->close(db);
}

int64_t db_int(DbRow *row, int column) {
    return row->driver->column_int(row, column);
}

const char *db_text(DbRow *row, int column) {
    return row->driver->column_text(row, column);
}

const void *db_blob(DbRow *row, int column, size_t *size) {
    return row->driver->column_blob(row, column, size);
}

bool db_query(Db *db, const char *sql, const DbValue *arguments, DbVisitor *visit, void *context,
              Error *error) {
    return db->driver->query(db, sql, arguments, visit, context, error);
}

bool db_execute(Db *db, const char *sql, const DbValue *arguments, Error *error) {
    return db_query(db, sql, arguments, NULL, NULL, error);
}

bool db_take_int(void *value, DbRow *row, Error *error) {
    (void)error;
    *(int64_t *)value = db_int(row, 0);
    return true;
}

bool db_query_int(Db *db, const char *sql, const DbValue *arguments, int64_t *value, Error *error) {
    return db_query(db, sql, arguments, db_take_int, value, error);
}

size_t db_page_room(const Db *db) {
    return db->driver->page_room;
}

int64_t db_changes(Db *db) {
    return db->driver->changes(db);
}

bool db_script(Db *db, const char *sql, Error *error) {
    return db->driver->script(db, sql, error);
}

bool db_get_format(Db *db, int64_t *format, Error *error) {
    return db->driver->get_format(db, format, error);
}

bool db_set_format(Db *db, int64_t format, Error *error) {
    return db->driver->set_format(db, format, error);
}

bool db_transact(Db *db, bool (*body)(void *, Db *, Error *), void *context, Error *error) {
    return db->driver->transact(db, body, context, error);
}

bool db_sync(Db *db, Error *error) {
    return !db->driver->sync || db->driver->sync(db, error);
}

bool db_settle(Db *db, DbSettle how, Error *error) {
    return !db->driver->settle || db->driver->settle(db, how, error);
}

bool db_shrink(Db *db, bool only_if_much, bool *more, Error *error) {
    if (db->driver->shrink)
        return db->driver->shrink(db, only_if_much, more, error);
    *more = false;
    return true;
}

bool db_find_prepared(const Db *db, const char *sql, size_t *place, Error *error) {
    size_t i = 0;
    while (i < db->n_prepared && db->prepared[i] != sql)
        i++;
    *place = i;
    return i < DB_MAX_STATEMENTS ||
           error_set(error, ERROR_INTERNAL, "database: too many distinct statements");
}

bool db_translate(const char *sql, const DbSpelling *spellings, Text *out, Error *error) {
    while (*sql) {
        const DbSpelling *found = spellings;
        while (found->token && !starts_with(sql, found->token))
            found++;
        if (found->token) {
            text_add(out, found->spelling);
            sql += strlen(found->token);
        } else {
            text_add_char(out, *sql++);
        }
    }
    return text_check(out, error);
}

bool db_disk_full(Error *error) {
    return error_set(error, ERROR_DISK_FULL,
                     "the database's disk is full; delete jobs or make room on it");
}

bool db_fail(Error *error, ErrorKind kind, const char *words) {
    error_set(error, kind, "database: %s", words);
    if (kind == ERROR_UNAVAILABLE)
        error->cause = CAUSE_DATABASE;
    return false;
}

bool db_unreachable(Error *error) {
    return db_fail(error, ERROR_UNAVAILABLE, "it cannot be reached; try again shortly");
}
