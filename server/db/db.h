/* The seam below the queries: what a database driver provides. SQL is written once, with
 * parameters $1, $2, ... and tokens that the driver spells:
 *   {serial}       a primary key that counts up and is never reused
 *   {blob}         the type of bytes
 *   {now}          the database's clock, in milliseconds since 1970
 *   {for_update}   ends a SELECT whose rows no other daemon may change before this commit
 *   {skip_locked}  the same, but passes over rows that another daemon has locked
 * PostgreSQL is strict about types: a comparison is no integer, and text is no blob. Other daemons
 * may commit between two statements of a transaction. One thread at a time may use a Db. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct Db Db;

typedef struct {
    enum { DB_TYPE_END, DB_TYPE_NULL, DB_TYPE_INT, DB_TYPE_TEXT, DB_TYPE_BLOB } type;
    int64_t integer;
    const void *bytes; /* NULL binds as null */
    size_t size;
} DbValue;

#define DB_NULL ((DbValue){.type = DB_TYPE_NULL})
#define DB_INT(value) ((DbValue){.type = DB_TYPE_INT, .integer = (int64_t)(value)})
#define DB_TEXT(text) ((DbValue){.type = DB_TYPE_TEXT, .bytes = (text)})
#define DB_BLOB(data, count) ((DbValue){.type = DB_TYPE_BLOB, .bytes = (data), .size = (count)})
#define DB_ARGS(...) ((const DbValue[]){__VA_ARGS__, {.type = DB_TYPE_END}})

/* The one connection that writes, which creates the database if need be, or one of many readers. */
typedef enum { DB_WRITER, DB_READER } DbRole;

/* Whether the location is a PostgreSQL URL, which many daemons may use, or a SQLite file. */
bool db_is_shared(const char *location);
/* What messages may call it: a URL can hold a password. */
const char *db_name(const char *location);

Db *db_open(const char *location, DbRole, Error *);
void db_close(Db *);

/* The most bytes of a blob that can be read with its row, in one page; 0 if each statement costs a
 * round trip, and so pages hardly matter. */
size_t db_page_room(const Db *);

/* These set the Error, in words that name no host or user, and return false. */
bool db_disk_full(Error *);
bool db_unreachable(Error *);

/* The row that a query stands on. What it points to lasts until the visitor returns. */
typedef struct DbRow DbRow;
/* Null reads as 0 or NULL. On SQLite, so does an empty blob. */
int64_t db_int(DbRow *, int column);
const char *db_text(DbRow *, int column);
const void *db_blob(DbRow *, int column, size_t *size);

/* Returns false, with the Error filled, to fail the query. */
typedef bool DbVisitor(void *context, DbRow *, Error *);
/* Stores the first column in an int64_t. */
DbVisitor db_take_int;

/* Runs one statement to its end. `sql` is a literal, whose address names the prepared statement.
 * `arguments` and the visitor may be NULL. Lack of room is ERROR_DISK_FULL. */
bool db_query(Db *, const char *sql, const DbValue *arguments, DbVisitor *, void *context, Error *);
bool db_execute(Db *, const char *sql, const DbValue *arguments, Error *);
/* For a query that yields one row of one integer; with no row, *value is left as it is. */
bool db_query_int(Db *, const char *sql, const DbValue *arguments, int64_t *value, Error *);
/* The rows that the last statement changed; 0 if the transaction has failed and is yet to say so.
 */
int64_t db_changes(Db *);
/* Runs several statements that have no parameters. */
bool db_script(Db *, const char *sql, Error *);

/* The number of the last migration applied; 0 in a new database. Set it inside a transaction. */
bool db_get_format(Db *, int64_t *format, Error *);
bool db_set_format(Db *, int64_t format, Error *);

/* Runs `body` atomically on the writer, or on one snapshot on a reader. A failure leaves nothing
 * behind, so the caller may run it again; but if the connection to a server is lost, which is
 * ERROR_UNAVAILABLE, the commit may have been made. A commit outlives the process. After a race
 * with another daemon, `body` is run again, so it must forget what it found before. */
bool db_transact(Db *, bool (*body)(void *context, Db *, Error *), void *context, Error *);

/* The rest are for the writer, between transactions. */

/* Makes every commit so far outlive a loss of power. */
bool db_sync(Db *, Error *);

typedef enum {
    DB_SETTLE_IF_LARGE, /* only if the log has grown long */
    DB_SETTLE_NOW,
    DB_SETTLE_SHRINK, /* and give the log's space back */
} DbSettle;

/* Moves the log of commits into the database, so that its space is used again. */
bool db_settle(Db *, DbSettle, Error *);
/* Gives a little unused space back to the system; *more says whether to go on. Much unused space
 * must be given back before more is freed, or each step gets slower. */
bool db_shrink(Db *, bool only_if_much, bool *more, Error *);
