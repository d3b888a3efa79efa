/* Predictions: jobs that rerun generated quantities on another's draws. */
#include "support/fit.h"
#include "support/suite.h"

#include <sqlite3.h>

#define LINE(centre)                                                                               \
    "{'model': {'stan': 'data { int N, K, spins; matrix[N, K] x; vector[N] y; } "                  \
    "transformed data { real noise = normal_rng(0, 1); matrix[N, K] z = x - " centre "; } "        \
    "parameters { real a; vector[K] b; real<lower=0> s; simplex[3] w; cholesky_factor_corr[2] L; " \
    "} model { s ~ lognormal(-1, 0.3); y ~ normal(a + z * b, s); } generated quantities { "        \
    "vector[N] mu = a + z * b; array[N] real y_rep = normal_rng(mu, s); real kept = noise; "       \
    "real spun = 0; while (spun < spins) spun += 1 + square(sin(spun + a)); }'}, "                 \
    "'data': {'N': 5, 'spins': 0, 'x': [[1], [2], [3], [4], [5]], 'y': [3.1, 4.9, 7.2, 9, "        \
    "10.8]}, "                                                                                     \
    "'seed': 7"
#define NEW_ROWS "'x': [[10], [20]], 'y': [0, 0]"

static const char *fit(Daemon *daemon, const char *job) {
    return daemon_fit_id(daemon, "%s", job);
}

static const Reply *predict(Daemon *daemon, const char *id, const char *body) {
    return daemon_post(daemon, daemon_json(daemon, "%s", body), "/v1/jobs/%s/predict?wait=60", id);
}

static const Reply *expect_done(const Reply *job) {
    assert_string_equal(reply_string(expect_status(job, 200), "state"), "done");
    return job;
}

static const char *draws_of(Daemon *daemon, const char *id, const char *query) {
    return expect_status(daemon_get(daemon, "/v1/jobs/%s/draws.csv%s", id, query), 200)->body;
}

static void new_rows_meet_the_stored_draws(void **state) {
    const Reply *parent = daemon_fit(*state, daemon_json(*state, LINE("0") ", 'thin': 2}"));
    const char *from = reply_string(parent, "id");
    const Reply *job = expect_done(predict(*state, from, "{'data': {" NEW_ROWS "}, 'seed': 8}"));
    const char *id = reply_string(job, "id");
    assert_string_equal(reply_string(job, "spec.parent.id"), from);
    assert_float_equal(
        fit_statistic(job, "mu[2]", "mean"),
        fit_statistic(parent, "a", "mean") + 20 * fit_statistic(parent, "b[1]", "mean"), 1e-4);
    const char *kept = "?variables=lp__,a,b,s,w,L,kept";
    assert_string_equal(draws_of(*state, id, kept), draws_of(*state, from, kept));
    const Reply *row =
        daemon_get(*state, "/v1/jobs/%s/query?expr=(y_rep[N]-a-b[1]*x[2,1])/s%%2Bnoise-kept", id);
    assert_float_equal(reply_number(row, "mean"), 0, 0.1);
    assert_float_equal(reply_number(row, "sd"), 1, 0.1);
    static const char *const views[] = {"diagnostics", "draws.npy", "draws.stan.csv?chain=2",
                                        "plots/trace.svg?variables=mu"};
    for (size_t i = 0; i < COUNT_OF(views); i++)
        expect_status(daemon_get(*state, "/v1/jobs/%s/%s", id, views[i]), 200);
    assert_true(reply_number(daemon_get(*state, "/v1/jobs/%s/progress", id), "fraction") == 1);
    expect_problem(daemon_post(*state, "{\"draws\": 5}", "/v1/jobs/%s/extend", id), 409, NULL,
                   from);
    expect_problem(daemon_get(*state, "/v1/jobs/%s/loo?variable=mu", id), 409, NULL, "held-out");

    job = expect_done(predict(*state, id, "{'data': {'x': [[0]], 'y': [0]}, 'save': []}"));
    assert_true(fit_statistic(job, "mu[1]", "mean") == fit_statistic(parent, "a", "mean"));
    assert_true(fit_statistic(job, "kept", "mean") == fit_statistic(parent, "kept", "mean"));
}

