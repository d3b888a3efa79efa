/* More draws, by /extend and by `until`: always the bits of a job that asked for them at first. */
#include "support/suite.h"

#define MODEL                                                                                 \
    "'seed': 5, 'model': {'stan': 'parameters { real<lower=0> s; vector[2] x; } model { s ~ " \
    "gamma(9, 9); x ~ normal(0, s); } generated quantities { real y = normal_rng(x[1], s); }'}"
#define SLOW_MODEL MODEL ", 'chains': 2, 'sampler': {'method': 'mh'}, 'thin': 1000"

static const char *fit(Daemon *daemon, const char *keys, int draws) {
    return daemon_fit_id(daemon, "{%s, 'draws': %d}", keys, draws);
}

static const Reply *extend(Daemon *daemon, const char *id, double draws) {
    return daemon_post(daemon, daemon_json(daemon, "{'draws': %.0f}", draws), "/v1/jobs/%s/extend",
                       id);
}

static void expect_same(Daemon *daemon, const char *a, const char *b, const char *route) {
    assert_string_equal(expect_status(daemon_get(daemon, "/v1/jobs/%s/%s", a, route), 200)->body,
                        daemon_get(daemon, "/v1/jobs/%s/%s", b, route)->body);
}

static int chain_draws(Daemon *daemon, const char *id, int chain) {
    return (int)reply_number(daemon_get(daemon, "/v1/jobs/%s/progress", id),
                             daemon_printf(daemon, "chains.%d.draws", chain));
}

static void expect_same_history(Daemon *daemon, const char *a, const char *b) {
    cJSON *histories[2], *row;
    for (int i = 0; i < 2; i++) {
        const Reply *progress = daemon_get(daemon, "/v1/jobs/%s/progress", i ? a : b);
        assert_true(reply_number(progress, "fraction") == 1);
        histories[i] = cJSON_GetObjectItem(progress->json, "history");
        cJSON_ArrayForEach (row, histories[i])
            cJSON_DeleteItemFromObject(row, "cpu_s");
    }
    assert_true(histories[0]->child && cJSON_Compare(histories[0], histories[1], true));
}

static void an_extended_job_is_a_longer_one(void **state) {
    Daemon *daemon = *state;
    static const char *const samplers[] = {
        "'sampler': {'method': 'nuts'}",
        "'sampler': {'metric': 'dense'}, 'thin': 3, 'init': 'map'",
        "'sampler': {'method': 'hmc'}",
        "'sampler': {'method': 'hmc', 'mass_tuning': 'iterative', 'step_adaptation': 'ema'}",
        "'sampler': {'method': 'mh'}",
        "'sampler': {'method': 'mh', 'proposal': {'type': 'normal', 'scale': 0.5}}",
        "'sampler': {'method': 'slice'}",
    };
    const char *keys[COUNT_OF(samplers)], *ids[COUNT_OF(samplers)];
    for (size_t i = 0; i < COUNT_OF(samplers); i++) {
        keys[i] = daemon_printf(daemon, MODEL ", 'chains': 2, 'report_every': 47, %s", samplers[i]);
        ids[i] = fit(daemon, keys[i], 300);
        const Reply *queued = expect_status(extend(daemon, ids[i], 150), 202);
        assert_string_equal(reply_string(queued, "id"), ids[i]);
        assert_string_equal(reply_string(queued, "state"), "queued");
        assert_true(cJSON_IsNull(reply_at(queued, "finished_at")));
    }
    daemon_kill(daemon);
    daemon_launch(daemon);
    for (size_t i = 0; i < COUNT_OF(samplers); i++) {
        daemon_await(daemon, ids[i]);
        const Reply *job =
            daemon_post(daemon, "{\"draws\": 50}", "/v1/jobs/%s/extend?wait=60", ids[i]);
        assert_string_equal(reply_string(expect_status(job, 200), "state"), "done");
        const char *whole = fit(daemon, keys[i], 500);
        assert_true(cJSON_Compare(reply_at(job, "spec"),
                                  reply_at(daemon_await(daemon, whole), "spec"), true));
        expect_same(daemon, ids[i], whole, "draws.csv");
        expect_same(daemon, ids[i], whole, "summary");
        expect_same_history(daemon, ids[i], whole);
    }
}

static void stopped_chains_go_on_and_end_level(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_submit(daemon, daemon_json(daemon, "{" SLOW_MODEL ", 'draws': 1e6}"));
    await_progress(daemon, id, "chains.0.draws", 3);
    expect_problem(extend(daemon, id, 5), 409, NULL, "the job is running");
    expect_status(daemon_post(daemon, "", "/v1/jobs/%s/cancel", id), 200);
    int first = chain_draws(daemon, id, 0), second = chain_draws(daemon, id, 1);
    expect_status(extend(daemon, id, 5), 202);
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "done");
    expect_same(daemon, id, fit(daemon, SLOW_MODEL, MAX(first, second) + 5), "draws.csv");
}

static void time_limits_start_again(void **state) {
    Daemon *daemon = *state;
    const char *id = daemon_submit(
        daemon, daemon_json(daemon, "{" SLOW_MODEL ", 'draws': 1e6, 'timeout_s': 0.2}"));
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "timed_out");
    const char *progress = daemon_printf(daemon, "/v1/jobs/%s/progress", id);
    double before = reply_number(daemon_get(daemon, "%s", progress), "chains.0.iteration");
    expect_status(extend(daemon, id, 1e6), 202);
    assert_string_equal(reply_string(daemon_await(daemon, id), "state"), "timed_out");
    assert_true(reply_number(daemon_get(daemon, "%s", progress), "chains.0.iteration") > before);

    const char *brief = fit(daemon, SLOW_MODEL ", 'ttl_s': 1.5", 2);
    expect_status(extend(daemon, brief, 1e6), 202);
    expect_problem(daemon_get(daemon, "/v1/jobs/%s/summary", brief), 409, NULL, "summary");
    const char *witness = fit(daemon, SLOW_MODEL ", 'ttl_s': 1.5", 2);
    await_gone(daemon, witness);
    assert_string_equal(job_state(daemon, brief), "running");
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", brief), 204);
}

