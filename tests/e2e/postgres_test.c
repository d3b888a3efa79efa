/* Several daemons on one PostgreSQL database: they serve each other's jobs, share the work, and
 * through kills, pauses and restarts give the bits that one daemon gives on SQLite. */
#include "support/postgres.h"
#include "support/suite.h"

#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#define MODEL                                                                                   \
    "'model': {'stan': 'parameters { real<lower=0> s; vector[3] x; } model { s ~ gamma(9, 9); " \
    "x ~ normal(0, s); } generated quantities { real y = normal_rng(x[1], s); }'}"
#define QUICK MODEL ", 'chains': 2, 'warmup': 100, 'seed': 3"
/* A tenth of a second or so, in which full blocks of history force many commits. */
#define STEADY MODEL ", 'chains': 1, 'draws': 200, 'thin': 150, 'report_every': 1"
#define SHORT_LEASE "1"

enum { N_DAEMONS = 3, MAX_TRIES = 20 };

static Postgres *postgres;
static char url[POSTGRES_URL_SIZE];
static Daemon *alone; /* on SQLite */
static Daemon *daemons[N_DAEMONS];
static size_t n_daemons;

static Daemon *add_daemon(const char *workers, const char *lease) {
    Daemon *daemon = daemons[n_daemons++] =
        daemon_new("--workers", workers, "--lease", lease, NULL);
    snprintf(daemon->database, sizeof daemon->database, "%s", url);
    return daemon;
}

static Daemon *join(const char *workers, const char *lease) {
    Daemon *daemon = add_daemon(workers, lease);
    daemon_launch(daemon);
    return daemon;
}

static void await_sql(const char *sql) {
    AWAIT(postgres_ask(url, sql));
}

static const char *id_of(const Reply *job) {
    return reply_string(job, "id");
}

static void expect_same(Daemon *daemon, const char *id, const char *id_alone) {
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "done");
    static const char *const routes[] = {"draws.csv", "summary.csv"};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        assert_string_equal(
            expect_status(daemon_get(daemon, "/v1/jobs/%s/%s", id, routes[i]), 200)->body,
            daemon_get(alone, "/v1/jobs/%s/%s", id_alone, routes[i])->body);
}

static void a_daemon_without_workers_serves_the_jobs_of_another(void **state) {
    (void)state;
    Daemon *api = join("0", "60");
    const char *quick = daemon_json(api, "{" QUICK ", 'draws': 100}");
    const char *id = daemon_submit(api, quick);
    assert_string_equal(reply_string(daemon_get(api, "/v1/jobs/%s?wait=0.1", id), "state"),
                        "queued");
    Daemon *worker = join("1", "60");
    expect_same(api, id, id_of(daemon_fit(alone, quick)));

    id = daemon_submit(api, daemon_json(api, "{" ENDLESS_JOB ", 'report_every': 5000}"));
    const Reply *first = daemon_get(api, "/v1/jobs/%s/progress?wait=55", id);
    const Reply *next =
        daemon_get(api, "/v1/jobs/%s/progress?wait=55&after=%s", id, reply_string(first, "cursor"));
    assert_true(reply_number(next, "history.0.iteration") >
                reply_number(first, "history.0.iteration"));
    await_progress(api, id, "chains.0.draws", 1);
    double live = reply_number(daemon_get(worker, "/v1/jobs/%s/progress", id), "chains.0.draws");
    const Reply *cancelled = expect_status(daemon_post(api, "", "/v1/jobs/%s/cancel", id), 200);
    assert_string_equal(reply_string(cancelled, "state"), "cancelled");
    /* Its holder ended it, so even the draws that were not yet committed are kept. */
    await_metric(worker, "mcmcd_jobs_ended_total{state=\"cancelled\"} 1");
    assert_true((double)count_draws(api, id) >= live);

    id = daemon_submit(api, daemon_json(api, "{" ENDLESS_JOB "}"));
    await_metric(worker, "mcmcd_jobs_active 1");
    expect_status(daemon_delete(api, "/v1/jobs/%s", id), 204);
    await_metric(worker, "mcmcd_jobs_active 0");
    expect_status(daemon_get(worker, "/v1/jobs/%s", id), 404);
    await_metric(api, "mcmcd_iterations_total 0");
}

