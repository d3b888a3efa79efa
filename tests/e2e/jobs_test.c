/* A job's life: submitting, waiting, progress, listing, cancelling and deleting. */
#include "support/suite.h"

static void a_job_is_accepted_and_then_has_a_summary(void **state) {
    Daemon *daemon = *state;
    const Reply *accepted = daemon_post(daemon, daemon_json(daemon, "{" TINY_JOB "}"), "/v1/jobs");
    const char *id = reply_string(expect_status(accepted, 202), "id");
    expect_contains(accepted->head, daemon_printf(daemon, "Location: /v1/jobs/%s\r", id));
    const Reply *job = daemon_await(daemon, id);
    assert_string_equal(reply_string(job, "state"), "done");
    assert_string_equal(reply_string(job, "spec.sampler.method"), "nuts");
    assert_string_equal(reply_string(job, "summary.variables.0.name"), "x");
    assert_true(strcmp(reply_string(job, "created_at"), reply_string(job, "finished_at")) <= 0);
}

static const char *draws_of(Daemon *daemon, const Reply *job) {
    return expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.csv", reply_string(job, "id")), 200)
        ->body;
}

/* A restart rebuilds a job from its spec, so the spec must say everything. */
static void a_spec_submitted_again_gives_the_same_draws(void **state) {
    static const char *const members[] = {
        "'init': 'map', 'thin': 2",
        "'init': [{'x': 0.1}, {'x': 0.30000000000000004}], 'save': ['x']",
        "'sampler': {'method': 'hmc'}",
        "'sampler': {'method': 'hmc', 'mass': [2], 'step_adaptation': 'ema'}",
        "'sampler': {'method': 'hmc', 'mass_tuning': 'iterative', 'iterative': {'rounds': 2}}",
        "'sampler': {'method': 'slice'}",
        "'sampler': {'method': 'mh'}",
        "'sampler': {'method': 'mh', 'proposal': {'type': 'normal', 'scale': 0.7}}",
        "'sampler': {'method': 'mh', 'proposal': {'type': 'normal', 'covariance': [[2]]}}",
        ("'sampler': {'method': 'mh', 'proposal': {'type': 'independent', 'distribution': "
         "'normal', 'arguments': [0, 2]}}"),
    };
    Daemon *daemon = *state;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const Reply *first = daemon_fit(
            daemon,
            daemon_json(daemon, "{'model': {'name': 'normal'}, 'chains': 2, 'draws': 20, %s}",
                        members[i]));
        const char *spec = strstr(first->body, "\"spec\":") + strlen("\"spec\":");
        int length = (int)(strstr(spec, ",\"summary\":") - spec);
        const Reply *second = daemon_fit(daemon, daemon_printf(daemon, "%.*s", length, spec));
        assert_string_equal(draws_of(daemon, first), draws_of(daemon, second));
    }
}

static void waiting_ends_with_the_time_or_with_the_job(void **state) {
    Daemon *daemon = *state;
    const Reply *job =
        daemon_post(daemon, daemon_json(daemon, "{" ENDLESS_JOB "}"), "/v1/jobs?wait=0.02");
    const char *id = reply_string(expect_status(job, 202), "id");
    job = expect_status(daemon_get(daemon, "/v1/jobs/%s?wait=0.02", id), 200);
    assert_null(cJSON_GetObjectItem(job->json, "summary"));
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/summary", id), 409, NULL, "wait=");
    expect_problem(daemon_get(daemon, "/v1/jobs/%s?wait=301", id), 422, "wait", "300");

    int waiters[50];
    const char *path = daemon_printf(daemon, "/v1/jobs/%s?wait=300", id);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = client_send(daemon->port, (Call){.method = "GET", .path = path});
    await_metric(daemon, "mcmcd_clients_waiting 50");
    job = expect_status(daemon_post(daemon, NULL, "/v1/jobs/%s/cancel", id), 200);
    assert_string_equal(reply_string(job, "state"), "cancelled");
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        Reply reply = client_receive(waiters[i]);
        assert_string_equal(reply_string(&reply, "state"), "cancelled");
        reply_free(&reply);
    }
}