static void dropped_quantities_come_back_with_every_sampler(void **state) {
    static const char *const methods[] = {"nuts", "hmc", "mh", "slice"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const char *job = daemon_printf(
            *state, LINE("0") ", 'draws': 50, 'sampler': {'method': '%s'}", methods[i]);
        const char *whole = fit(*state, daemon_printf(*state, "%s}", job));
        const char *lean =
            fit(*state, daemon_printf(*state, "%s, 'save': ['a', 'b', 's', 'w', 'L']}", job));
        const char *id = reply_string(expect_done(predict(*state, lean, "{}")), "id");
        const char *columns = "?variables=lp__,a";
        assert_string_equal(draws_of(*state, id, columns), draws_of(*state, whole, columns));
        assert_float_equal(fit_statistic(daemon_await(*state, id), "y_rep[5]", "sd"),
                           fit_statistic(daemon_await(*state, whole), "y_rep[5]", "sd"), 1e-6);
    }
}

static void the_parents_warnings_carry_over(void **state) {
    const char *id =
        fit(*state, "{'model': {'name': 'funnel'}, 'seed': 1, 'sampler': {'max_depth': 1}}");
    expect_warning(expect_done(predict(*state, id, "{}")), "max_depth", "");
}

static void draws_that_the_new_data_rules_out_have_no_outputs(void **state) {
    const Reply *parent = daemon_fit(
        *state,
        daemon_json(*state,
                    "{'model': {'stan': 'data { real top; } parameters { real a; } transformed "
                    "parameters { "
                    "if (a > top) reject(12345); real b = a; } model { a ~ normal(0, 1); } "
                    "generated quantities { int k = 1; }'}, 'data': {'top': 100}, 'seed': 1}"));
    const Reply *job = expect_done(
        predict(*state, reply_string(parent, "id"), "{'data': {'top': 0}, 'vary': 'top'}"));
    const char *id = reply_string(job, "id");
    expect_warning(job, "generated_quantities", "12345");
    assert_true(fit_statistic(job, "a", "mean") == fit_statistic(parent, "a", "mean"));
    assert_true(isnan(fit_statistic(job, "b", "mean")));
    expect_problem(daemon_get(*state, "/v1/jobs/%s/query?expr=k==1", id), 409, "expr", "12345");
    expect_problem(daemon_get(*state, "/v1/jobs/%s/query?expr=b==a", id), 409, "expr", "12345");
    expect_status(daemon_get(*state, "/v1/jobs/%s/query?expr=a", id), 200);
}

static void transformed_parameters_keep_their_bounds(void **state) {
    const char *from = fit(*state, "{'model': {'stan': 'data { real x; } parameters { "
                                   "real<lower=0, upper=1> a; } transformed parameters { "
                                   "real<upper=1> p = a * x; } generated quantities { real q = p; "
                                   "}'}, 'data': {'x': 1}, 'seed': 1, 'chains': 1, 'draws': 200}");
    const Reply *job = expect_done(predict(*state, from, "{'data': {'x': 2}}"));
    expect_warning(job, "generated_quantities", "p is ");
    const Reply *draws =
        daemon_get(*state, "/v1/jobs/%s/draws.json?variables=a,p,q", reply_string(job, "id"));
    for (int i = 0; i < 200; i++) {
        double a = reply_number(draws, daemon_printf(*state, "chains.0.draws.%d.0", i));
        for (int column = 1; column <= 2; column++) {
            const char *path = daemon_printf(*state, "chains.0.draws.%d.%d", i, column);
            if (a > 0.5)
                assert_string_equal(reply_string(draws, path), "NaN");
            else
                assert_true(reply_number(draws, path) == 2 * a);
        }
    }
}

static void what_would_mislead_is_refused(void **state) {
    const char *id = fit(*state, LINE("0") ", 'draws': 50}");
    expect_problem(predict(*state, id, "{'data': {'x': [[1, 2]], 'y': [0]}}"), 422, "data",
                   "parameter b");
    expect_problem(predict(*state, id, "{'data': {'x': [[1], [2]]}}"), 422, "data.x", "y is still");
    expect_problem(predict(*state, id, "{'data': {'N': 3, " NEW_ROWS "}}"), 422, "data.x", "3");
    expect_problem(predict(*state, id, "{'data': {'xx': [[1]]}}"), 422, "data.xx", "unknown");
    expect_problem(predict(*state, id, "{'draws': 5}"), 422, "draws", "unknown");
    expect_problem(predict(*state, id, "{'save': ['nu']}"), 422, "save[1]", "nu");
    expect_problem(predict(*state, "none", "{}"), 404, NULL, "none");
    id = fit(*state, LINE("mean(x)") ", 'draws': 50}");
    expect_problem(predict(*state, id, "{'data': {" NEW_ROWS "}}"), 422, "data.x",
                   "parameters mean");
    id = fit(*state, LINE("0") ", 'draws': 50, 'save': ['a']}");
    expect_problem(predict(*state, id, "{}"), 409, "save", "b[1]");
    expect_problem(
        daemon_post(*state, daemon_json(*state, SMALL_JOB ", 'parent': {'id': 'a'}}"), "/v1/jobs"),
        422, "parent", "unknown");
}