static void a_job_is_cancelled_even_if_its_holder_is_dead(void **state) {
    (void)state;
    Daemon *holder = join("1", "600");
    const char *id = daemon_submit(holder, daemon_json(holder, "{" ENDLESS_JOB "}"));
    await_sql("SELECT count(*) FROM chains");
    daemon_kill(holder);
    Daemon *other = join("1", "600");
    assert_string_equal(reply_string(daemon_post(other, "", "/v1/jobs/%s/cancel", id), "state"),
                        "cancelled");
    await_sql("SELECT count(*) FROM jobs WHERE pending = 0 AND verdict IS NOT NULL");
}

static void a_job_locked_in_the_middle_of_a_statement_is_taken_over(void **state) {
    (void)state;
    Daemon *holder = join("1", SHORT_LEASE);
    daemon_submit(holder, daemon_json(holder, "{" ENDLESS_JOB "}"));
    await_sql("SELECT count(*) FROM chains");
    daemon_kill(holder);
    /* What a daemon leaves that pauses after a statement, before its sync. */
    PGconn *paused = PQconnectdbParams((const char *[]){"dbname", "application_name", NULL},
                                       (const char *[]){url, "mcmcd", NULL}, 1);
    assert_true(
        PQenterPipelineMode(paused) &&
        PQsendQueryParams(paused, "UPDATE jobs SET leased = 1", 0, NULL, NULL, NULL, NULL, 0) &&
        PQflush(paused) == 0);
    await_sql("SELECT count(*) FROM pg_stat_activity WHERE query = 'UPDATE jobs SET leased = 1' "
              "AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL");
    Daemon *other = join("1", "60");
    await_metric(other, "mcmcd_jobs_active 1");
    PQfinish(paused);
}

static void running_jobs_move_to_a_new_daemon_and_back(void **state) {
    (void)state;
    Daemon *old = join("1", "2");
    for (int i = 0; i < 4; i++)
        daemon_submit(old, daemon_json(old, "{" ENDLESS_JOB "}"));
    await_metric(old, "mcmcd_jobs_active 4");
    Daemon *fresh = join("1", "2");
    await_metric(fresh, "mcmcd_jobs_active 2");
    daemon_terminate(fresh);
    await_metric(old, "mcmcd_jobs_active 4");
}

static void jobs_are_extended_and_predicted_from_on_other_daemons(void **state) {
    (void)state;
    Daemon *api = join("0", "60"), *worker = join("1", "60");
    const char *ids[2], *predictions[2];
    for (int i = 0; i < 2; i++) {
        Daemon *daemon = i ? api : alone;
        ids[i] =
            id_of(daemon_fit(i ? worker : alone, daemon_json(api, "{" QUICK ", 'draws': 50}")));
        daemon_post(daemon, "{\"draws\": 70}", "/v1/jobs/%s/extend?wait=55", ids[i]);
        predictions[i] = id_of(daemon_post(daemon, "{\"seed\": 1}", "/v1/jobs/%s/predict", ids[i]));
    }
    assert_int_equal(count_draws(api, ids[1]), 240);
    expect_same(api, ids[1], ids[0]);
    daemon_await(alone, predictions[0]);
    expect_same(api, predictions[1], predictions[0]);
}