static void progress_pages_through_its_history(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_fit_id(daemon, "{'model': {'name': 'normal'}, 'chains': 2, "
                                           "'warmup': 100, 'draws': 600, 'report_every': 1}");
    const Reply *page = daemon_get(daemon, "/v1/jobs/%s/progress", id);
    assert_true(reply_number(page, "fraction") == 1);
    assert_string_equal(reply_string(page, "chains.1.phase"), "sampling");
    assert_int_equal(reply_number(page, "chains.1.draws"), 600);
    assert_int_equal(reply_count(page, "history"), 1000);
    page = daemon_get(daemon, "/v1/jobs/%s/progress?after=%s", id, reply_string(page, "cursor"));
    assert_int_equal(reply_count(page, "history"), 400);
    page = daemon_get(daemon, "/v1/jobs/%s/progress?wait=50&after=%s", id,
                      reply_string(page, "cursor"));
    assert_int_equal(reply_count(page, "history"), 0);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/progress?after=x&wait=50", id), 422, "after",
                   "");
}

static void a_running_job_is_followed_exported_and_deleted(void **state) {
    Daemon *daemon = *state;
    const char *id =
        daemon_submit(daemon, daemon_json(daemon, "{" ENDLESS_JOB ", 'report_every': 5000}"));
    const Reply *first = daemon_get(daemon, "/v1/jobs/%s/progress?wait=50", id);
    const Reply *next = daemon_get(daemon, "/v1/jobs/%s/progress?wait=50&after=%s", id,
                                   reply_string(first, "cursor"));
    assert_string_equal(reply_string(next, "state"), "running");
    assert_true(reply_number(next, "history.0.iteration") >
                reply_number(first, "history.0.iteration"));
    await_committed_draw(daemon, id);
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", id), 204);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s?wait=50", id), 404, NULL, id);
    expect_problem(daemon_delete(daemon, "/v1/jobs/%s", id), 404, NULL, id);
    expect_problem(daemon_post(daemon, NULL, "/v1/jobs/%s/cancel", id), 404, NULL, id);
}

/* Each poll is made twice, so that a kept reply is there to be served wrongly. */
static const Reply *poll_twice(Daemon *daemon, const char *id, const char *route) {
    daemon_get(daemon, "/v1/jobs/%s%s", id, route);
    return daemon_get(daemon, "/v1/jobs/%s%s", id, route);
}

static void polls_show_each_change_at_once(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_submit(daemon, daemon_json(daemon, "{" ENDLESS_JOB "}"));
    double before = 0;
    for (int rises = 0, tries = 0; rises < 3; tries++) {
        double now = reply_number(poll_twice(daemon, id, "/progress"), "chains.0.iteration");
        assert_true(now >= before && tries < 2000);
        rises += now > before;
        before = now;
        usleep(10000);
    }
    assert_string_equal(reply_string(poll_twice(daemon, id, ""), "state"), "running");
    expect_status(daemon_post(daemon, NULL, "/v1/jobs/%s/cancel", id), 200);
    assert_string_equal(reply_string(daemon_get(daemon, "/v1/jobs/%s", id), "state"), "cancelled");
    assert_string_equal(reply_string(daemon_get(daemon, "/v1/jobs/%s/progress", id), "state"),
                        "cancelled");
    assert_string_equal(reply_string(poll_twice(daemon, id, "/progress?after=999"), "cursor"),
                        "999");
    assert_string_equal(reply_string(poll_twice(daemon, id, "/progress?after=998"), "cursor"),
                        "998");
    expect_status(poll_twice(daemon, id, ""), 200);
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", id), 204);
    expect_status(daemon_get(daemon, "/v1/jobs/%s", id), 404);
    expect_status(daemon_get(daemon, "/v1/jobs/%s/progress?after=998", id), 404);
}

static void lists_are_filtered_and_paged_newest_first(void **state) {
    Daemon *daemon = *state;
    const char *ids[3], *job = daemon_json(daemon, "{" TINY_JOB ", 'label': 'a b&\xC3\xA9\\''}");
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = reply_string(daemon_fit(daemon, job), "id");
    const char *path = "/v1/jobs?label=a+b%26%C3%A9%22&limit=2";
    const Reply *page = daemon_get(daemon, "%s&state=done", path);
    assert_int_equal(reply_count(page, "jobs"), 2);
    assert_string_equal(reply_string(page, "jobs.0.id"), ids[2]);
    assert_string_equal(reply_string(page, "jobs.0.label"), "a b&\xC3\xA9\"");
    page = daemon_get(daemon, "%s&after=%s", path, reply_string(page, "next"));
    assert_int_equal(reply_count(page, "jobs"), 1);
    assert_string_equal(reply_string(page, "jobs.0.id"), ids[0]);
    assert_true(cJSON_IsNull(reply_at(page, "next")));
    assert_int_equal(reply_count(daemon_get(daemon, "%s&state=failed", path), "jobs"), 0);
    expect_problem(daemon_get(daemon, "/v1/jobs?state=canceled"), 422, "state", "'cancelled'");
}