static void what_cannot_be_extended_is_left_as_it_is(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, MODEL, 10);
    expect_problem(extend(daemon, id, 0), 422, "draws", "draws");
    expect_problem(extend(daemon, id, 1e8), 422, "draws", "values");
    expect_problem(extend(daemon, id, 1e9), 422, "draws", "at most");
    expect_problem(daemon_post(daemon, "{}", "/v1/jobs/%s/extend", id), 422, "draws", "required");
    expect_problem(daemon_post(daemon, "{\"draw\": 1}", "/v1/jobs/%s/extend", id), 422, "draw",
                   "draws");
    expect_problem(extend(daemon, "nothing", 1), 404, NULL, "no job");
    assert_string_equal(job_state(daemon, id), "done");
    expect_problem(extend(daemon, fit(daemon, MODEL ", 'save': ['x']", 10), 1), 409, "save",
                   "save dropped");
    id = daemon_submit(
        daemon,
        daemon_json(daemon, "{'model': {'stan': 'parameters { real a; } model { reject(1); }'}}"));
    daemon_await(daemon, id);
    expect_problem(extend(daemon, id, 1), 409, NULL, "failed");
}

static bool meets(Daemon *daemon, const char *id, double ess, double rhat) {
    const cJSON *row;
    bool met = true;
    cJSON_ArrayForEach (row, reply_at(daemon_await(daemon, id), "summary.variables")) {
        if (strcmp(cJSON_GetObjectItem(row, "kind")->valuestring, "parameter") == 0)
            met &= cJSON_GetObjectItem(row, "ess_bulk")->valuedouble >= ess &&
                   cJSON_GetObjectItem(row, "ess_tail")->valuedouble >= ess &&
                   cJSON_GetObjectItem(row, "rhat")->valuedouble <= rhat;
    }
    return met;
}

static void until_stops_at_the_same_draw_whatever_happens(void **state) {
    Daemon *daemon = *state;
#define THINNED MODEL ", 'sampler': {'method': 'mh'}, 'thin': 60"
    const char *keys = THINNED ", 'save': ['s'], 'until': {'ess': 4000, 'rhat': 1.005}";
    const char *id = fit(daemon, keys, 100);
    int draws = chain_draws(daemon, id, 0);
    assert_true(meets(daemon, id, 4000, 1.005));
    assert_false(meets(daemon, fit(daemon, THINNED, (2 * draws + 2) / 3), 4000, 1.005));
    expect_same(daemon, id, fit(daemon, THINNED, draws), "summary");

    const char *again = daemon_submit(daemon, daemon_json(daemon, "{%s, 'draws': 100}", keys));
    daemon->options[1] = "1";
    for (int round = 1; round <= 4; round++) {
        await_progress(daemon, again, "chains.0.draws", round * draws / 5.0);
        (round % 2 ? daemon_kill : daemon_terminate)(daemon);
        daemon_launch(daemon);
    }
    daemon_await(daemon, again);
    expect_same(daemon, id, again, "draws.csv");
    expect_same(daemon, id, again, "summary");
    assert_int_equal(chain_draws(daemon, fit(daemon, MODEL ", 'until': {}", 1000), 0), 1000);
}

static void until_says_when_it_falls_short(void **state) {
    Daemon *daemon = *state;
    const char *id = fit(daemon, MODEL ", 'until': {'ess': 1e6, 'max_draws': 333}", 100);
    assert_int_equal(chain_draws(daemon, id, 3), 333);
    expect_contains(daemon_await(daemon, id)->body, "raise until.max_draws");
    expect_status(extend(daemon, id, 7), 202);
    assert_string_equal(reply_string(daemon_await(daemon, id), "verdict"), "warning");
    assert_int_equal(chain_draws(daemon, id, 3), 340);

    id = daemon_submit(daemon,
                       daemon_json(daemon, "{" SLOW_MODEL ", 'draws': 5, 'until': {'ess': 1e9}}"));
    await_progress(daemon, id, "chains.1.draws", 6);
    const Reply *cancelled = daemon_post(daemon, "", "/v1/jobs/%s/cancel", id);
    assert_string_equal(reply_string(cancelled, "state"), "cancelled");
    expect_contains(cancelled->body, "stopped first");
    expect_problem(
        daemon_post(daemon, daemon_json(daemon, "{" MODEL ", 'until': {'rhat': 1}}"), "/v1/jobs"),
        422, "until.rhat", "rhat");

    Daemon *small = daemon_start("--max-values", "20000", NULL);
    id = fit(small, MODEL ", 'report_every': 0, 'until': {'ess': 1e6}", 100);
    assert_in_range(chain_draws(small, id, 0), 400, 20000 / 4 / 11);
    expect_contains(daemon_await(small, id)->body, "was not reached");
    daemon_stop(small);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_extended_job_is_a_longer_one),
        cmocka_unit_test(stopped_chains_go_on_and_end_level),
        cmocka_unit_test(time_limits_start_again),
        cmocka_unit_test(what_cannot_be_extended_is_left_as_it_is),
        cmocka_unit_test(until_stops_at_the_same_draw_whatever_happens),
        cmocka_unit_test(until_says_when_it_falls_short),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
