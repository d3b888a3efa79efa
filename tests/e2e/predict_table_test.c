/* Predictions from fits to tables, and the manual's walk-through. */
#include "support/fit.h"
#include "support/suite.h"
#include "support/walkthrough.h"

#define GROUPS                                                                                 \
    "'model': {'stan': 'data { int N, J; array[N] int<lower=1, upper=J> shop; vector[N] y; } " \
    "parameters { vector[J] theta; } model { y ~ normal(theta[shop], 0.1); } "                 \
    "generated quantities { vector[N] expected = theta[shop]; }'}"
#define SHOPS "shop,size,y\nwest,1,30\neast,2,10\nnorth,4,20\nwest,2,31\neast,7,11\nnorth,3,19\n"

static const Reply *post_table(Daemon *daemon, const char *path, const char *job,
                               const char *table) {
    const char *body = daemon_printf(
        daemon,
        "--cut\r\nContent-Disposition: form-data; name=\"job\"\r\n\r\n%s\r\n"
        "--cut\r\nContent-Disposition: form-data; name=\"data\"\r\n\r\n%s\r\n--cut--\r\n",
        daemon_json(daemon, "{%s}", job), table);
    return daemon_call(daemon,
                       (Call){"POST", daemon_printf(daemon, "%s?wait=60", path),
                              "Content-Type: multipart/form-data; boundary=cut\r\n", body, 0});
}

/* Returns the path for predicting from the fit. */
static const char *fit(Daemon *daemon, const char *job, const char *table) {
    const Reply *reply = expect_status(post_table(daemon, "/v1/jobs", job, table), 200);
    return daemon_printf(daemon, "/v1/jobs/%s/predict", reply_string(reply, "id"));
}

static const Reply *post_json(Daemon *daemon, const char *path, const char *data) {
    return daemon_post(daemon, daemon_json(daemon, "{'data': {%s}}", data), "%s?wait=60", path);
}

static void labels_keep_their_codes(void **state) {
    const char *path = fit(*state, GROUPS, SHOPS);
    const Reply *jobs[] = {post_table(*state, path, "", "y,shop\n0,west\n0,north\n"),
                           post_json(*state, path, "'shop': ['west', 'north'], 'y': [0, 0]"),
                           post_json(*state, path, "'shop': [3, 2], 'y': [0, 0]")};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        expect_status(jobs[i], 200);
        assert_float_equal(fit_statistic(jobs[i], "expected[1]", "mean"), 30.5, 0.1);
        assert_float_equal(fit_statistic(jobs[i], "expected[2]", "mean"), 19.5, 0.1);
        assert_string_equal(reply_string(jobs[i], "summary.variables.0.label"), "east");
    }
    expect_problem(post_table(*state, path, "", "y,shop\n0,west\n0,south\n"), 422, NULL,
                   "not seen");
    expect_problem(post_json(*state, path, "'shop': ['west', 'nort'], 'y': [0, 0]"), 422,
                   "data.shop[2]", "north");
    expect_problem(post_json(*state, path, "'shop': ['west', 1], 'y': [0, 0]"), 422, "data.shop[2]",
                   "mixed");
    expect_problem(post_json(*state, path, "'shop': [4], 'y': [0]"), 422, "data.shop[1]", "3");
    expect_problem(post_table(*state, path, "", "shop\nwest\n"), 422, "data.shop", "y is still");
}

static void rows_that_stand_for_labels_keep_their_order(void **state) {
    const char *path =
        fit(*state,
            "'model': {'stan': 'data { int K; array[K] int<lower=1, upper=K> shop; vector[K] y; } "
            "parameters { vector[K] theta; } model { y ~ normal(theta, 1); }'}",
            "shop,y\nwest,1\neast,2\n");
    expect_status(post_table(*state, path, "", "shop,y\nwest,5\neast,6\n"), 200);
    expect_problem(post_table(*state, path, "", "shop,y\neast,6\nwest,5\n"), 422, "data.shop",
                   "same order");
}

static void built_ins_take_a_table_as_new_rows(void **state) {
    const char *path =
        fit(*state, "'model': {'name': 'linear_regression'}, 'columns': {'X': ['size']}", SHOPS);
    const Reply *job = expect_status(post_table(*state, path, "", "y,size\n,10\n,0\n"), 200);
    assert_float_equal(fit_statistic(job, "mean_new[2]", "mean"),
                       fit_statistic(job, "intercept", "mean"), 1e-4);

    path =
        fit(*state, "'model': {'name': 'hierarchical_means'}, 'columns': {'group': 'shop'}", SHOPS);
    const Reply *jobs[] = {post_table(*state, path, "", "shop\nwest\n"),
                           post_json(*state, path, "'group_new': 'west'")};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_true(fit_statistic(expect_status(jobs[i], 200), "mean_new[1]", "mean") ==
                    fit_statistic(jobs[i], "theta[3]", "mean"));
    expect_problem(post_table(*state, path, "", "shop\nsouth\n"), 422, NULL, "not seen");
}

static void the_walk_through_runs(void **state) {
    const char *output = walkthrough_run(*state, "docs/inference.md");
    expect_printed(output, "Airport");
    expect_printed(output, "by depot: 0 +- 0\npooled: -");
    expect_printed(output, "minutes_new[2]");
    expect_printed(output, "{\"name\":\"minutes_new[1]\",\"q5\":2");
    assert_null(strstr(output, "null"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_keep_their_codes),
        cmocka_unit_test(rows_that_stand_for_labels_keep_their_order),
        cmocka_unit_test(built_ins_take_a_table_as_new_rows),
        cmocka_unit_test(the_walk_through_runs),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