static void a_retry_with_the_same_key_gives_the_same_job(void **state) {
    Daemon *daemon = *state;
    Call call = {"POST", "/v1/jobs", "Idempotency-Key: once\r\n",
                 daemon_json(daemon, "{" TINY_JOB "}"), 0};
    const Reply *first = daemon_call(daemon, call), *again = daemon_call(daemon, call);
    assert_string_equal(reply_string(first, "id"), reply_string(again, "id"));
    assert_null(strstr(first->head, "Idempotent-Replayed"));
    expect_contains(again->head, "Idempotent-Replayed: true");
    call.body = daemon_json(daemon, "{" TINY_JOB ", 'thin': 2}");
    expect_status(daemon_call(daemon, call), 409);
}

static void timeouts_and_expiry_take_effect(void **state) {
    Daemon *daemon = *state;
    const char *id =
        daemon_submit(daemon, daemon_json(daemon, "{" ENDLESS_JOB ", 'timeout_s': 0.05}"));
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "timed_out");
    id = daemon_submit(daemon, daemon_json(daemon, "{" TINY_JOB ", 'ttl_s': 0.01}"));
    await_gone(daemon, id);
}

static void what_a_program_prints_is_kept(void **state) {
    Daemon *daemon = *state;
    const Reply *job = daemon_fit(
        daemon, daemon_json(daemon, "{'model': {'stan': 'transformed data { print(\\'n=\\', 3); } "
                                    "parameters { real a; } model { a ~ normal(0, 1); }'}}"));
    assert_string_equal(daemon_get(daemon, "/v1/jobs/%s/log", reply_string(job, "id"))->body,
                        "n=3\n");
}

static void the_log_says_where_a_program_is_interpreted(void **state) {
    Daemon *daemon = *state;
    const Reply *job = daemon_fit(
        daemon, daemon_json(daemon, "{'model': {'stan': 'parameters { real a; } model {\\n"
                                    "vector[1 + (a > 0)] v; a ~ normal(0, 1); }'}, "
                                    "'warmup': 20, 'draws': 10}"));
    const char *log = daemon_get(daemon, "/v1/jobs/%s/log", reply_string(job, "id"))->body;
    assert_non_null(strstr(log, "line 2, column"));
    assert_null(strstr(strstr(log, "interpreted") + 1, "interpreted"));
}

static void stopping_answers_those_who_wait_and_loses_nothing(void **state) {
    Daemon *daemon = *state;
    const Reply *done = daemon_fit(daemon, daemon_json(daemon, "{" TINY_JOB "}"));
    const char *draws = draws_of(daemon, done);
    int waiter = client_send(daemon->port, (Call){"POST", "/v1/jobs?wait=300", NULL,
                                                  daemon_json(daemon, "{" ENDLESS_JOB "}"), 0});
    await_metric(daemon, "mcmcd_clients_waiting 1");
    daemon_terminate(daemon);
    Reply reply = client_receive(waiter);
    daemon_launch(daemon);
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", reply_string(&reply, "id")), 204);
    expect_status(&reply, 202);
    reply_free(&reply);
    assert_string_equal(daemon_await(daemon, reply_string(done, "id"))->body, done->body);
    assert_string_equal(draws_of(daemon, done), draws);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_accepted_and_then_has_a_summary),
        cmocka_unit_test(a_spec_submitted_again_gives_the_same_draws),
        cmocka_unit_test(waiting_ends_with_the_time_or_with_the_job),
        cmocka_unit_test(progress_pages_through_its_history),
        cmocka_unit_test(a_running_job_is_followed_exported_and_deleted),
        cmocka_unit_test(polls_show_each_change_at_once),
        cmocka_unit_test(lists_are_filtered_and_paged_newest_first),
        cmocka_unit_test(a_retry_with_the_same_key_gives_the_same_job),
        cmocka_unit_test(timeouts_and_expiry_take_effect),
        cmocka_unit_test(what_a_program_prints_is_kept),
        cmocka_unit_test(the_log_says_where_a_program_is_interpreted),
        cmocka_unit_test(stopping_answers_those_who_wait_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