#define CENTRED                                                                                    \
    "{'model': {'stan': 'data { int N, K, logs, ahead; matrix[N, K] x; vector[N] y; real "         \
    "y_scale; "                                                                                    \
    "row_vector[K] centre; vector[2] extra; } transformed data { matrix[N, K] z = (logs ? log(x) " \
    ": x) - "                                                                                      \
    "rep_matrix(centre, N); } parameters { vector[K] b; } model { b ~ std_normal(); y / y_scale "  \
    "~ normal(z * b, 1); } "                                                                       \
    "generated quantities { vector[N] mu = y_scale * z * b; array[ahead] real later = "            \
    "rep_array(sum(extra), ahead); }'}, "                                                          \
    "'data': {'x': [[1], [2], [6]], 'y': [1, 3, 4], 'y_scale': 2, 'centre': [3], 'logs': 0, "      \
    "'ahead': 0, 'extra': [0, 0]}, "                                                               \
    "'draws': 50, 'seed': 1}"

static void what_describes_the_observations_may_change(void **state) {
    const Reply *parent = daemon_fit(
        *state,
        daemon_json(
            *state,
            "{'model': {'stan': 'data { int n, k, N, N_new; real noise, width; vector[N] x, "
            "y; vector[N_new] x_new; } parameters { real<lower=0, upper=1> p; real b; } "
            "model { b ~ normal(0, width); k ~ binomial(n, p); target += normal_lpdf(y | b "
            "* x, noise); } generated quantities { real hits = n * p; vector[N] mu = b * x; "
            "}'}, 'data': {'n': 10, 'k': 3, 'noise': 1, 'width': 5, 'x': [1, 2], 'y': [2, "
            "4], 'N_new': 3, 'x_new': [1, 2, 3]}, 'draws': 50, 'seed': 1}"));
    const char *id = reply_string(parent, "id");
    const Reply *job = expect_done(
        predict(*state, id,
                "{'data': {'n': 100, 'k': 0, 'noise': 2, 'x': [3, 0], 'y_new': [1], 'noise2': 1, "
                "'widths': 'm'}}"));
    assert_float_equal(fit_statistic(job, "hits", "mean"), 100 * fit_statistic(parent, "p", "mean"),
                       1e-4);
    assert_float_equal(fit_statistic(job, "mu[1]", "mean"), 3 * fit_statistic(parent, "b", "mean"),
                       1e-5);
    expect_problem(predict(*state, id, "{'data': {'width': 1}}"), 422, "data.width", "prior");
    expect_problem(predict(*state, id, "{'data': {'Xnew': [1]}}"), 422, "data.Xnew", "'x_new'");
    expect_problem(predict(*state, id, "{'data': {'x_nwe': [1]}}"), 422, "data.x_nwe", "'x_new'");
}