static void a_poll_sees_what_another_daemon_has_just_answered(void **state) {
    (void)state;
    Daemon *writer = join("0", "60"), *reader = join("0", "60");
    const char *id = daemon_submit(writer, daemon_json(writer, "{" TINY_JOB "}"));
    static const char *const routes[] = {"", "/progress"}, *const states[] = {"queued",
                                                                              "cancelled"};
    for (size_t s = 0; s < COUNT_OF(states); s++) {
        for (size_t poll = 0; poll < 2 * COUNT_OF(routes); poll++) {
            const Reply *reply = daemon_get(reader, "/v1/jobs/%s%s", id, routes[poll / 2]);
            assert_string_equal(reply_string(reply, "state"), states[s]);
        }
        daemon_post(writer, "", "/v1/jobs/%s/cancel", id);
    }
    daemon_delete(writer, "/v1/jobs/%s", id);
    expect_status(daemon_get(reader, "/v1/jobs/%s", id), 404);
}

/* As run/peers.c writes it. */
static void send_notice(const char *news) {
    postgres_ask(
        url,
        daemon_printf(alone,
                      "SELECT pg_notify('mcmcd_' || 'mcmcd_format'::regclass::oid, 'late 0 0\n%s')",
                      news));
}

static void late_notices_do_not_touch_a_job_that_has_been_extended(void **state) {
    (void)state;
    Daemon *daemon = join("1", "60");
    const char *endless = daemon_json(daemon, "{" ENDLESS_JOB "}");
    const char *id = daemon_submit(daemon, endless), *witness = daemon_submit(daemon, endless);
    await_progress(daemon, id, "chains.0.draws", 1);
    daemon_post(daemon, "", "/v1/jobs/%s/cancel", id);
    await_metric(daemon, "mcmcd_jobs_active 1");
    const char *path = daemon_printf(daemon, "/v1/jobs/%s/extend?wait=55", id);
    int waiter = client_send(daemon->port, (Call){"POST", path, .body = "{\"draws\": 1000000}"});
    await_metric(daemon, "mcmcd_clients_waiting 1");
    await_metric(daemon, "mcmcd_jobs_active 2");

    /* The witness's end shows that the lines before it have been heard. */
    send_notice(daemon_printf(daemon, "%s 0 e\n%s 1 c\n%s 1 c", id, id, witness));
    daemon_await(daemon, witness);
    double draws = reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id), "chains.0.draws");
    await_progress(daemon, id, "chains.0.draws", draws + 20);
    daemon_post(daemon, "", "/v1/jobs/%s/cancel", id);
    Reply reply = client_receive(waiter);
    assert_string_equal(reply_string(&reply, "state"), "cancelled");
    reply_free(&reply);
}

static void a_batch_spreads_and_ends_once(void **state) {
    (void)state;
    Daemon *api = join("0", "60");
    join("1", "60");
    join("1", "60");
    const char *items = "{'key': '0'}";
    for (int i = 1; i < 100; i++)
        items = daemon_printf(api, "%s, {'key': '%d'}", items, i);
    const char *body = daemon_json(api, "{" QUICK ", 'draws': 50, 'items': [%s]}", items);
    const Reply *batch = daemon_post(api, body, "/v1/batches?wait=55");
    assert_int_equal((int)reply_number(batch, "counts.done"), 100);
    assert_string_equal(reply_string(batch, "state"), "done");
    assert_int_equal(postgres_ask(url, "SELECT count(DISTINCT place) FROM jobs WHERE epoch > 0"),
                     100);
    const char *id_alone = id_of(daemon_post(alone, body, "/v1/batches?wait=55"));
    const char *ours = daemon_get(api, "/v1/batches/%s/results", id_of(batch))->body;
    char *theirs = daemon_get(alone, "/v1/batches/%s/results", id_alone)->body;
    for (int i = 0; i < 100; i++) {
        char *means = strstr(strsep(&theirs, "\n"), "\"variables\"");
        assert_non_null(means);
        means[strcspn(means, "}")] = '\0';
        expect_contains(ours, means);
    }

    body = daemon_json(api, "{" ENDLESS_JOB ", 'items': [%s]}", items);
    const char *id = id_of(daemon_post(api, body, "/v1/batches"));
    for (size_t d = 1; d < n_daemons; d++)
        await_metric(daemons[d], "mcmcd_workers_busy 1");
    daemon_post(api, "", "/v1/batches/%s/cancel", id);
    batch = daemon_get(api, "/v1/batches/%s?wait=55", id);
    assert_int_equal((int)reply_number(batch, "counts.cancelled"), 100);
    expect_status(daemon_delete(daemons[1], "/v1/batches/%s", id), 204);
    await_sql("SELECT count(*) FROM jobs HAVING count(*) = 100");
}

