/* Expressions over a job's draws. */
#include "support/fit.h"
#include "support/suite.h"

#define COINS                                                                                   \
    "{'model': {'stan': 'functions { real odds(real p) { return p / (1 - p); } "                \
    "real spin(real x) { real y = x; while (y < 2) y = cos(y); return y; } } "                  \
    "data { array[2] int visits, sales; } transformed data { real noise = normal_rng(0, 1); } " \
    "parameters { vector<lower=0, upper=1>[2] p; } model { sales ~ binomial(visits, p); } "     \
    "generated quantities { real ratio = odds(p[2]) / odds(p[1]), kept = noise; "               \
    "matrix[2, 3] m = p * [1, 10, 100]; }'}, "                                                  \
    "'data': {'visits': [2400, 2380], 'sales': [120, 150]}, 'seed': 3"

static const Reply *query(Daemon *daemon, const char *id, const char *expression) {
    const char *encoded = "";
    for (const char *at = expression; *at; at++)
        encoded = daemon_printf(daemon, "%s%%%02X", encoded, (unsigned char)*at);
    return daemon_get(daemon, "/v1/jobs/%s/query?expr=%s", id, encoded);
}

static double mean_of(Daemon *daemon, const char *id, const char *expression) {
    return reply_number(expect_status(query(daemon, id, expression), 200), "mean");
}

static void the_ab_test_has_its_known_answer(void **state) {
    const char *id = daemon_submit(*state, daemon_json(*state, COINS ", 'draws': 10000}"));
    const Reply *row = daemon_get(*state, "/v1/jobs/%s/query?expr=p[2]%%3Ep[1]&wait=60", id);
    assert_string_equal(reply_string(expect_status(row, 200), "name"), "p[2]>p[1]");
    assert_float_equal(reply_number(row, "mean"), 0.974, 0.005);
    row = daemon_get(*state, "/v1/jobs/%s/query?expr=p[1]&quantiles=0.025", id);
    assert_float_equal(reply_number(row, "mean"), 121.0 / 2402, 2e-4);
    assert_non_null(cJSON_GetObjectItem(row->json, "q2.5"));
}

static void expressions_see_what_generated_quantities_see(void **state) {
    const Reply *job = daemon_fit(*state, daemon_json(*state, COINS "}"));
    const char *id = reply_string(job, "id");
    static const char *const same[][2] = {
        {"odds(p[2]) / odds(p[1])", "ratio"}, {"m[2, 2]", "m[2,2]"}, {"p[1] * 100", "m[1,3]"}};
    static const char *const statistics[] = {"mean", "sd", "mcse_mean", "q5", "ess_bulk", "rhat"};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        const Reply *row = expect_status(query(*state, id, same[i][0]), 200);
        for (size_t k = 0; k < COUNT_OF(statistics); k++)
            assert_float_equal(reply_number(row, statistics[k]) /
                                   fit_statistic(job, same[i][1], statistics[k]),
                               1, 1e-6);
    }
    assert_true(mean_of(*state, id, "sum(sales)") == 270);
    assert_true(mean_of(*state, id, "noise == kept") == 1);
    double simulated = mean_of(*state, id, "binomial_rng(visits[1], p[1])");
    assert_float_equal(simulated, 120.9, 2);
    assert_true(simulated == mean_of(*state, id, "binomial_rng(visits[1], p[1])"));
}

static void wrong_expressions_are_explained(void **state) {
    const char *id = daemon_fit_id(*state, COINS ", 'save': ['p']}");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/query", id), 422, "expr", "required");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/query?expr=p[1]+p[2]", id), 422, "expr", "%2B");
    expect_problem(query(*state, id, "ratoi > 1"), 422, "expr", "ratio");
    expect_problem(query(*state, id, "p"), 422, "expr", "vector");
    const Reply *divided = query(*state, id, "sales[1] / 7");
    assert_true(reply_number(divided, "mean") == 17);
    expect_contains(reply_string(divided, "warning"), "1.0 * a / b");
    assert_null(strstr(query(*state, id, "p[2 / 2] / 2")->body, "warning"));
    assert_float_equal(mean_of(*state, id, "1.0 * sales[2 / 2] / visits[3 %/% 2]"), 0.05, 1e-9);
    expect_problem(query(*state, id, "p[3]"), 422, "expr", "3");
    expect_problem(query(*state, id, "normal_lpdf(1 | 0, -p[1])"), 422, "expr",
                   "draw 1 of chain 1");
    expect_problem(query(*state, id, "ratio > 1"), 409, "save", "ratio");
    expect_problem(query(*state, "none", "1"), 404, NULL, "none");
    assert_true(mean_of(*state, id, "p[1] < 1") == 1);
}

static void a_running_job_answers_from_its_draws_so_far(void **state) {
    const char *id = daemon_submit(*state, daemon_json(*state, LONG_JOB "}"));
    const Reply *row;
    AWAIT((row = query(*state, id, "square(x) >= 0"))->status != 409);
    assert_true(reply_number(row, "mean") == 1);
    expect_status(daemon_delete(*state, "/v1/jobs/%s", id), 204);
}

static void an_endless_expression_is_stopped(void **state) {
    const char *id = daemon_fit_id(*state, COINS "}");
    Daemon *daemon = *state;
    daemon_terminate(daemon);
    daemon->options[0] = "--request-timeout";
    daemon->options[1] = "0.2";
    daemon->options[2] = NULL;
    daemon_launch(daemon);
    expect_problem(query(daemon, id, "spin(p[1])"), 422, NULL, "seconds");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ab_test_has_its_known_answer),
        cmocka_unit_test(expressions_see_what_generated_quantities_see),
        cmocka_unit_test(wrong_expressions_are_explained),
        cmocka_unit_test(a_running_job_answers_from_its_draws_so_far),
        cmocka_unit_test(an_endless_expression_is_stopped),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
