/* Nobody is starved, anything can be stopped, and clients may do it all at once. */
#include "support/suite.h"

#include <pthread.h>

#define PARAMETER "parameters { real x; } "
#define MODEL "model { x ~ normal(0, 1); } "

static const char *const endless_programs[] = {
    "transformed data " ENDLESS_LOOP PARAMETER MODEL,
    PARAMETER "transformed parameters { real y = x; " ENDLESS_LOOP " } " MODEL,
    PARAMETER "model { real y = x; while (y < 100) y = cos(y); x ~ normal(y, 1); }",
    PARAMETER MODEL "generated quantities { real y = x; while (y < 100) y = normal_rng(0, 1); }",
    "functions { real f(real x) { " ENDLESS_LOOP " return x; } } " PARAMETER
    "model { target += f(x); }",
};
enum { N_ENDLESS = COUNT_OF(endless_programs) };

static const char *submit_endless(Daemon *daemon, size_t i, const char *more) {
    return daemon_submit(
        daemon, daemon_json(daemon, "{'model': {'stan': '%s'}%s}", endless_programs[i], more));
}

static void cancel(Daemon *daemon, const char *id) {
    assert_string_equal(job_state(daemon, id), "running");
    assert_string_equal(reply_string(daemon_post(daemon, "", "/v1/jobs/%s/cancel", id), "state"),
                        "cancelled");
}

static void a_small_job_passes_long_and_endless_ones(void **state) {
    Daemon *daemon = *state;
    const char *ids[N_ENDLESS + 2];
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = i < N_ENDLESS ? submit_endless(daemon, i, "")
                               : daemon_submit(daemon, daemon_json(daemon, LONG_JOB "}"));
    daemon_fit(daemon, daemon_json(daemon, SMALL_JOB "}"));
    await_progress(daemon, ids[N_ENDLESS], "chains.3.draws", 1);
    await_progress(daemon, ids[N_ENDLESS + 1], "chains.3.draws", 1);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        cancel(daemon, ids[i]);
    await_metric(daemon, "mcmcd_workers_busy 0");
}

static void a_timeout_stops_a_loop_in_any_block(void **state) {
    Daemon *daemon = *state;
    for (size_t i = 0; i < N_ENDLESS; i++) {
        const Reply *job = daemon_await(daemon, submit_endless(daemon, i, ", 'timeout_s': 0.05"));
        assert_string_equal(reply_string(job, "state"), "timed_out");
        assert_string_equal(reply_string(job, "error.field"), "timeout_s");
    }
}

static void deleting_stops_a_job(void **state) {
    Daemon *daemon = *state;
    const char *id = submit_endless(daemon, 2, "");
    await_metric(daemon, "mcmcd_workers_busy 2");
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", id), 204);
    await_metric(daemon, "mcmcd_workers_busy 0");
}

static void a_cancelled_job_keeps_its_draws(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_submit(daemon, daemon_json(daemon, LONG_JOB ", 'chains': 1}"));
    await_progress(daemon, id, "chains.0.draws", 50);
    cancel(daemon, id);
    size_t draws = count_draws(daemon, id);
    assert_true(draws >= 50);
    assert_true(reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id), "chains.0.draws") ==
                (double)draws);
    assert_true(reply_number(daemon_get(daemon, "/v1/jobs/%s", id), "summary.variables.0.sd") > 0);
}

/* One decomposition of this matrix takes seconds, and cannot be interrupted. */
static void one_long_call_holds_up_neither_cancel_nor_shutdown(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--workers", "1", NULL);
    const char *model =
        "'model': {'stan': 'transformed data { vector[3000] v = linspaced_vector(3000, 1, 9); "
        "matrix[3000, 3000] m = add_diag(rep_matrix(1, 3000, 3000), v), e; "
        "print(1); while (1) e = eigenvectors_sym(m); } " PARAMETER MODEL "'}";
    const char *id = daemon_submit(daemon, daemon_json(daemon, "{%s}", model));
    AWAIT(*daemon_get(daemon, "/v1/jobs/%s/log", id)->body);
    cancel(daemon, id);
    await_metric(daemon, "mcmcd_workers_busy 1");
    daemon_terminate(daemon);
    daemon_launch(daemon);
    await_metric(daemon, "mcmcd_jobs_waiting 0");
    await_metric(daemon, "mcmcd_jobs_active 0");
    assert_string_equal(job_state(daemon, id), "cancelled");
    daemon_stop(daemon);
}

