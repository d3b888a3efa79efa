/* Shutdown, crashes, a full disk, and who may open a database. */
#include "db/db.h"
#include "support/suite.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* 4 kB a draw. */
#define BULKY_JOB                                                                       \
    "{'model': {'stan': 'parameters { real x; } model { x ~ normal(0, 1); } generated " \
    "quantities { vector[500] y = rep_vector(1, 500); }'}, 'seed': 1, 'chains': 1"
#define SPINNING_JOB "{'model': {'stan': 'transformed data " ENDLESS_LOOP "'}"

static int set_up(void **state) {
    *state = daemon_new("--workers", "1", NULL);
    return 0;
}

static void a_second_daemon_is_refused(void **state) {
    Daemon *first = *state, *second = daemon_new(NULL);
    daemon_launch(first);
    assert_int_equal(symlink(first->database, second->database), 0);
    assert_false(daemon_try_launch(second));
    assert_non_null(strstr(daemon_log(second), "in use"));
    daemon_stop(second);
    daemon_fit(first, daemon_json(first, SMALL_JOB "}"));
}

static void a_newer_format_is_refused(void **state) {
    Daemon *daemon = *state;
    Error error;
    Db *db = db_open(daemon->database, DB_WRITER, &error);
    assert_true(db && db_set_format(db, 1000, &error));
    db_close(db);
    assert_false(daemon_try_launch(daemon));
    assert_non_null(strstr(daemon_log(daemon), "newer"));
}

static void sigterm_checkpoints_and_answers_those_who_wait(void **state) {
    Daemon *daemon = *state;
    daemon_launch(daemon);
    const char *id = daemon_submit(daemon, daemon_json(daemon, LONG_JOB ", 'chains': 1}"));
    daemon_submit(daemon, daemon_json(daemon, SPINNING_JOB "}"));
    Call wait = {.method = "GET", .path = daemon_printf(daemon, "/v1/jobs/%s?wait=300", id)};
    int waiter = client_send(daemon->port, wait);
    await_metric(daemon, "mcmcd_clients_waiting 1");
    await_progress(daemon, id, "chains.0.draws", 20);
    daemon_terminate(daemon);
    Reply reply = client_receive(waiter);
    assert_string_equal(reply_string(&reply, "state"), "running");
    reply_free(&reply);
    daemon_launch(daemon);
    assert_true(count_draws(daemon, id) >= 20);
}

static void timeout_counts_across_restarts(void **state) {
    Daemon *daemon = *state;
    daemon_launch(daemon);
    const char *id = daemon_submit(daemon, daemon_json(daemon, LONG_JOB ", 'timeout_s': 0.5}"));
    /* No one run is long enough. */
    for (int runs = 0; !strcmp(job_state(daemon, id), "running"); runs++) {
        assert_true(runs < 100);
        usleep(100000);
        daemon_terminate(daemon);
        daemon_launch(daemon);
    }
    assert_string_equal(job_state(daemon, id), "timed_out");
}

static void only_crashes_of_its_own_thread_fail_a_job(void **state) {
    Daemon *daemon = *state;
    daemon->before_exec = forbid_core_files;
    daemon_launch(daemon);
    const char *id = daemon_submit(daemon, daemon_json(daemon, SPINNING_JOB "}"));
    /* Two crashes of its own, then other deaths, then its third. */
    enum { OWN, OTHER_THREAD, KILL } deaths[] = {OWN, OWN, OTHER_THREAD, KILL, OWN};
    for (size_t i = 0; i < COUNT_OF(deaths); i++) {
        pid_t worker = find_busy_worker(daemon);
        assert_string_equal(job_state(daemon, id), "running");
        if (deaths[i] == KILL)
            kill(daemon->pid, SIGKILL);
        else
            tgkill(daemon->pid, deaths[i] == OWN ? worker : daemon->pid, SIGABRT);
        assert_true(WIFSIGNALED(daemon_wait_for_exit(daemon)));
        daemon_launch(daemon);
    }
    const Reply *job = daemon_get(daemon, "/v1/jobs/%s", id);
    assert_string_equal(reply_string(job, "state"), "failed");
    assert_non_null(strstr(reply_string(job, "error.detail"), "crashed"));
}

