/* The SQLite driver, in WAL mode.
 *
 * Syncs. Commits do not wait for the disk; db_sync syncs the log, so one sync serves many commits.
 * Only the writer checkpoints, and only when asked, which keeps that cost out of commits.
 *
 * A full disk. A commit first allocates the space that its pages will take in the database file, so
 * a checkpoint never needs room and the log can always start again from its beginning. The log
 * keeps LOG_RESERVE_BYTES allocated. Small transactions, deletions among them, therefore work on a
 * disk with no free block. The log outlasts a clean exit, empty, so that opening needs no room. */
#include "db/driver.h"

#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    APPLICATION_ID = 0x4D434D43, /* "MCMC" */
    PAGE_BYTES = 8192,
    GROWTH_BYTES = 256 << 10,
    LOG_RESERVE_BYTES = 2 << 20,
    LOG_LARGE_PAGES = 4096,
    SHRINK_PAGES = 128,       /* so that a step fits the log's reserve */
    MANY_UNUSED_PAGES = 2048, /* SQLite searches their whole list for each that it gives back */
    BUSY_MS = 5000,
    SETTLE_BUSY_MS = 50,
};

typedef struct {
    Db db;
    sqlite3 *connection;
    bool has_log;   /* it is a writer that has been set up */
    int log_pages;  /* written since the log last began */
    int put_off_at; /* log_pages when it last failed to settle, or 0 */
    sqlite3_stmt *statements[DB_MAX_STATEMENTS];
} Sqlite;

static const DbSpelling spellings[] = {
    {"$", "?"}, /* SQLite numbers $n by first appearance, and ?n by n */
    {"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT"},
    {"{blob}", "BLOB"},
    {"{now}", "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"},
    {"{for_update}", ""},
    {"{skip_locked}", ""},
    {0},
};

static Sqlite *own(Db *db) {
    return (Sqlite *)db;
}

/* `which` is SQLITE_FCNTL_FILE_POINTER, or SQLITE_FCNTL_JOURNAL_POINTER for the log. */
static sqlite3_file *open_file(Db *db, int which) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(own(db)->connection, "main", which, &file);
    return file;
}