static void a_batch_wakes_its_waiters_when_its_last_item_is_taken_away(void **state) {
    (void)state;
    Daemon *api = join("0", "60");
    const char *body = daemon_json(api, "{" QUICK ", 'items': [{'key': 'only'}]}");
    for (int deletes = 0; deletes < 2; deletes++) {
        const char *id = id_of(daemon_post(api, body, "/v1/batches"));
        postgres_ask(
            url, daemon_printf(api, "UPDATE jobs SET id = 'item%d' WHERE place IS NULL", deletes));
        const char *path = daemon_printf(api, "/v1/batches/%s?wait=55", id);
        int waiter = client_send(api->port, (Call){"GET", .path = path});
        await_metric(api, "mcmcd_clients_waiting 1");
        if (deletes)
            expect_status(daemon_delete(api, "/v1/jobs/item1"), 204);
        else
            expect_status(daemon_post(api, "", "/v1/jobs/item0/cancel"), 200);
        expect_contains(daemon_get(api, "/metrics")->body, "\nmcmcd_clients_waiting 0\n");
        Reply reply = client_receive(waiter);
        assert_string_equal(reply_string(&reply, "state"), "done");
        reply_free(&reply);
    }
}

/* The server's own process, and the sessions that it has started. */
static void signal_server(const PGresult *sessions, int signal_number) {
    kill(postgres->pid, signal_number);
    for (int i = 0; i < PQntuples(sessions); i++)
        kill((pid_t)strtol(PQgetvalue(sessions, i, 0), NULL, 10), signal_number);
}

static void a_frozen_server_holds_up_only_the_first_read(void **state) {
    (void)state;
    Daemon *api = add_daemon("0", "60");
    snprintf(api->database, sizeof api->database, "%s&tcp_user_timeout=1200", url);
    daemon_launch(api);
    const char *id = daemon_submit(api, daemon_json(api, "{" TINY_JOB "}"));
    PGconn *connection = PQconnectdb(url);
    PGresult *sessions =
        PQexec(connection, "SELECT pid FROM pg_stat_activity WHERE application_name = 'mcmcd'");
    signal_server(sessions, SIGSTOP);
    const Reply *refusals[] = {daemon_get(api, "/v1/jobs/%s", id), daemon_get(api, "/healthz"),
                               daemon_get(api, "/v1/jobs/%s/progress?wait=55", id)};
    signal_server(sessions, SIGCONT);
    PQclear(sessions);
    PQfinish(connection);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        expect_problem(refusals[i], 503, NULL, "database");
    await_status(api, "/healthz", 200);
    await_status(api, daemon_printf(api, "/v1/jobs/%s", id), 200);
}

/* Each fault strikes while the daemons run a job each, and returns whether it caught one. */
typedef bool Fault(void);

#define TAKEN_OVER "SELECT (count(*) = 0)::int FROM jobs WHERE pending = 1 AND epoch = 1"

static int64_t count_resumed(void) {
    return postgres_ask(url, "SELECT count(*) FROM jobs WHERE epoch > 1");
}

/* It wakes while its job is another's, and must write nothing. */
static bool pause_one(void) {
    int64_t before = count_resumed();
    kill(daemons[2]->pid, SIGSTOP);
    await_sql(TAKEN_OVER);
    kill(daemons[2]->pid, SIGCONT);
    await_metric(daemons[2], "mcmcd_jobs_active 0");
    return count_resumed() > before && strstr(daemon_log(daemons[2]), "no longer this daemon's");
}