static void the_constants_of_a_fit_stay(void **state) {
    const Reply *parent = daemon_fit(*state, daemon_json(*state, CENTRED));
    const char *id = reply_string(parent, "id");
    static const char *const refused[][2] = {{"'centre': [15]", "data.centre"},
                                             {"'y_scale': 5", "data.y_scale"},
                                             {"'logs': 1", "data.logs"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        expect_problem(
            predict(*state, id,
                    daemon_printf(*state, "{'data': {" NEW_ROWS ", %s}}", refused[i][0])),
            422, refused[i][1], "vary");
    expect_problem(predict(*state, id, "{'data': {'ahead': 1, 'extar': [1, 2]}}"), 422,
                   "data.extar", "'extra'");

    const Reply *job = expect_done(predict(
        *state, id,
        "{'data': {'x': [[4], [4], [4]], 'centre': [3], 'ahead': 2, 'extra': [1, 2], 'note': 0}}"));
    double slope = fit_statistic(parent, "b[1]", "mean");
    assert_float_equal(fit_statistic(job, "mu[1]", "mean"), 2 * slope, 1e-6);
    assert_true(fit_statistic(job, "later[2]", "mean") == 3);
    job = expect_done(predict(*state, id, "{'data': {'extra': [1, 2]}}"));
    expect_contains(
        daemon_get(*state, "/v1/jobs/%s/loo?variable=mu", reply_string(job, "id"))->body,
        "new_data");
    job = expect_done(predict(*state, id, "{'data': {'y_scale': 5}, 'vary': ['y_scale']}"));
    assert_float_equal(fit_statistic(job, "mu[3]", "mean"), 15 * slope, 1e-5);
}

static void a_stopped_job_gives_its_shortest_chain(void **state) {
    const char *id = daemon_submit(*state, daemon_json(*state, LONG_JOB ", 'chains': 2}"));
    await_progress(*state, id, "chains.0.draws", 1);
    await_progress(*state, id, "chains.1.draws", 1);
    expect_problem(predict(*state, id, "{}"), 409, NULL, "running");
    expect_status(daemon_post(*state, "", "/v1/jobs/%s/cancel", id), 200);
    const Reply *progress = daemon_get(*state, "/v1/jobs/%s/progress", id);
    double shortest =
        fmin(reply_number(progress, "chains.0.draws"), reply_number(progress, "chains.1.draws"));
    const Reply *job = expect_done(predict(*state, id, "{}"));
    assert_int_equal(count_draws(*state, reply_string(job, "id")), 2 * (size_t)shortest);
}

static int count_purges(const Daemon *daemon) {
    sqlite3 *db;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open_v2(daemon->database, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    sqlite3_busy_timeout(db, 10000);
    assert_int_equal(sqlite3_prepare_v2(db, "SELECT count(*) FROM purges", -1, &statement, NULL),
                     SQLITE_OK);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    int count = sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return count;
}

static void await_purges(const Daemon *daemon) {
    AWAIT(count_purges(daemon) == 0);
}

static const char *start_prediction(Daemon *daemon, const char *from, int spins) {
    const char *body = daemon_json(daemon, "{'data': {'spins': %d}}", spins);
    return reply_string(expect_status(daemon_post(daemon, body, "/v1/jobs/%s/predict", from), 202),
                        "id");
}

static void it_outlives_its_parent_and_restarts(void **state) {
    Daemon *daemon = *state;
    const char *from = fit(daemon, LINE("0") ", 'chains': 2, 'draws': 300}");
    const char *first = start_prediction(daemon, from, 3000);
    expect_done(daemon_await(daemon, first));
    const char *id = start_prediction(daemon, from, 3000),
               *endless = start_prediction(daemon, from, 2000000000);
    expect_problem(daemon_post(daemon, "{\"draws\": 1}", "/v1/jobs/%s/extend", from), 409, NULL,
                   "a prediction is reading it");
    expect_status(daemon_delete(daemon, "/v1/jobs/%s", from), 204);
    await_progress(daemon, id, "chains.0.draws", 1);
    daemon_terminate(daemon);
    daemon_launch(daemon);
    daemon_kill(daemon);
    daemon_launch(daemon);
    expect_done(daemon_await(daemon, id));
    assert_string_equal(draws_of(daemon, id, ""), draws_of(daemon, first, ""));

    assert_int_equal(count_purges(daemon), 1);
    const Reply *cancelled = daemon_post(daemon, "", "/v1/jobs/%s/cancel", endless);
    assert_string_equal(reply_string(cancelled, "state"), "cancelled");
    await_purges(daemon);
    assert_string_equal(draws_of(daemon, id, ""), draws_of(daemon, first, ""));
}

static void a_retry_gives_the_same_prediction(void **state) {
    const char *ids[] = {fit(*state, SMALL_JOB "}"), fit(*state, SMALL_JOB "}")};
    const Reply *replies[3];
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        const char *path = daemon_printf(*state, "/v1/jobs/%s/predict", ids[i / 2]);
        replies[i] =
            daemon_call(*state, (Call){"POST", path, "Idempotency-Key: once\r\n", "{}", 0});
    }
    assert_string_equal(reply_string(replies[0], "id"), reply_string(replies[1], "id"));
    expect_problem(replies[2], 409, NULL, "different request");
}

static void built_ins_predict_and_cross_validate(void **state) {
    static const struct {
        const char *model, *data, *fresh, *residual, *log_lik;
        int observations;
    } cases[] = {
        {"linear_regression", "'X': [[1], [2], [3], [4], [6], [9]], 'y': [2, 5, 5, 9, 11, 19]",
         "'X_new': [[50], [7]]", "y_new[2]-intercept-7*beta[1]",
         "normal_lpdf(5|intercept%2B2*beta[1],sigma)", 6},
        {"logistic_regression", "'X': [[1], [2], [3], [4], [6]], 'y': [0, 1, 0, 1, 1]",
         "'X_new': [[50], [2]]", "y_new[2]-inv_logit(intercept%2B2*beta[1])",
         "log_inv_logit(intercept%2B2*beta[1])", 5},
        {"poisson_regression", "'X': [[1], [2], [3], [4]], 'y': [1, 3, 4, 9]",
         "'X_new': [[0], [5]]", "y_new[2]-exp(intercept%2B5*beta[1])",
         "poisson_log_lpmf(3|intercept%2B2*beta[1])", 4},
        {"hierarchical_means", "'group': [1, 2, 1, 2, 3, 3], 'y': [1, 8, 2, 9, 4, 6]",
         "'group_new': [4, 2]", "y_new[2]-theta[2]%2By_new[1]-mu", "normal_lpdf(8|theta[2],sigma)",
         6},
        {"ab_test", "'trials': [20, 30], 'successes': [1, 9]", "'trials_new': [10, 100]",
         "successes_new[2]-100*p[2]", "log1m(p[1])", 50},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *from =
            fit(*state, daemon_printf(*state, "{'model': {'name': '%s'}, 'data': {%s}, 'seed': 1}",
                                      cases[k].model, cases[k].data));
        expect_problem(daemon_get(*state, "/v1/jobs/%s/loo", from), 422, "variable",
                       "with_log_lik");
        expect_problem(
            predict(*state, from, daemon_printf(*state, "{'data': {%s}}", cases[k].data)), 422,
            NULL, "_new");
        const char *body =
            daemon_printf(*state, "{'data': {%s, 'with_log_lik': 1}}", cases[k].fresh);
        const char *id = reply_string(expect_done(predict(*state, from, body)), "id");
        const Reply *row = daemon_get(*state, "/v1/jobs/%s/query?expr=%s", id, cases[k].residual);
        assert_true(fabs(reply_number(row, "mean")) < 5 * reply_number(row, "mcse_mean"));
        row = daemon_get(*state, "/v1/jobs/%s/query?expr=abs(log_lik[2]-%s)", id, cases[k].log_lik);
        assert_true(reply_number(row, "mean") < 1e-10);
        const Reply *loo = daemon_get(*state, "/v1/jobs/%s/loo", id);
        assert_int_equal(reply_count(loo, "pareto_k"), cases[k].observations);
        assert_null(strstr(loo->body, "new_data"));
    }
}

static void relaunch(Daemon *daemon, const char *workers) {
    daemon_terminate(daemon);
    daemon->options[1] = workers;
    daemon_launch(daemon);
}

static void a_prediction_warns_even_if_it_overtakes_its_parents_summary(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--workers", "1", "--max-active", "1", NULL);
    const char *parent = daemon_submit(
        daemon,
        daemon_json(daemon,
                    "{'model': {'stan': 'parameters { real x; } model { target += x < 1 ? "
                    "-square(x) : -1e9; }'}, 'chains': 1, 'draws': 1e6, 'thin': 100, 'seed': 1}"));
    await_progress(daemon, parent, "chains.0.draws", 20);
    relaunch(daemon, "0");
    expect_status(daemon_post(daemon, "", "/v1/jobs/%s/cancel", parent), 200);
    const Reply *queued =
        expect_status(daemon_post(daemon, "{}", "/v1/jobs/%s/predict", parent), 202);
    relaunch(daemon, "1");
    expect_contains(daemon_await(daemon, reply_string(queued, "id"))->body,
                    "\"code\":\"divergences\"");
    daemon_stop(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_rows_meet_the_stored_draws),
        cmocka_unit_test(dropped_quantities_come_back_with_every_sampler),
        cmocka_unit_test(the_parents_warnings_carry_over),
        cmocka_unit_test(draws_that_the_new_data_rules_out_have_no_outputs),
        cmocka_unit_test(transformed_parameters_keep_their_bounds),
        cmocka_unit_test(what_would_mislead_is_refused),
        cmocka_unit_test(what_describes_the_observations_may_change),
        cmocka_unit_test(the_constants_of_a_fit_stay),
        cmocka_unit_test(a_stopped_job_gives_its_shortest_chain),
        cmocka_unit_test(it_outlives_its_parent_and_restarts),
        cmocka_unit_test(a_retry_gives_the_same_prediction),
        cmocka_unit_test(built_ins_predict_and_cross_validate),
        cmocka_unit_test(a_prediction_warns_even_if_it_overtakes_its_parents_summary),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