enum { CLIENTS = 6, ROUNDS = 25, SHARED_IDS = 4 };

/* Clients act on each other's jobs. */
typedef struct {
    int port;
    const char *jobs[2];
    pthread_mutex_t lock;
    char ids[SHARED_IDS][32];
    unsigned next_seed;
    char fault[512];
} Crowd;

static void call(Crowd *crowd, Call request, size_t slot) {
    Reply reply = client_call(crowd->port, request);
    const cJSON *id = cJSON_GetObjectItem(reply.json, "id");
    /* An export breaks off if its job is deleted, and has no columns before it is prepared. */
    bool is_export =
        strstr(request.path, "draws.csv") && (reply.status == 0 || reply.status == 409);
    bool is_fine = reply.status / 100 == 2 || (!request.body && (reply.status == 404 || is_export));
    pthread_mutex_lock(&crowd->lock);
    if (!is_fine)
        snprintf(crowd->fault, sizeof crowd->fault, "%s %s: %d %s", request.method, request.path,
                 reply.status, reply.body ? reply.body : "");
    else if (request.body)
        snprintf(crowd->ids[slot], sizeof crowd->ids[slot], "%s", cJSON_GetStringValue(id));
    pthread_mutex_unlock(&crowd->lock);
    reply_free(&reply);
}

static void *act_at_random(void *context) {
    static const char *const actions[][2] = {
        {"GET", "?wait=0.01"}, {"GET", "/progress"}, {"GET", "/progress?wait=0.01"},
        {"GET", "/draws.csv"}, {"POST", "/cancel"},  {"DELETE", ""},
    };
    Crowd *crowd = context;
    pthread_mutex_lock(&crowd->lock);
    unsigned seed = crowd->next_seed++;
    pthread_mutex_unlock(&crowd->lock);
    for (int round = 0; round < ROUNDS; round++) {
        Call submit = {
            .method = "POST", .path = "/v1/jobs", .body = crowd->jobs[rand_r(&seed) % 2]};
        call(crowd, submit, (size_t)rand_r(&seed) % SHARED_IDS);
        for (int i = 0; i < 4; i++) {
            const char *const *action = actions[(size_t)rand_r(&seed) % COUNT_OF(actions)];
            char path[96];
            pthread_mutex_lock(&crowd->lock);
            snprintf(path, sizeof path, "/v1/jobs/%s%s", crowd->ids[rand_r(&seed) % SHARED_IDS],
                     action[1]);
            pthread_mutex_unlock(&crowd->lock);
            call(crowd, (Call){.method = action[0], .path = path}, 0);
        }
    }
    return NULL;
}

static void clients_submit_poll_cancel_and_delete_at_once(void **state) {
    Daemon *daemon = *state;
    Crowd crowd = {.port = daemon->port,
                   .jobs = {daemon_json(daemon, SMALL_JOB ", 'draws': 100}"),
                            daemon_json(daemon, LONG_JOB ", 'timeout_s': 0.02}")},
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .ids = {"none", "none", "none", "none"}};
    pthread_t threads[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, act_at_random, &crowd), 0);
    for (size_t i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);
    assert_string_equal(crowd.fault, "");
    await_metric(daemon, "mcmcd_jobs_waiting 0");
    await_metric(daemon, "mcmcd_jobs_active 0");
    assert_null(reply_at(daemon_get(daemon, "/v1/jobs?state=failed"), "jobs")->child);
    assert_null(reply_at(daemon_get(daemon, "/v1/jobs?state=running"), "jobs")->child);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_job_passes_long_and_endless_ones),
        cmocka_unit_test(a_timeout_stops_a_loop_in_any_block),
        cmocka_unit_test(deleting_stops_a_job),
        cmocka_unit_test(a_cancelled_job_keeps_its_draws),
        cmocka_unit_test(one_long_call_holds_up_neither_cancel_nor_shutdown),
        cmocka_unit_test(clients_submit_poll_cancel_and_delete_at_once),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
