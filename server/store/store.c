/* Opening and upgrading the database, and its connections: one writer and a pool of readers. */
#include "db/shared.h"
#include "store/internal.h"
#include "util/timestamp.h"

#include <stdlib.h>
#include <string.h>

bool store_no_job(const char *id, Error *error) {
    return error_set(error, ERROR_NOT_FOUND, "there is no job '%.64s'", id);
}

static bool migrate(void *context, Db *db, Error *error) {
    (void)context;
    int64_t format = 0, newest = (int64_t)store_n_migrations;
    if (!db_get_format(db, &format, error))
        return false;
    if (format > newest || format < 0)
        return error_set(error, ERROR_INVALID,
                         "the database has format %lld, from a newer mcmcd; this one reads formats "
                         "up to %lld",
                         (long long)format, (long long)newest);
    for (; format < newest; format++)
        if (!db_script(db, store_migrations[format], error) ||
            !db_set_format(db, format + 1, error))
            return false;
    return true;
}

Store *store_open(const char *location, Error *error) {
    Store *store = calloc(1, sizeof *store);
    if (!store || !(store->location = strdup(location))) {
        free(store);
        out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&store->lock, NULL);
    pthread_mutex_init(&store->version_lock, NULL);
    store->lease_ms = STORE_LEASE_SECONDS * 1000;
    store->may_purge = store->may_shrink = true;
    store->is_shared = db_is_shared(location);
    store->writer = db_open(location, DB_WRITER, error);
    if (store->writer && db_transact(store->writer, migrate, NULL, error))
        return store;
    error_prepend(error, "%s: ", db_name(location));
    store_close(store);
    return NULL;
}

void store_close(Store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < store->n_readers; i++)
        db_close(store->readers[i]);
    db_close(store->writer); /* last, so that it folds the log into the database */
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->version_lock);
    free(store->location);
    free(store);
}

bool store_check_answers(const Store *store, Error *error) {
    return !store->is_silent || db_unreachable(error);
}

typedef struct {
    Db *db; /* NULL if none could be had */
    double taken_at;
} Reader;

static Reader take_reader(Store *store, Error *error) {
    Reader reader = {.taken_at = monotonic_seconds()};
    if (!store_check_answers(store, error))
        return reader;
    pthread_mutex_lock(&store->lock);
    reader.db = store->n_readers ? store->readers[--store->n_readers] : NULL;
    pthread_mutex_unlock(&store->lock);
    if (!reader.db)
        reader.db = db_open(store->location, DB_READER, error);
    return reader;
}

/* Returns `ok`. A server that has kept one read waiting in vain would do so to each, and some are
 * on event threads. So reads are refused until the writer gets through; it tries every second. */
static bool return_reader(Store *store, Reader reader, bool ok, const Error *error) {
    if (!ok && store->is_shared && error->cause == CAUSE_DATABASE &&
        monotonic_seconds() > reader.taken_at + 1)
        store->is_silent = true;
    pthread_mutex_lock(&store->lock);
    bool kept = reader.db && store->n_readers < STORE_IDLE_READERS;
    if (kept)
        store->readers[store->n_readers++] = reader.db;
    pthread_mutex_unlock(&store->lock);
    if (!kept)
        db_close(reader.db);
    return ok;
}

bool store_query(Store *store, const char *sql, const DbValue *arguments, DbVisitor *visit,
                 void *context, Error *error) {
    Reader reader = take_reader(store, error);
    bool ok = reader.db && db_query(reader.db, sql, arguments, visit, context, error);
    return return_reader(store, reader, ok, error);
}

bool store_read(Store *store, StoreBody *body, void *context, Error *error) {
    Reader reader = take_reader(store, error);
    bool ok = reader.db && db_transact(reader.db, body, context, error);
    return return_reader(store, reader, ok, error);
}

static bool write_once(Store *store, StoreBody *body, void *context, Error *error) {
    store->write_marks++;
    bool ok = db_transact(store->writer, body, context, error);
    store->write_marks++;
    if (ok)
        store->is_silent = false;
    return ok;
}

bool store_write(Store *store, StoreBody *body, void *context, Error *error) {
    if (write_once(store, body, context, error))
        return true;
    if (error->kind != ERROR_DISK_FULL)
        return false;
    /* Whatever of this fails, the second attempt gives the error that matters. */
    while (store_is_untidy(store) && store_tidy(store, error))
        continue;
    db_settle(store->writer, DB_SETTLE_SHRINK, error);
    return write_once(store, body, context, error);
}

bool store_is_shared(const Store *store) {
    return store->is_shared;
}

/* Callers that wait for the lock during one question are all answered by the next. */
static uint64_t shared_version(Store *store, double since) {
    pthread_mutex_lock(&store->version_lock);
    if (store->version_asked_at <= since) {
        store->version_asked_at = monotonic_seconds();
        Error error;
        Reader reader = take_reader(store, &error);
        bool ok = reader.db && db_version(reader.db, &store->version, &error);
        if (!return_reader(store, reader, ok, &error))
            store->version = 0;
    }
    uint64_t version = store->version;
    pthread_mutex_unlock(&store->version_lock);
    return version;
}

uint64_t store_version(Store *store, double since) {
    if (store->is_shared)
        return shared_version(store, since);
    uint64_t marks = store->write_marks;
    return marks % 2 ? 0 : marks + 1;
}

bool store_notify(Store *store, const char *notice, Error *error) {
    return db_notify(store->writer, notice, error);
}

bool store_sync(Store *store, Error *error) {
    return db_sync(store->writer, error);
}

bool store_settle(Store *store, bool idle, Error *error) {
    return db_settle(store->writer, idle ? DB_SETTLE_SHRINK : DB_SETTLE_IF_LARGE, error);
}
