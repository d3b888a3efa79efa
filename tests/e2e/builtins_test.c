/* Every built-in model, against moments that are known by other means. */
#include "model/builtin.h"
#include "support/fit.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static const Reply *fit(Daemon *daemon, const char *name, const char *data) {
    return daemon_fit(
        daemon,
        daemon_json(daemon, "{'model': {'name': '%s'}, 'data': {%s}, 'seed': 4}", name, data));
}

static void distributions_have_their_moments(void **state) {
    static const struct {
        const char *model, *data, *name;
        double mean, variance;
    } cases[] = {
        {"normal", "", "x", 0, 1},
        {"normal", "'mean': -1e6, 'sd': 1e-3", "x", -1e6, 1e-6},
        {"multi_normal", "", "x[1]", 0, 1},
        {"multi_normal", "'mean': [1, 2, 3], 'covariance': [[1, 0, 1], [0, 1, 1], [1, 1, 9]]",
         "x[3]", 3, 9},
        {"gamma", "'rate': 4", "x", 0.75, 3.0 / 16},
        {"beta", "", "x", 2.0 / 7, 10.0 / 392},
        {"correlated_normal", "", "x[50]", 0, 50},
        {"correlated_normal", "'dimension': 1", "x[1]", 0, 1},
        {"correlated_normal", "'dimension': 3, 'correlation': -0.5", "x[3]", 0, 100},
        {"mixture", "", "x", 0.6, 3.25 - 0.36},
        {"banana", "", "x[2]", 0, 1.5},
        {"funnel", "'dimension': 2, 'scale': 0.5", "x[1]", 0, 1.1331},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        expect_moments(fit(*state, cases[k].model, cases[k].data), cases[k].name, cases[k].mean,
                       sqrt(cases[k].variance));
    assert_string_equal(reply_string(fit(*state, "funnel", ""), "summary.verdict"), "warning");
    expect_warning(fit(*state, "mixture", "'means': [0, 50]"), "rhat", "separate modes");
}

#define ROWS 400

/* Half the rows have predictor `low` and half `high`; the outcomes of each half repeat. */
static const char *two_groups(Daemon *daemon, double low, double high, const double y[2][4]) {
    const char *xs = "", *ys = "";
    for (int i = 0; i < ROWS; i++) {
        xs = daemon_printf(daemon, "%s%s[%.17g]", xs, i ? "," : "", i % 2 ? high : low);
        ys = daemon_printf(daemon, "%s%s%.17g", ys, i ? "," : "", y[i % 2][i / 2 % 4]);
    }
    return daemon_printf(daemon, "'X': [%s], 'y': [%s]", xs, ys);
}

/* With so many rows the posterior is close to the likelihood's normal approximation. */
static void expect_estimate(const Reply *job, const char *name, double estimate, double error) {
    expect_no_warning(job);
    assert_float_equal(fit_statistic(job, name, "mean") / error, estimate / error, 0.2);
    assert_float_equal(fit_statistic(job, name, "sd") / error, 1, 0.1);
}

static void regressions_work_at_any_scale(void **state) {
    for (int power = -6; power <= 6; power += 6) {
        double unit = pow(10, power), x = 1 / unit;
        const double y[2][4] = {{99 * unit, 101 * unit, 99 * unit, 101 * unit},
                                {102 * unit, 104 * unit, 102 * unit, 104 * unit}};
        const Reply *job = fit(*state, "linear_regression", two_groups(*state, 10 * x, 11 * x, y));
        expect_estimate(job, "beta[1]", 3 * unit / x, 0.1 * unit / x);
        expect_estimate(job, "intercept", 70 * unit, 1.05 * unit);
        expect_estimate(job, "sigma", 1.005 * unit, unit / sqrt(2 * ROWS));

        job = fit(*state, "logistic_regression",
                  two_groups(*state, 0, x, (const double[2][4]){{0, 0, 0, 1}, {0, 1, 0, 1}}));
        expect_estimate(job, "beta[1]", log(3) / x, sqrt(1.0 / 150 + 1.0 / 50 + 2.0 / 100) / x);
        expect_estimate(job, "intercept", -log(3), sqrt(1.0 / 150 + 1.0 / 50));

        job = fit(*state, "poisson_regression",
                  two_groups(*state, 0, x, (const double[2][4]){{0, 1, 3, 4}, {5, 7, 6, 6}}));
        expect_estimate(job, "beta[1]", log(3) / x, sqrt(1.0 / 400 + 1.0 / 1200) / x);
        expect_estimate(job, "intercept", log(2), sqrt(1.0 / 400));
        daemon_forget(*state);
    }
}

static const char *extended(Daemon *daemon, const char *list, double value) {
    return daemon_printf(daemon, "%s%s%.17g", list, *list ? "," : "", value);
}

/* The slopes of a year and its square are thousands of times their predictors' scale. */
static void priors_leave_correlated_predictors_alone(void **state) {
    const char *rows = "", *heights = "", *counts = "";
    for (int year = 1990; year <= 2020; year++) {
        double square = pow(year - 2005, 2);
        rows = daemon_printf(*state, "%s%s[%d,%d]", rows, *rows ? "," : "", year, year * year);
        heights = extended(*state, heights, 0.05 * square + (year % 2 ? 1 : -1));
        counts = extended(*state, counts, round(exp(4 - 0.01 * square)));
    }
    const Reply *job = fit(*state, "linear_regression",
                           daemon_printf(*state, "'X': [%s], 'y': [%s]", rows, heights));
    assert_float_equal(fit_statistic(job, "beta[2]", "mean"), 0.05, 0.002);
    job = fit(*state, "poisson_regression",
              daemon_printf(*state, "'X': [%s], 'y': [%s]", rows, counts));
    assert_float_equal(fit_statistic(job, "beta[2]", "mean"), -0.01, 0.0003);
}

static void priors_leave_a_skewed_predictor_alone(void **state) {
    const char *rows = "", *ys = "";
    for (int i = 0; i < ROWS; i++) {
        double x = exp(0.02 * i - 3), uniform = fmod(i * (sqrt(5) - 1) / 2, 1);
        rows = daemon_printf(*state, "%s%s[%g]", rows, i ? "," : "", x);
        ys = extended(*state, ys, uniform < 1 / (1 + exp(1.5 - x)));
    }
    const Reply *job =
        fit(*state, "logistic_regression", daemon_printf(*state, "'X': [%s], 'y': [%s]", rows, ys));
    assert_float_equal(fit_statistic(job, "beta[1]", "mean"), 1, 0.25);
}

/* The groups' means have an sd of 83, and the rows one of 10. */
static void priors_leave_small_groups_alone(void **state) {
    const char *groups = "2,3,4", *ys = "100,-90,60";
    for (int i = 0; i < 200; i++) {
        groups = extended(*state, groups, 1);
        ys = extended(*state, ys, sin(i));
    }
    const Reply *job = fit(*state, "hierarchical_means",
                           daemon_printf(*state, "'group': [%s], 'y': [%s]", groups, ys));
    assert_float_equal(fit_statistic(job, "tau", "q50"), 83, 12);
}

static void a_column_of_ones_leaves_the_intercept_alone(void **state) {
    const Reply *job = fit(*state, "linear_regression",
                           "'X': [[1, 0], [1, 0], [1, 0], [1, 0], [1, 1], [1, 1], [1, 1], [1, 1]],"
                           "'y': [4.9, 5.1, 4.9, 5.1, 6.9, 7.1, 6.9, 7.1]");
    assert_float_equal(fit_statistic(job, "intercept", "q5"), 4.88, 0.05);
    assert_float_equal(fit_statistic(job, "intercept", "q95"), 5.12, 0.05);
}

/* One row leaves a funnel between the level and sigma, which slice sampling takes in its stride. */
static void tiny_and_constant_data_still_give_an_answer(void **state) {
    static const char *const cases[][2] = {
        {"linear_regression", "'X': [[1]], 'y': [0]"},
        {"linear_regression", "'X': [[], [], []], 'y': [1, 2, 4]"},
        {"linear_regression",
         "'X': [[1, 0, 1], [1, 0, 2], [1, 0, 3], [1, 0, 5]], 'y': [2, 1, 4, 3]"},
        {"logistic_regression", "'X': [[1], [2], [3]], 'y': [1, 1, 1]"},
        {"poisson_regression", "'X': [[7], [7]], 'y': [0, 0]"},
        {"hierarchical_means", "'group': [1], 'y': [5]"},
        {"hierarchical_means", "'group': [1, 1, 4, 4], 'y': [5, 6, 7, 9]"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const Reply *job =
            daemon_fit(*state, daemon_json(*state,
                                           "{'model': {'name': '%s'}, 'data': {%s}, 'sampler': "
                                           "{'method': 'slice'}, 'thin': 20, 'seed': 4}",
                                           cases[k][0], cases[k][1]));
        const cJSON *row;
        cJSON_ArrayForEach (row, reply_at(job, "summary.variables")) {
            double rhat = cJSON_GetNumberValue(cJSON_GetObjectItem(row, "rhat"));
            if (!(rhat < 1.05))
                fail_msg("case %zu: %s", k, job->body);
        }
    }
}

static void the_ab_test_has_its_exact_posterior(void **state) {
    const Reply *job = fit(*state, "ab_test", "'trials': [2400, 2380], 'successes': [120, 150]");
    expect_no_warning(job);
    expect_moments(job, "p[1]", 121.0 / 2402, sqrt(121.0 * 2281 / 2403) / 2402);
    assert_float_equal(fit_statistic(job, "best[2]", "mean"), 0.974, 0.015);
    assert_true(isnan(fit_statistic(job, "lift[1]", "rhat")));
}

#define GROUPED                                                                                  \
    "'group': [1, 1, 1, 2, 2, 3, 5, 5, 5, 6, 6], 'y': [21, 25, 22, 29, 27, 18, 24, 28, 23, 20, " \
    "26]"

static void hierarchical_means_agree_with_the_model_written_out(void **state) {
    const Reply *plain = daemon_fit(
        *state,
        daemon_json(*state,
                    "{'model': {'stan': 'data { array[11] int group; vector[11] y; }"
                    " parameters { real mu; real<lower=0> tau; real<lower=0> sigma; vector[6] z; }"
                    " transformed parameters { vector[6] theta = mu + tau * z; }"
                    " model { mu ~ normal(mean(y), 2.5 * sd(y)); tau ~ exponential(1 / sd(y));"
                    " sigma ~ exponential(1 / sd(y)); z ~ std_normal(); y ~ normal(theta[group], "
                    "sigma); }'},"
                    " 'data': {" GROUPED
                    "}, 'sampler': {'target_accept': 0.95}, 'draws': 10000, 'seed': 1}"));
    const Reply *job = fit(*state, "hierarchical_means", GROUPED);
    expect_no_warning(job);
    static const char *const names[] = {"mu", "tau", "sigma", "theta[1]", "theta[3]", "theta[4]"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        expect_moments(job, names[k], fit_statistic(plain, names[k], "mean"),
                       fit_statistic(plain, names[k], "sd"));
}

static void the_table_describes_each_data_block(void **state) {
    size_t count;
    const Builtin *builtins = builtin_list(&count);
    const Reply *listed = expect_status(daemon_get(*state, "/v1/models"), 200);
    for (const Builtin *builtin = builtins; builtin < builtins + count; builtin++) {
        const char *at = strstr(builtin->source, "data {"), *end = strstr(at, "\n}");
        for (size_t k = 0; k < builtin->n_data; k++) {
            const char *name = builtin->data[k].item.name;
            at = strchr(at + 1, ';');
            assert_memory_equal(at - strlen(name), name, strlen(name));
            assert_non_null(strstr(listed->body, builtin->data[k].description));
        }
        assert_ptr_equal(at + 1, end);
        assert_non_null(strstr(listed->body, builtin->description));
    }
}

static void unknown_names_get_a_suggestion(void **state) {
    const char *job = daemon_json(*state, "{'model': {'name': 'gama'}}");
    expect_problem(daemon_post(*state, job, "/v1/jobs"), 422, "model.name", "'gamma'");
    job = daemon_json(*state, "{'model': {'name': 'gamma'}, 'data': {'shap': 2}}");
    expect_problem(daemon_post(*state, job, "/v1/jobs"), 422, "data.shap", "'shape'");
}

static void a_flat_list_for_a_matrix_is_named_as_the_fault(void **state) {
    const char *job = daemon_json(
        *state, "{'model': {'name': 'linear_regression'}, 'data': {'X': [1, 2], 'y': [3, 4]}}");
    expect_problem(daemon_post(*state, job, "/v1/jobs"), 422, "data.X", "2 dimensions");
}

static void a_value_that_is_not_finite_is_named(void **state) {
    static const char *const cases[][3] = {
        {"linear_regression", "'X': [[1, 2], [3, 5], ['NaN', 1]], 'y': [3, 4, 5]", "data.X[3,1]"},
        {"poisson_regression", "'X': [[1], [2]], 'y': [3, 4], 'X_new': [['Inf']]",
         "data.X_new[1,1]"},
        {"hierarchical_means", "'group': [1, 2], 'y': [3, '-Inf']", "data.y[2]"},
        {"banana", "'curvature': 'NaN'", "data.curvature"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *job = daemon_json(*state, "{'model': {'name': '%s'}, 'data': {%s}}",
                                      cases[k][0], cases[k][1]);
        expect_problem(daemon_post(*state, job, "/v1/jobs"), 422, cases[k][2], "finite");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distributions_have_their_moments),
        cmocka_unit_test(regressions_work_at_any_scale),
        cmocka_unit_test(priors_leave_correlated_predictors_alone),
        cmocka_unit_test(priors_leave_a_skewed_predictor_alone),
        cmocka_unit_test(priors_leave_small_groups_alone),
        cmocka_unit_test(a_column_of_ones_leaves_the_intercept_alone),
        cmocka_unit_test(tiny_and_constant_data_still_give_an_answer),
        cmocka_unit_test(the_ab_test_has_its_exact_posterior),
        cmocka_unit_test(hierarchical_means_agree_with_the_model_written_out),
        cmocka_unit_test(the_table_describes_each_data_block),
        cmocka_unit_test(unknown_names_get_a_suggestion),
        cmocka_unit_test(a_flat_list_for_a_matrix_is_named_as_the_fault),
        cmocka_unit_test(a_value_that_is_not_finite_is_named),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