static void limit_files(Daemon *daemon, rlim_t bytes) {
    struct rlimit limit;
    assert_int_equal(prlimit(daemon->pid, RLIMIT_FSIZE, NULL, &limit), 0);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    assert_int_equal(prlimit(daemon->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

static const char *submit_bulky(Daemon *daemon, int draws) {
    return daemon_submit(daemon, daemon_json(daemon, BULKY_JOB ", 'draws': %d}", draws));
}

static const char *fill_disk(Daemon *daemon, int draws) {
    const char *id = submit_bulky(daemon, draws);
    await_metric(daemon, "mcmcd_disk_full 1");
    expect_status(daemon_post(daemon, daemon_json(daemon, SMALL_JOB "}"), "/v1/jobs"), 507);
    assert_string_equal(job_state(daemon, id), "running");
    return id;
}

static void a_full_disk_only_holds_work_up(void **state) {
    Daemon *daemon = *state;
    daemon_launch(daemon);
    limit_files(daemon, 6 << 20);
    const char *old = submit_bulky(daemon, 1000);
    daemon_await(daemon, old);
    const char *path = "/v1/jobs/%s/draws.csv?variables=x,y[500]&limit=1000";
    const char *draws = expect_status(daemon_get(daemon, path, old), 200)->body;

    const char *id = fill_disk(daemon, 1000);
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", old), 204);
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "done");
    assert_string_equal(daemon_get(daemon, path, id)->body, draws);

    const char *cancelled = fill_disk(daemon, 1000);
    daemon_post(daemon, "", "/v1/jobs/%s/cancel", cancelled);
    assert_string_equal(job_state(daemon, cancelled), "cancelled");

    id = fill_disk(daemon, 2000);
    limit_files(daemon, RLIM_INFINITY);
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "done");
    assert_string_equal(daemon_get(daemon, path, id)->body, draws);
}

/* Opening a database takes the room that these files hold. */
static void a_clean_exit_keeps_the_reserve_but_no_commit_in_it(void **state) {
    Daemon *daemon = *state;
    daemon_launch(daemon);
    const char *old = daemon_fit_id(daemon, SMALL_JOB "}");
    const char *backup = daemon_printf(daemon, "%s/backup", daemon->folder);
    Error error;
    Db *db = db_open(daemon->database, DB_READER, &error);
    assert_true(db && db_execute(db, "VACUUM INTO $1", DB_ARGS(DB_TEXT(backup)), &error));
    db_close(db);
    const char *lost = daemon_fit_id(daemon, SMALL_JOB "}");
    daemon_terminate(daemon);
    struct stat log, index;
    assert_int_equal(stat(daemon_printf(daemon, "%s-wal", daemon->database), &log), 0);
    assert_int_equal(stat(daemon_printf(daemon, "%s-shm", daemon->database), &index), 0);
    assert_true(log.st_size >= 2 << 20 && index.st_size > 0);

    assert_int_equal(rename(backup, daemon->database), 0);
    daemon_launch(daemon);
    assert_int_equal(count_draws(daemon, old), 4000);
    expect_status(daemon_get(daemon, "/v1/jobs/%s", lost), 404);
}

static off_t size_on_disk(Daemon *daemon) {
    struct stat database = {0}, log = {0};
    stat(daemon->database, &database);
    stat(daemon_printf(daemon, "%s-wal", daemon->database), &log);
    return database.st_size + log.st_size;
}

static void deleting_and_expiry_give_space_back(void **state) {
    Daemon *daemon = *state;
    daemon_launch(daemon);
    const char *kept = submit_bulky(daemon, 1500);
    daemon_await(daemon, kept);
    assert_true(size_on_disk(daemon) > 6000000);
    const char *brief =
        daemon_submit(daemon, daemon_json(daemon, BULKY_JOB ", 'draws': 1500, 'ttl_s': 0.01}"));
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", kept), 204);
    await_gone(daemon, brief);
    AWAIT(size_on_disk(daemon) <= 3000000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, daemon_teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_second_daemon_is_refused),
        TEST(a_newer_format_is_refused),
        TEST(sigterm_checkpoints_and_answers_those_who_wait),
        TEST(timeout_counts_across_restarts),
        TEST(only_crashes_of_its_own_thread_fail_a_job),
        TEST(a_full_disk_only_holds_work_up),
        TEST(a_clean_exit_keeps_the_reserve_but_no_commit_in_it),
        TEST(deleting_and_expiry_give_space_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