static bool kill_one(void) {
    int64_t before = count_resumed();
    daemon_kill(daemons[2]);
    await_sql(TAKEN_OVER);
    daemon_launch(daemons[2]);
    return count_resumed() > before;
}

static bool crash_the_database(void) {
    postgres_stop(postgres, SIGQUIT);
    Daemon *daemon = daemons[0];
    expect_problem(daemon_post(daemon, daemon_json(daemon, "{" TINY_JOB "}"), "/v1/jobs"), 503,
                   NULL, "database");
    expect_problem(daemon_get(daemon, "/v1/jobs"), 503, NULL, "database");
    await_status(daemon, "/healthz", 503);
    bool caught = !strstr(daemon_get(daemons[2], "/metrics")->body, "\nmcmcd_jobs_active 0\n");
    postgres_start(postgres);
    await_status(daemon, "/healthz", 200);
    return caught;
}

static void require_standby(const char *name) {
    postgres_ask(url,
                 daemon_printf(alone, "ALTER SYSTEM SET synchronous_standby_names = '%s'", name));
    postgres_ask(url, "SELECT pg_reload_conf()");
}

/* Commits are made but wait for a standby that never comes, and then lose their connections. */
static bool lose_the_answers_to_commits(void) {
    require_standby("none_such");
#define WAITING "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    await_sql("SELECT (SELECT count(*) " WAITING
              ") + (count(*) = 0)::int FROM jobs WHERE pending = 1");
    bool caught = postgres_ask(url, "SELECT count(pg_terminate_backend(pid)) " WAITING) > 0;
    require_standby("");
    return caught;
}

static void every_job_ends_once_with_the_same_bits_through_faults(void **state) {
    (void)state;
    const char *jobs[N_DAEMONS], *ids_alone[N_DAEMONS];
    for (size_t d = 0; d < N_DAEMONS; d++) {
        jobs[d] = daemon_json(alone, "{" STEADY ", 'seed': %zu}", d);
        ids_alone[d] = id_of(daemon_fit(alone, jobs[d]));
        join("1", SHORT_LEASE);
    }
    postgres_ask(url, "CREATE TABLE endings (id TEXT);"
                      "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
                      "'BEGIN INSERT INTO endings VALUES (new.id); RETURN new; END';"
                      "CREATE TRIGGER ending AFTER UPDATE OF pending ON jobs FOR EACH ROW "
                      "WHEN (new.pending = 0) EXECUTE FUNCTION note()");
    Fault *const faults[] = {pause_one, crash_the_database, lose_the_answers_to_commits, kill_one};
    int64_t n_jobs = 0;
    for (size_t f = 0, tries = 0; f < COUNT_OF(faults); n_jobs += N_DAEMONS) {
        assert_true(tries++ < MAX_TRIES);
        char ids[N_DAEMONS][32];
        for (size_t d = 0; d < N_DAEMONS; d++)
            snprintf(ids[d], sizeof ids[d], "%s", daemon_submit(daemons[d], jobs[d]));
        await_progress(daemons[2], ids[2], "chains.0.draws", 20);
        f += faults[f]();
        for (size_t d = 0; d < N_DAEMONS; d++)
            expect_same(daemons[(d + 1) % N_DAEMONS], ids[d], ids_alone[d]);
    }
    assert_int_equal(postgres_ask(url, "SELECT count(*) FROM endings"), n_jobs);
    assert_int_equal(postgres_ask(url, "SELECT count(*) FROM jobs"), n_jobs);
}