/* SQLite reports a quota or a limit on file size as a plain failure to write. */
static bool ran_out_of_room(Db *db, int which) {
    sqlite3_file *file = open_file(db, which);
    int cause = 0;
    if (file && file->pMethods)
        file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

static bool fail(Db *db, int code, Error *error) {
    int primary = code & 0xFF;
    bool is_io = primary == SQLITE_IOERR;
    if (code == SQLITE_FULL || code == SQLITE_IOERR_SHMSIZE ||
        (is_io && (ran_out_of_room(db, SQLITE_FCNTL_FILE_POINTER) ||
                   ran_out_of_room(db, SQLITE_FCNTL_JOURNAL_POINTER))))
        return db_disk_full(error);
    ErrorKind kind = ERROR_INTERNAL;
    if (is_io || primary == SQLITE_BUSY || primary == SQLITE_NOMEM || primary == SQLITE_CANTOPEN ||
        primary == SQLITE_PROTOCOL)
        kind = ERROR_UNAVAILABLE;
    else if (code == SQLITE_TOOBIG)
        kind = ERROR_LIMIT;
    bool is_last = sqlite3_extended_errcode(own(db)->connection) == code;
    return db_fail(error, kind,
                   is_last ? sqlite3_errmsg(own(db)->connection) : sqlite3_errstr(code));
}

static sqlite3_stmt *prepare(Db *db, const char *sql, Error *error) {
    size_t place;
    if (!db_find_prepared(db, sql, &place, error))
        return NULL;
    if (place < db->n_prepared)
        return own(db)->statements[place];
    Text text = {0};
    sqlite3_stmt *statement = NULL;
    if (db_translate(sql, spellings, &text, error)) {
        int code = sqlite3_prepare_v3(own(db)->connection, text.bytes, -1,
                                      SQLITE_PREPARE_PERSISTENT, &statement, NULL);
        if (code == SQLITE_OK) {
            db->prepared[db->n_prepared++] = sql;
            own(db)->statements[place] = statement;
        } else {
            fail(db, code, error);
        }
    }
    text_free(&text);
    return statement;
}

static int bind(sqlite3_stmt *statement, int place, const DbValue *value) {
    switch (value->type) {
    case DB_TYPE_INT:
        return sqlite3_bind_int64(statement, place, value->integer);
    case DB_TYPE_TEXT:
        return sqlite3_bind_text(statement, place, value->bytes, -1, SQLITE_STATIC);
    case DB_TYPE_BLOB:
        return sqlite3_bind_blob64(statement, place, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

static bool query(Db *db, const char *sql, const DbValue *arguments, DbVisitor *visit,
                  void *context, Error *error) {
    sqlite3_stmt *statement = prepare(db, sql, error);
    if (!statement)
        return false;
    int code = SQLITE_OK;
    for (int i = 0; arguments && arguments[i].type != DB_TYPE_END && code == SQLITE_OK; i++)
        code = bind(statement, i + 1, &arguments[i]);
    bool ok = true;
    if (code == SQLITE_OK)
        while (ok && (code = sqlite3_step(statement)) == SQLITE_ROW)
            ok = !visit || visit(context, &(DbRow){&sqlite_driver, statement, 0}, error);
    if (ok && code != SQLITE_DONE)
        ok = fail(db, code, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return ok;
}

static int64_t column_int(DbRow *row, int column) {
    return sqlite3_column_int64(row->result, column);
}

static const char *column_text(DbRow *row, int column) {
    return (const char *)sqlite3_column_text(row->result, column);
}

static const void *column_blob(DbRow *row, int column, size_t *size) {
    const void *bytes = sqlite3_column_blob(row->result, column);
    *size = (size_t)sqlite3_column_bytes(row->result, column);
    return bytes;
}

static int64_t changes(Db *db) {
    return sqlite3_changes(own(db)->connection);
}

static bool script(Db *db, const char *sql, Error *error) {
    Text text = {0};
    bool ok = db_translate(sql, spellings, &text, error);
    if (ok) {
        int code = sqlite3_exec(own(db)->connection, text.bytes, NULL, NULL, NULL);
        ok = code == SQLITE_OK || fail(db, code, error);
    }
    text_free(&text);
    return ok;
}

static bool set_pragma(Db *db, const char *name, int64_t value, Error *error) {
    char sql[96];
    snprintf(sql, sizeof sql, "PRAGMA %s(%lld)", name, (long long)value);
    return db_script(db, sql, error);
}

static bool get_format(Db *db, int64_t *format, Error *error) {
    return db_query_int(db, "PRAGMA user_version", NULL, format, error);
}

static bool set_format(Db *db, int64_t format, Error *error) {
    return set_pragma(db, "user_version", format, error);
}

/* SQLite acts on a size hint only while the file has a chunk size. */
static bool allocate(Db *db, int which, sqlite3_int64 bytes) {
    sqlite3_file *file = open_file(db, which);
    sqlite3_int64 size = 0;
    if (file->pMethods->xFileSize(file, &size) == SQLITE_OK && size >= bytes)
        return true;
    int chunk = GROWTH_BYTES, none = 0;
    file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
    int code = file->pMethods->xFileControl(file, SQLITE_FCNTL_SIZE_HINT, &bytes);
    file->pMethods->xFileControl(file, SQLITE_FCNTL_CHUNK_SIZE, &none);
    return code == SQLITE_OK;
}

static bool allocate_pages(Db *db, Error *error) {
    int64_t pages = 0;
    return db_query_int(db, "PRAGMA page_count", NULL, &pages, error) &&
           (allocate(db, SQLITE_FCNTL_FILE_POINTER, pages * PAGE_BYTES) || db_disk_full(error));
}

static bool transact(Db *db, bool (*body)(void *, Db *, Error *), void *context, Error *error) {
    bool writes = db->role == DB_WRITER;
    if (db_execute(db, writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL, error) &&
        body(context, db, error) && (!writes || allocate_pages(db, error)) &&
        db_execute(db, "COMMIT", NULL, error))
        return true;
    if (!sqlite3_get_autocommit(own(db)->connection))
        sqlite3_exec(own(db)->connection, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool sync_log(Db *db, Error *error) {
    sqlite3_file *log = open_file(db, SQLITE_FCNTL_JOURNAL_POINTER);
    int code = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY);
    return code == SQLITE_OK || fail(db, code, error);
}

static bool empty_log(Db *db, DbSettle how, Error *error) {
    int mode = how == DB_SETTLE_SHRINK ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_RESTART;
    sqlite3_busy_timeout(own(db)->connection, SETTLE_BUSY_MS);
    int code = sqlite3_wal_checkpoint_v2(own(db)->connection, "main", mode, NULL, NULL);
    sqlite3_busy_timeout(own(db)->connection, BUSY_MS);
    /* A long reader, such as a backup, only puts this off until the log has grown again. */
    own(db)->put_off_at = code == SQLITE_OK ? 0 : own(db)->log_pages;
    if (code != SQLITE_OK)
        return fail(db, code, error);
    own(db)->log_pages = 0;
    if (how == DB_SETTLE_SHRINK)
        allocate(db, SQLITE_FCNTL_JOURNAL_POINTER, LOG_RESERVE_BYTES);
    return true;
}

static bool settle(Db *db, DbSettle how, Error *error) {
    if (how == DB_SETTLE_IF_LARGE && own(db)->log_pages < own(db)->put_off_at + LOG_LARGE_PAGES)
        return true;
    /* The write that begins a log waits for a sync. Make it now, and spare the next submission. */
    return empty_log(db, how, error) && set_pragma(db, "application_id", APPLICATION_ID, error);
}

static bool shrink(Db *db, bool only_if_much, bool *more, Error *error) {
    int64_t unused = 0;
    /* In any other mode than INCREMENTAL, which is 2, no step would give anything back. */
    if (!db_query_int(db,
                      "SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum "
                      "WHERE auto_vacuum = 2",
                      NULL, &unused, error))
        return false;
    if (only_if_much && unused < MANY_UNUSED_PAGES)
        unused = 0;
    *more = unused > SHRINK_PAGES;
    return unused == 0 || set_pragma(db, "incremental_vacuum", SHRINK_PAGES, error);
}

/* Setting a hook also turns off automatic checkpoints. */
static int note_log_size(void *db, sqlite3 *connection, const char *name, int pages) {
    (void)connection, (void)name;
    own(db)->log_pages = pages;
    return SQLITE_OK;
}

static bool require_wal(void *context, DbRow *row, Error *error) {
    (void)context;
    return !strcmp(db_text(row, 0), "wal") ||
           error_set(error, ERROR_INVALID, "the database must be a file on a local disk");
}

static bool set_up_writer(Db *db, Error *error) {
    int64_t application = 0, tables = 0;
    if (!db_query_int(db, "PRAGMA application_id", NULL, &application, error) ||
        !db_query_int(db, "SELECT count(*) FROM sqlite_master", NULL, &tables, error))
        return false;
    if (application != APPLICATION_ID && (application || tables))
        return error_set(error, ERROR_INVALID, "the database belongs to another program");
    /* If another program has made the empty file, its page size and auto_vacuum change only by a
     * VACUUM, and not in WAL mode. */
    if (!application && !(db_script(db, "PRAGMA journal_mode = DELETE", error) &&
                          set_pragma(db, "page_size", PAGE_BYTES, error) &&
                          db_script(db, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM", error) &&
                          set_pragma(db, "application_id", APPLICATION_ID, error)))
        return false;
    /* A first read opens the log. */
    if (!db_query(db, "PRAGMA journal_mode = WAL", NULL, require_wal, NULL, error) ||
        !db_script(db,
                   "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
                   "PRAGMA temp_store = MEMORY; SELECT count(*) FROM sqlite_master",
                   error))
        return false;
    own(db)->has_log = true;
    sqlite3_wal_hook(own(db)->connection, note_log_size, db);
    allocate(db, SQLITE_FCNTL_JOURNAL_POINTER, LOG_RESERVE_BYTES);
    return true;
}

/* Only an empty log is kept: one with commits would spoil a backup that is put beside it. */
static void keep_log(Db *db) {
    Error ignored;
    if (empty_log(db, DB_SETTLE_SHRINK, &ignored))
        sqlite3_file_control(own(db)->connection, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
}

static void close_sqlite(Db *db) {
    if (own(db)->has_log)
        keep_log(db);
    for (size_t i = 0; i < db->n_prepared; i++)
        sqlite3_finalize(own(db)->statements[i]);
    sqlite3_close(own(db)->connection);
    free(db);
}

/* Counting its memory takes one lock, shared by all connections, in every allocation. */
static void configure_library(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static Db *open_sqlite(const char *location, DbRole role, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_library);
    Sqlite *sqlite = calloc(1, sizeof *sqlite);
    if (!sqlite) {
        out_of_memory(error);
        return NULL;
    }
    Db *db = &sqlite->db;
    *db = (Db){.driver = &sqlite_driver, .role = role};
    int flags =
        role == DB_WRITER ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    int code = sqlite3_open_v2(location, &own(db)->connection, flags | SQLITE_OPEN_NOMUTEX, NULL);
    bool ok = code == SQLITE_OK || fail(db, code, error);
    if (ok) {
        sqlite3_extended_result_codes(own(db)->connection, 1);
        sqlite3_busy_timeout(own(db)->connection, BUSY_MS);
        ok = role == DB_READER || set_up_writer(db, error);
    }
    if (ok)
        return db;
    db_close(db);
    return NULL;
}

const DbDriver sqlite_driver = {
    .page_room = PAGE_BYTES - 128, /* the page keeps 35, and the row has other columns */
    .open = open_sqlite,
    .close = close_sqlite,
    .query = query,
    .column_int = column_int,
    .column_text = column_text,
    .column_blob = column_blob,
    .changes = changes,
    .script = script,
    .get_format = get_format,
    .set_format = set_format,
    .transact = transact,
    .sync = sync_log,
    .settle = settle,
    .shrink = shrink,
};
