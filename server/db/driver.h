/* What db.c asks of a driver. Each operation is as db/db.h describes it. */
#pragma once

#include "db/db.h"
#include "util/text.h"

enum { DB_MAX_STATEMENTS = 128 };

typedef struct {
    size_t page_room;
    Db *(*open)(const char *location, DbRole, Error *);
    void (*close)(Db *);
    bool (*query)(Db *, const char *sql, const DbValue *, DbVisitor *, void *context, Error *);
    int64_t (*column_int)(DbRow *, int column);
    const char *(*column_text)(DbRow *, int column);
    const void *(*column_blob)(DbRow *, int column, size_t *size);
    int64_t (*changes)(Db *);
    bool (*script)(Db *, const char *sql, Error *);
    bool (*get_format)(Db *, int64_t *format, Error *);
    bool (*set_format)(Db *, int64_t format, Error *);
    bool (*transact)(Db *, bool (*body)(void *, Db *, Error *), void *context, Error *);
    /* NULL where the database's server sees to these. */
    bool (*sync)(Db *, Error *);
    bool (*settle)(Db *, DbSettle, Error *);
    bool (*shrink)(Db *, bool only_if_much, bool *more, Error *);
} DbDriver;

extern const DbDriver sqlite_driver, postgres_driver;

/* The first member of a driver's connection. */
struct Db {
    const DbDriver *driver;
    DbRole role;
    const char *prepared[DB_MAX_STATEMENTS];
    size_t n_prepared;
};

struct DbRow {
    const DbDriver *driver;
    void *result;
    int index;
};

/* Sets the Error to what the database said, and returns false. */
bool db_fail(Error *, ErrorKind, const char *words);

/* The place of a statement among those prepared. If it is new, that is n_prepared, and the driver
 * is to prepare it and add it. */
bool db_find_prepared(const Db *, const char *sql, size_t *place, Error *);

typedef struct {
    const char *token, *spelling;
} DbSpelling;

/* The spellings end with a NULL token. */
bool db_translate(const char *sql, const DbSpelling *, Text *out, Error *);
