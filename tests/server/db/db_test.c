/* What each driver must do alike: formats, values, transactions and reconnecting. */
#include "db/db.h"
#include "support/await.h"
#include "support/store.h"
#include "util/timestamp.h"

#include <signal.h>
#include <sqlite3.h>
#include <string.h>

static Error error;

static void a_newer_format_is_refused(void **state) {
    Fixture *f = *state;
    store_close(f->store);
    Db *db = db_open(f->location, DB_WRITER, &error);
    SUCCEEDS(db && db_set_format(db, 1000, &error));
    db_close(db);
    FAILS(f->store = store_open(f->location, &error), ERROR_INVALID);
    assert_non_null(strstr(error.message, "newer"));
}

static void integers_of_every_type_read_back(void **state) {
    Fixture *f = *state;
    Db *db = db_open(f->location, DB_READER, &error);
    static const int64_t values[] = {0, -1, 10000, -100000020, 123456789, INT64_MAX};
    int64_t found;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        SUCCEEDS(db_query_int(db, "SELECT $1", DB_ARGS(DB_INT(values[i])), &found, &error));
        assert_int_equal(found, values[i]);
        SUCCEEDS(db_query_int(db, "SELECT sum($1)", DB_ARGS(DB_INT(values[i])), &found, &error));
        assert_int_equal(found, values[i]);
    }
    SUCCEEDS(db_query_int(db, "SELECT -7", NULL, &found, &error));
    assert_int_equal(found, -7);
    int64_t before = timestamp_now();
    SUCCEEDS(db_query_int(db, "SELECT {now}", NULL, &found, &error));
    assert_in_range(found, before - 2, timestamp_now() + 2);
    db_close(db);
}

static bool add_a_purge_twice(void *n_between, Db *db, Error *failure) {
    static const char insert[] = "INSERT INTO purges (job, scratch_only) VALUES ($1, 0)";
    for (int64_t key = 1; key <= 512; key++)
        if (!db_execute(db, insert, DB_ARGS(DB_INT(key == *(int64_t *)n_between + 2 ? 1 : key)),
                        failure))
            return false;
    return true;
}

static void a_failure_anywhere_in_a_transaction_undoes_it(void **state) {
    Fixture *f = *state;
    Db *db = db_open(f->location, DB_WRITER, &error);
    for (int64_t n_between = 0, count; n_between < 600; n_between += 255) {
        FAILS(db_transact(db, add_a_purge_twice, &n_between, &error), ERROR_INTERNAL);
        assert_non_null(strcasestr(error.message, "unique"));
        SUCCEEDS(db_query_int(db, "SELECT count(*) FROM purges", NULL, &count, &error));
        assert_int_equal(count, 0);
    }
    db_close(db);
}

static void the_version_changes_with_a_commit_and_only_then(void **state) {
    Fixture *f = *state;
    uint64_t before;
    AWAIT((before = store_version(f->store, monotonic_seconds())) ==
          store_version(f->store, monotonic_seconds())); /* autovacuum commits too */
    add_job(f, plain_job());
    uint64_t after = store_version(f->store, monotonic_seconds());
    assert_true(before && after && after != before);
}

static void of_several_hosts_only_the_primary_is_used(void **state) {
    Fixture *f = *state;
    Postgres *replica = postgres_new();
    char url[POSTGRES_URL_SIZE];
    postgres_new_url(replica, url);
    postgres_ask(url, "ALTER ROLE mcmcd SET default_transaction_read_only = on");
    const char *hosts = strchr(f->location, '@') + 1;
    const char *both = arena_printf(&f->arena, "%.*s127.0.0.1:%d,%s", (int)(hosts - f->location),
                                    f->location, replica->port, hosts);
    store_close(f->store);
    SUCCEEDS(f->store = store_open(both, &error));
    AddedJob before = add_job(f, plain_job()), refused;
    get_job(f, before.id);

    postgres_stop(f->postgres, SIGINT);
    NewJob job = plain_job();
    JobInfo info;
    FAILS(store_add_job(f->store, &job, &refused, &error), ERROR_UNAVAILABLE);
    FAILS(store_get_job(f->store, before.id, &f->arena, &info, &error), ERROR_UNAVAILABLE);
    assert_int_equal(error.cause, CAUSE_DATABASE);
    postgres_start(f->postgres);
    assert_true(get_job(f, add_job(f, job).id).key > before.key);
    postgres_free(replica);
}

