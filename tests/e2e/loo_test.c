/* Cross-validation and comparison, against the exact answers for a normal mean. */
#include "support/suite.h"

/* With a flat prior, y[n] given the rest is normal(their mean, sd * sqrt(N / (N - 1))). */
#define NORMAL_MEAN                                                                          \
    "{'model': {'stan': 'data { int N; real sd, outlier; } transformed data { vector[N] y; " \
    "for (n in 1:N) y[n] = sin(n) + (n == 3) * outlier; } parameters { real mu; } "          \
    "model { y ~ normal(mu, sd); } generated quantities { vector[N] log_lik; "               \
    "for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, sd); real bad = N == 5 ? log(mu - "  \
    "mean(y)) : 0; }'}, "                                                                    \
    "'seed': 2, 'data': {'N': %d, 'sd': %g, 'outlier': %g}%s}"

static const char *fit(Daemon *daemon, int n, double sd, double outlier, const char *more) {
    return daemon_fit_id(daemon, NORMAL_MEAN, n, sd, outlier, more);
}

static double exact_point(int n, double sd, int left_out) {
    double others = 0, variance = sd * sd * n / (n - 1);
    for (int i = 1; i <= n; i++)
        others += i == left_out ? 0 : sin(i) / (n - 1);
    return -0.5 * (pow(sin(left_out) - others, 2) / variance + log(2 * M_PI * variance));
}

static void loo_is_close_to_refitting(void **state) {
    /* The larger takes several groups of columns. */
    for (int n = 20; n < 1000; n *= 30) {
        const Reply *loo = daemon_get(*state, "/v1/jobs/%s/loo", fit(*state, n, 0.7, 0, ""));
        assert_string_equal(reply_string(expect_status(loo, 200), "verdict"), "ok");
        assert_int_equal(reply_count(loo, "pareto_k"), n);
        double total = 0;
        for (int i = 1; i <= n; i++) {
            const char *path = daemon_printf(*state, "pointwise_elpd.%d", i - 1);
            assert_float_equal(reply_number(loo, path), exact_point(n, 0.7, i), 0.04);
            total += exact_point(n, 0.7, i);
        }
        assert_float_equal(reply_number(loo, "elpd_loo"), total, 0.2);
        assert_float_equal(reply_number(loo, "p_loo"), 1, 0.2);
    }
}

static void doubtful_estimates_have_warnings(void **state) {
    const Reply *loo = daemon_get(*state, "/v1/jobs/%s/loo", fit(*state, 8, 1, 30, ""));
    assert_string_equal(reply_string(loo, "warnings.0.code"), "pareto_k");
    expect_contains(reply_string(loo, "warnings.0.message"), "most of all for log_lik[3]");
    assert_true(reply_number(loo, "pareto_k.2") > 1);
    loo = daemon_get(*state, "/v1/jobs/%s/loo", fit(*state, 8, 1, 0, ", \"draws\": 10"));
    expect_contains(loo->body, "\"sampling\"");
}

static void what_cannot_be_estimated_is_explained(void **state) {
    const char *id = fit(*state, 5, 1, 0, "");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo?variable=bad", id), 422, "variable",
                   "bad is NaN in draw");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo?variable=loglik", id), 422, "variable",
                   "log_lik");
    id = fit(*state, 5, 1, 0, ", \"save\": [\"mu\"]");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo", id), 409, "save", "log_lik");
    id = fit(*state, 5, 1, 0, ", \"draws\": 5");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo", id), 409, NULL, "20 draws");
    id = daemon_submit(*state, daemon_json(*state, SMALL_JOB "}"));
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo?wait=60", id), 422, "variable",
                   "no log_lik");
    id = daemon_submit(*state, daemon_json(*state, LONG_JOB "}"));
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo", id), 409, NULL, "yet");
    expect_status(daemon_delete(*state, "/v1/jobs/%s", id), 204);
}