static void a_job_that_crashes_daemons_is_given_up(void **state) {
    (void)state;
    Daemon *api = join("0", "600"), *worker = add_daemon("1", "600");
    worker->before_exec = forbid_core_files;
    const char *job = "{'model': {'stan': 'transformed data { " ENDLESS_LOOP " }'}}";
    const char *id = daemon_submit(api, daemon_json(api, "%s", job));
    for (int crashes = 0; crashes < 3; crashes++) {
        daemon_launch(worker);
        tgkill(worker->pid, find_busy_worker(worker), SIGABRT);
        assert_true(WIFSIGNALED(daemon_wait_for_exit(worker)));
    }
    expect_contains(reply_string(daemon_await(api, id), "error.detail"), "crashed");
}

static void no_message_holds_a_password(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"postgres://mcmcd:s3cret@", "/postgres", "authentication failed"},
        {"postgresql://mcmcd@", "/postgres?password=s3cret", "authentication failed"},
        {"postgres://mcmcd:" POSTGRES_PASSWORD "@", "/absent", "does not exist"},
        {"postgres://mcmcd:s3cret%zz@", "/postgres", "%25"},
        {"postgres://mcmcd@", "/postgres?password=a&s3cret=b", "%26"},
        {"postgres://mcmcd@", "/postgres?password=a@s3cret", "%40"},
        {"postgres://mcmcd@", "/postgres&password=s3cret", "%26"},
        {"postgres://mcmcd:s3cret,", "/postgres", "%26"},
        {"mysql://mcmcd:s3cret@", "/postgres", "postgres://"},
        {"password=s3cret host=", "", "postgres://"},
    };
    Daemon *daemon = add_daemon("1", "60");
    for (size_t i = 0; i <= COUNT_OF(cases); i++) {
        if (i < COUNT_OF(cases))
            snprintf(daemon->database, sizeof daemon->database, "%s127.0.0.1:%d%s", cases[i][0],
                     postgres->port, cases[i][1]);
        else
            daemon->options[4] = url; /* as if --db had been forgotten */
        assert_false(daemon_try_launch(daemon));
        expect_contains(daemon_log(daemon), i < COUNT_OF(cases) ? cases[i][2] : "postgres://...");
        assert_null(strstr(daemon_log(daemon), "s3cret"));
        assert_null(strstr(daemon_log(daemon), POSTGRES_PASSWORD));
    }
}

static int set_up(void **state) {
    (void)state;
    postgres_new_url(postgres, url);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    while (n_daemons > 0) {
        Daemon *daemon = daemons[--n_daemons];
        if (daemon->pid > 0) {
            kill(daemon->pid, SIGCONT);
            daemon_terminate(daemon);
        }
        assert_null(strstr(daemon_log(daemon), POSTGRES_PASSWORD));
        daemon_stop(daemon);
    }
    return 0;
}

static int start_all(void **state) {
    postgres = postgres_new();
    *state = alone = daemon_start("--workers", "2", NULL);
    return 0;
}

static int stop_all(void **state) {
    postgres_free(postgres);
    return daemon_teardown(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_daemon_without_workers_serves_the_jobs_of_another),
        TEST(a_job_is_cancelled_even_if_its_holder_is_dead),
        TEST(a_job_locked_in_the_middle_of_a_statement_is_taken_over),
        TEST(running_jobs_move_to_a_new_daemon_and_back),
        TEST(jobs_are_extended_and_predicted_from_on_other_daemons),
        TEST(a_poll_sees_what_another_daemon_has_just_answered),
        TEST(late_notices_do_not_touch_a_job_that_has_been_extended),
        TEST(a_batch_spreads_and_ends_once),
        TEST(a_batch_wakes_its_waiters_when_its_last_item_is_taken_away),
        TEST(a_frozen_server_holds_up_only_the_first_read),
        TEST(every_job_ends_once_with_the_same_bits_through_faults),
        TEST(a_job_that_crashes_daemons_is_given_up),
        TEST(no_message_holds_a_password),
    };
    return cmocka_run_group_tests(tests, start_all, stop_all);
}