static void a_failure_after_a_statements_rows_is_its_own(void **state) {
    Fixture *f = *state;
    postgres_ask(f->location, "CREATE TABLE once (n INT UNIQUE DEFERRABLE INITIALLY DEFERRED)");
    Db *db = db_open(f->location, DB_WRITER, &error);
    FAILS(db_execute(db, "INSERT INTO once VALUES (1), (1)", NULL, &error), ERROR_INTERNAL);
    int64_t count = -1;
    SUCCEEDS(db_query_int(db, "SELECT count(*) FROM once", NULL, &count, &error));
    assert_int_equal(count, 0);
    db_close(db);
}

static int64_t backend_of(Db *db) {
    int64_t pid = 0;
    SUCCEEDS(db_query_int(db, "SELECT pg_backend_pid()", NULL, &pid, &error));
    return pid;
}

static bool read_a_large_value(void *context, Db *db, Error *failure) {
    (void)context;
    int64_t before = backend_of(db);
    return db_execute(db, "SELECT repeat(repeat('x', 1000), 40000)", NULL, failure) &&
           backend_of(db) == before;
}

static void a_connection_does_not_keep_the_room_of_a_large_value(void **state) {
    Fixture *f = *state;
    Db *db = db_open(f->location, DB_READER, &error);
    int64_t first = backend_of(db);
    SUCCEEDS(db_transact(db, read_a_large_value, NULL, &error));
    int64_t second = backend_of(db);
    assert_true(second != first && second == backend_of(db));
    db_close(db);
}

static void a_file_that_was_made_empty_gives_space_back(void **state) {
    Fixture *f = *state;
    const char *path = arena_printf(&f->arena, "%s/empty", f->folder);
    sqlite3 *other;
    assert_true(sqlite3_open(path, &other) == SQLITE_OK &&
                sqlite3_exec(other, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_close(other) == SQLITE_OK);
    static const char churn[] = "CREATE TABLE t AS SELECT zeroblob(2000000); DROP TABLE t";
    Db *db = db_open(path, DB_WRITER, &error);
    SUCCEEDS(db && db_script(db, churn, &error));
    bool more;
    int64_t unused = -1;
    SUCCEEDS(db_shrink(db, false, &more, &error) && db_shrink(db, false, &more, &error) &&
             db_query_int(db, "PRAGMA freelist_count", NULL, &unused, &error));
    assert_true(!more && unused == 0);

    /* One that cannot must not be asked for ever. */
    SUCCEEDS(db_script(db, "PRAGMA auto_vacuum = NONE; VACUUM", &error) &&
             db_script(db, churn, &error) && db_shrink(db, false, &more, &error));
    assert_false(more);
    db_close(db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_newer_format_is_refused),
        STORE_TEST(integers_of_every_type_read_back),
        STORE_TEST(a_failure_anywhere_in_a_transaction_undoes_it),
        STORE_TEST(the_version_changes_with_a_commit_and_only_then),
    };
    const struct CMUnitTest file_tests[] = {
        STORE_TEST(a_file_that_was_made_empty_gives_space_back)};
    const struct CMUnitTest server_tests[] = {
        STORE_TEST(of_several_hosts_only_the_primary_is_used),
        STORE_TEST(a_failure_after_a_statements_rows_is_its_own),
        STORE_TEST(a_connection_does_not_keep_the_room_of_a_large_value),
    };
    return RUN_ON_SQLITE(tests) + RUN_ON_SQLITE(file_tests) + RUN_ON_POSTGRES(tests) +
           RUN_ON_POSTGRES(server_tests);
}