static void jobs_are_ranked_with_paired_errors(void **state) {
    enum { N = 30 };
    const char *wide = fit(*state, N, 2, 0, ""), *right = fit(*state, N, 0.7, 0, "");
    const Reply *ranking = daemon_get(*state, "/v1/compare?jobs=%s,%s", wide, right);
    assert_string_equal(reply_string(expect_status(ranking, 200), "jobs.0.id"), right);
    assert_true(reply_number(ranking, "jobs.0.elpd_diff") == 0);
    double sum = 0, squares = 0;
    for (int i = 1; i <= N; i++) {
        double difference = exact_point(N, 2, i) - exact_point(N, 0.7, i);
        sum += difference;
        squares += difference * difference;
    }
    assert_float_equal(reply_number(ranking, "jobs.1.elpd_diff"), sum, 0.3);
    assert_float_equal(reply_number(ranking, "jobs.1.se_diff"),
                       sqrt((N * squares - sum * sum) / (N - 1)), 0.05);

    const char *fewer = fit(*state, N - 1, 1, 0, "");
    expect_problem(daemon_get(*state, "/v1/compare?jobs=%s,%s", wide, fewer), 422, "jobs",
                   "has 29");
    expect_problem(daemon_get(*state, "/v1/compare?jobs=%s,%s", wide, wide), 422, "jobs",
                   "different");
    expect_problem(daemon_get(*state, "/v1/compare?jobs=%s,none", wide), 404, "jobs", "none");
    expect_problem(daemon_get(*state, "/v1/compare"), 422, "jobs", "2 to");
}

static const Reply *compare_with_plain(Daemon *daemon, const char *term, const char *y) {
    const char *terms[] = {"normal_lpdf(y[n] | mu, 3)", term}, *ys[] = {"1, 2, 5, 3", y}, *ids[2];
    for (int i = 0; i < 2; i++)
        ids[i] = daemon_fit_id(daemon,
                               "{'model': {'stan': 'data { vector[4] y; } transformed "
                               "data { vector[4] z = y / sd(y), net = y - log(y), gap; "
                               "for (n in 1:4) gap[n] = y[n] - n; } "
                               "parameters { real mu; } model { y ~ normal(mu, 3); } "
                               "generated quantities { vector[4] log_lik; "
                               "for (n in 1:4) log_lik[n] = %s; }'}, 'data': {'y': "
                               "[%s]}, 'draws': 50, 'chains': 1, 'seed': 1}",
                               terms[i], ys[i]);
    return daemon_get(daemon, "/v1/compare?jobs=%s,%s", ids[0], ids[1]);
}

static void only_the_same_observations_are_compared(void **state) {
    static const char *const cases[][3] = {
        {"normal_lpdf(y[n] | mu, 2)", "1, 2, 3, 5", "observation 3 is 5"},
        {"normal_lpdf(y[n] | mu, 2)", "10, 20, 50, 30", "but 20"},
        {"normal_lpdf(z[n] | mu, 2)", "1, 2, 5, 3", "(z)"},
        {"normal_lpdf(log(y[n]) | mu, 2)", "1, 2, 5, 3", "(log(y))"},
        {"normal_lpdf(log(y[n]) | mu, 2) - log(y[n])", "1, 2, 5, 3"},
        {"lognormal_lpdf(y[n] | mu, 2)", "1, 2, 5.0001, 3"},
        {"normal_lpdf(net[n] | mu, 2)", "1, 2, 5, 3"},
        {"normal_lpdf(gap[n] | mu, 2)", "1, 2, 5, 3"},
        {"cauchy_lpdf(y[n] | mu, 2)", "9, 8, 5, 7"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Reply *reply = compare_with_plain(*state, cases[i][0], cases[i][1]);
        if (cases[i][2])
            expect_problem(reply, 422, "jobs", cases[i][2]);
        else
            expect_status(reply, 200);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loo_is_close_to_refitting),
        cmocka_unit_test(doubtful_estimates_have_warnings),
        cmocka_unit_test(what_cannot_be_estimated_is_explained),
        cmocka_unit_test(jobs_are_ranked_with_paired_errors),
        cmocka_unit_test(only_the_same_observations_are_compared),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
